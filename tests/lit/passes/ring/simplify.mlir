// RUN: ren-opt %s --simplify | filecheck %s
!c = !ring.poly<8, [17, 97], coeff>
!e = !ring.poly<8, [17, 97], ntt>
!p = !ring.poly<8, [17, 97]>
!lo = !ring.poly<8, [17], coeff>
!hi = !ring.poly<8, [97], coeff>
!big = !ring.poly<8, [17, 97, 113], coeff>

// CHECK-LABEL: func.func @constants_gather
// CHECK-NEXT:    %[[C:.+]] = ring.constant 15 :
// CHECK-NEXT:    %[[R:.+]] = ring.mul %x, %[[C]] :
// CHECK-NEXT:    %[[B:.+]] = ring.intt %[[R]] :
// CHECK-NEXT:    func.return %[[B]] :
func.func @constants_gather(%x: !c) -> !p {
  %zero = ring.constant 0 : !c
  %three = ring.constant 3 : !c
  %five = ring.constant 5 : !c
  %a = ring.mul %three, %x : !c -> !p
  %b = ring.mul %a, %five : !p, !c -> !p
  %r = ring.add %b, %zero : !p, !c -> !p
  func.return %r : !p
}

// Operands follow the order of the arguments, so the two sums are one.
// CHECK-LABEL: func.func @order_and_signs
// CHECK-NEXT:    %[[S:.+]] = ring.add %x, %y :
// CHECK-NEXT:    %[[D:.+]] = ring.sub %y, %x :
// CHECK-NEXT:    func.return %[[S]], %[[S]], %[[D]] :
func.func @order_and_signs(%x: !c, %y: !c) -> (!c, !c, !c) {
  %a = ring.add %y, %x : !c
  %b = ring.add %x, %y : !c
  %n = ring.neg %x : !c
  %d = ring.add %y, %n : !c
  func.return %a, %b, %d : !c, !c, !c
}

// CHECK-LABEL: func.func @permutations_merge
// CHECK-NEXT:    %[[R:.+]] = ring.rotate %u, 3 :
// CHECK-NEXT:    func.return %[[R]], %u :
func.func @permutations_merge(%u: !e) -> (!e, !e) {
  %a = ring.rotate %u, 20 : !e
  %b = ring.rotate %a, -1 : !e
  %f = ring.automorphism %u, 3 : !e
  %g = ring.automorphism %f, 11 : !e
  func.return %b, %g : !e, !e
}

// Two drops are one. Two roundings are not, and a lift cannot undo a drop.
// CHECK-LABEL: func.func @rings
// CHECK-NEXT:    %[[VIEW:.+]] = ring.to_ring %z :
// CHECK-NEXT:    %[[ONCE:.+]] = ring.rescale %z :
// CHECK-NEXT:    %[[TWICE:.+]] = ring.rescale %[[ONCE]] :
// CHECK-NEXT:    %[[DROP:.+]] = ring.to_ring %z :
// CHECK-NEXT:    %[[LIFT:.+]] = ring.to_ring %[[DROP]] :
// CHECK-NEXT:    func.return %[[VIEW]], %[[TWICE]], %[[LIFT]] :
func.func @rings(%z: !big) -> (!hi, !lo, !big) {
  %drop = ring.to_ring %z : !big -> !c
  %view = ring.to_ring %drop : !c -> !hi
  %once = ring.rescale %z : !big -> !c
  %twice = ring.rescale %once : !c -> !lo
  %lift = ring.to_ring %drop : !c -> !big
  func.return %view, %twice, %lift : !hi, !lo, !big
}

// CHECK-LABEL: func.func @copies
// CHECK-NEXT:    %[[A:.+]] = ring.copy %x, "python" :
// CHECK-NEXT:    func.return %[[A]], %x :
func.func @copies(%x: !c {ring.device = "cpu"}) -> (!c, !c) {
  %away = ring.copy %x, "python" : !c
  %back = ring.copy %away, "cpu" : !c
  func.return %away, %back : !c, !c
}
