// RUN: ren-translate --from heir %s | filecheck %s
!q = !mod_arith.int<17 : i32>
#ring = #polynomial.ring<coefficientType = !q, polynomialModulus = <1 + x**4>>
!c = !polynomial.polynomial<ring = #ring>
!e = !polynomial.polynomial<ring = #ring, form = eval>
#psi = #polynomial.primitive_root<value = #mod_arith.value<9 : !q>, degree = 8 : i32>
#inverse = #polynomial.primitive_root<value = #mod_arith.value<2 : !q>, degree = 8 : i32>

// Evaluations that nobody sees are never reordered.
// CHECK-LABEL: func.func @unseen(%x:
// CHECK-NEXT:    %[[E:[0-9]+]] = ring.ntt %x
// CHECK-NEXT:    %[[P:[0-9]+]] = ring.mul %[[E]], %[[E]]
// CHECK-NEXT:    %[[R:[0-9]+]] = ring.intt %[[P]]
// CHECK-NEXT:    func.return %[[R]]
func.func @unseen(%x: !c) -> !c {
  %e = polynomial.ntt %x <root = #psi> : !c
  %p = polynomial.mul %e, %e : !e
  %r = polynomial.intt %p <root = #inverse> : !e
  return %r : !c
}

// Those that cross the function's edge are, once each.
// CHECK-LABEL: func.func @seen(%v:
// CHECK-NEXT:    %[[V:[0-9]+]] = ring.interpolate %v, 9
// CHECK-NEXT:    %[[D:[0-9]+]] = ring.dense {residues = dense<{{\[\[}}1, 15, 0, 0]]> : tensor<1x4xi64>}
// CHECK-NEXT:    %[[E:[0-9]+]] = ring.ntt %[[D]]
// CHECK-NEXT:    %[[P:[0-9]+]] = ring.mul %[[V]], %[[E]]
// CHECK-NEXT:    %[[R:[0-9]+]] = ring.evaluate %[[P]], 9
// CHECK-NEXT:    func.return %[[R]]
func.func @seen(%v: !e) -> !e {
  %d = polynomial.constant int<1 + -2x> : !c
  %e = polynomial.ntt %d {root = #psi} : !c
  %p = polynomial.mul %v, %e : !e
  return %p : !e
}
