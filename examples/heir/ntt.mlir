// The transform of 1 + 2x under two primes, as a polynomial in eval form.
!q0 = !mod_arith.int<17 : i64>
!q1 = !mod_arith.int<97 : i64>
!rns = !rns.rns<!q0, !q1>
#ring = #polynomial.ring<coefficientType = !rns, polynomialModulus = <1 + x**8>>
!coeff = !polynomial.polynomial<ring = #ring>
!eval = !polynomial.polynomial<ring = #ring, form = eval>
#psi = #polynomial.primitive_root<
  value = #rns.value<[#mod_arith.value<3 : !q0>, #mod_arith.value<8 : !q1>]>, degree = 16 : i32>

func.func @transform() -> !eval {
  %p = polynomial.constant int<1 + 2x> : !coeff
  %v = polynomial.ntt %p <root = #psi> : !coeff
  return %v : !eval
}
