// RUN: ren-opt %s --inject-domains | filecheck %s
!c = !ring.poly<8, [17, 97], coeff>
!e = !ring.poly<8, [17, 97], ntt>
!p = !ring.poly<8, [17, 97]>
!hi_e = !ring.poly<8, [97], ntt>
!big = !ring.poly<8, [17, 97, 113], coeff>

// Even a constant factor is transformed. A result that names no domain is coefficients.
// CHECK-LABEL: func.func @product
// CHECK-SAME:    -> !coeff
// CHECK-NEXT:    %[[S:.+]] = ring.add %x, %y : !coeff
// CHECK-NEXT:    %[[E:.+]] = ring.ntt %[[S]] :
// CHECK-NEXT:    %[[C:.+]] = ring.constant 2 : !coeff
// CHECK-NEXT:    %[[F:.+]] = ring.ntt %[[C]] :
// CHECK-NEXT:    %[[M:.+]] = ring.mul %[[E]], %[[F]] : !ntt
// CHECK-NEXT:    %[[B:.+]] = ring.intt %[[M]] :
// CHECK-NEXT:    func.return %[[B]] :
func.func @product(%x: !c, %y: !c) -> !p {
  %s = ring.add %x, %y : !c
  %two = ring.constant 2 : !c
  %m = ring.mul %s, %two : !c -> !p
  func.return %m : !p
}

// CHECK-LABEL: func.func @mixed_sum
// CHECK-NEXT:    %[[E:.+]] = ring.ntt %x :
// CHECK-NEXT:    %[[S:.+]] = ring.sub %[[E]], %u : !ntt
// CHECK-NEXT:    %[[D:.+]] = ring.intt %[[S]] :
// CHECK-NEXT:    %[[M:.+]] = ring.mul %[[E]], %[[E]] : !ntt
// CHECK-NEXT:    %[[B:.+]] = ring.intt %[[M]] :
// CHECK-NEXT:    func.return %[[D]], %[[B]] : !coeff, !coeff
func.func @mixed_sum(%x: !c, %u: !e) -> (!p, !c) {
  %s = ring.sub %x, %u : !c, !e -> !p
  %m = ring.mul %x, %x : !c
  func.return %s, %m : !p, !c
}

// Picking limbs works in either domain; a lift needs coefficients.
// CHECK-LABEL: func.func @conversions
// CHECK-NEXT:    %[[V:.+]] = ring.to_ring %u :
// CHECK-NEXT:    %[[B:.+]] = ring.intt %u :
// CHECK-NEXT:    %[[L:.+]] = ring.to_ring %[[B]] :
// CHECK-NEXT:    func.return %[[V]], %[[L]] :
func.func @conversions(%u: !e) -> (!hi_e, !big) {
  %v = ring.to_ring %u : !e -> !hi_e
  %l = ring.to_ring %u : !e -> !big
  func.return %v, %l : !hi_e, !big
}
