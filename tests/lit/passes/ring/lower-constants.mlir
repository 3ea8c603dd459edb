// RUN: ren-opt %s --bufferize --lower-stores --lower-ring --lower-constants | filecheck %s
!c = !ring.poly<8, [17, 97], coeff>
!e = !ring.poly<8, [17, 97], ntt>

// CHECK-LABEL: func.func @only_the_first_coefficient
// CHECK:         %[[I:.+]] = ring.gidx
// CHECK-NEXT:    %[[MASK:.+]] = ring.constant 7 : !ring.int
// CHECK-NEXT:    %[[J:.+]] = ring.and %[[I]], %[[MASK]] :
// CHECK-NEXT:    %[[ZERO:.+]] = ring.constant 0 :
// CHECK-NEXT:    %[[FIRST:.+]] = ring.cmpeq %[[J]], %[[ZERO]] :
// CHECK-NEXT:    %[[C:.+]] = ring.constant 5 :
// CHECK-NEXT:    %[[RC:.+]] = ring.mod_reduce %[[C]] :
// CHECK-NEXT:    %[[RZ:.+]] = ring.mod_reduce %[[ZERO]] :
// CHECK-NEXT:    %[[W:.+]] = ring.where %[[FIRST]], %[[RC]], %[[RZ]] :
// CHECK-NEXT:    %[[L:.+]] = ring.as_ring %[[W]] : !ring.int -> !coeff
// CHECK-NEXT:    ring.add %x, %[[L]] :
func.func @only_the_first_coefficient(%x: !c) -> !c {
  %five = ring.constant 5 : !c
  %s = ring.add %x, %five : !c
  func.return %s : !c
}

// The integer is not cut to a word. A constant that is only returned stays a poly.
// CHECK-LABEL: func.func @every_slot
// CHECK:         %[[C:.+]] = ring.constant 36893488147419103233 : !ring.int
// CHECK-NEXT:    %[[RC:.+]] = ring.mod_reduce %[[C]] :
// CHECK-NEXT:    %[[L:.+]] = ring.as_ring %[[RC]] : !ring.int -> !ntt
// CHECK-NEXT:    ring.add %u, %[[L]] :
// CHECK:         ring.constant 36893488147419103233 : !ntt
func.func @every_slot(%u: !e) -> (!e, !e) {
  %huge = ring.constant 36893488147419103233 : !e
  %s = ring.add %u, %huge : !e
  func.return %s, %huge : !e, !e
}
