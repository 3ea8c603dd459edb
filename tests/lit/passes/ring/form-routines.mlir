// RUN: ren-opt %s --form-routines --verify-roundtrip | filecheck %s
!c = !ring.poly<8, [17, 97], coeff>
!low = !ring.poly<8, [17], coeff>

func.func private @halve(%x: !c) -> !low {
  %y = ring.rescale %x : !c -> !low
  func.return %y : !low
}
func.func private @square(%x: !c) -> !c {
  %y = ring.mul %x, %x : !c
  func.return %y : !c
}

// The calls stay. The work between them is one routine, whose factor is an operand.
// CHECK:       func.func private @square
// CHECK:       func.func private @[[SCALE:part[0-9]]](%[[P:.+]]: !coeff{{.*}}, %[[K:.+]]: !ring.int)
// CHECK-NEXT:    ring.scale %[[P]], %[[K]]
// CHECK-LABEL: func.func @chain
// CHECK-NEXT:    %[[A:.+]] = func.call @square(%x)
// CHECK-NEXT:    %[[THREE:.+]] = ring.constant 3 : !ring.int
// CHECK-NEXT:    %[[B:.+]] = func.call @[[SCALE]](%[[A]], %[[THREE]])
// CHECK-NEXT:    %[[C:.+]] = func.call @square(%[[B]])
// CHECK-NEXT:    %[[FIVE:.+]] = ring.constant 5 : !ring.int
// CHECK-NEXT:    %[[D:.+]] = func.call @[[SCALE]](%[[C]], %[[FIVE]])
// CHECK-NEXT:    func.return %[[D]]
func.func @chain(%x: !c) -> !c {
  %a = func.call @square(%x) : (!c) -> !c
  %b = ring.scale %a, 3 : !c
  %c = func.call @square(%b) : (!c) -> !c
  %d = ring.scale %c, 5 : !c
  func.return %d : !c
}

// Changes of base that meet in a sum are inlined, so that they can share transforms.
// CHECK:       func.func private @[[SUM:part[0-9]]]
// CHECK-COUNT-2: ring.rescale
// CHECK:         ring.add
// CHECK-LABEL: func.func @summed
// CHECK-NEXT:    func.call @[[SUM]](%x, %y)
// CHECK-NEXT:    func.return
func.func @summed(%x: !c, %y: !c) -> !low {
  %a = func.call @halve(%x) : (!c) -> !low
  %b = func.call @halve(%y) : (!c) -> !low
  %s = ring.add %a, %b : !low
  func.return %s : !low
}

// A loop stays a loop, around a call.
// CHECK:       func.func private @[[TRIP:trip[0-9]]]
// CHECK-NEXT:    ring.sub
// CHECK-LABEL: func.func @loop
// CHECK:         scf.for {{.*}} iter_args(%[[CARRIED:.+]] = %x)
// CHECK-NEXT:      func.call @[[TRIP]](%[[CARRIED]], %y)
// CHECK-NEXT:      scf.yield
func.func @loop(%x: !c, %y: !c) -> !c {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %trips = arith.constant 100 : index
  %r = scf.for %i = %zero to %trips step %one iter_args(%a = %x) -> (!c) {
    %next = ring.sub %a, %y : !c
    scf.yield %next : !c
  }
  func.return %r : !c
}
