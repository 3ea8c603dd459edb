// RUN: ren-opt %s --pass-pipeline='builtin.module(simplify-domains)' | filecheck %s
!c = !ring.poly<8, [17, 97], coeff>
!e = !ring.poly<8, [17, 97], ntt>

// The round trip goes; the inner ntt has another user, so it stays.
// CHECK-LABEL: func.func @shared_inner
// CHECK-SAME:    (%[[X:[a-z0-9_]+]]:
// CHECK-NEXT:    %[[E:[a-z0-9_]+]] = ring.ntt %[[X]]
// CHECK-NEXT:    func.return %[[X]], %[[E]]
func.func @shared_inner(%x: !c) -> (!c, !e) {
  %e = ring.ntt %x : !c -> !e
  %back = ring.intt %e : !e -> !c
  func.return %back, %e : !c, !e
}

// CHECK-LABEL: func.func @into_a_sum_to_cancel
// CHECK-NEXT:    %[[B:.+]] = ring.intt %u :
// CHECK-NEXT:    %[[S:.+]] = ring.add %x, %[[B]] : !coeff
// CHECK-NEXT:    func.return %[[S]] :
func.func @into_a_sum_to_cancel(%x: !c, %u: !e) -> !c {
  %e = ring.ntt %x : !c -> !e
  %s = ring.add %e, %u : !e
  %r = ring.intt %s : !e -> !c
  func.return %r : !c
}

// CHECK-LABEL: func.func @never_into_a_product
// CHECK-NEXT:    %[[E:.+]] = ring.ntt %x :
// CHECK-NEXT:    %[[C:.+]] = ring.constant 2 : !ntt
// CHECK-NEXT:    %[[M:.+]] = ring.mul %[[E]], %[[C]] :
// CHECK-NEXT:    %[[R:.+]] = ring.intt %[[M]] :
// CHECK-NEXT:    func.return %[[R]] :
func.func @never_into_a_product(%x: !c) -> !c {
  %two = ring.constant 2 : !c
  %e = ring.ntt %x : !c -> !e
  %f = ring.ntt %two : !c -> !e
  %m = ring.mul %e, %f : !e
  %r = ring.intt %m : !e -> !c
  func.return %r : !c
}
