// The ring of ML-KEM: 3329 has no root of unity of order 512, so x^256 + 1 has no NTT.
!q = !mod_arith.int<3329 : i32>
!poly = !polynomial.polynomial<ring = <coefficientType = !q, polynomialModulus = <1 + x**256>>>

// Decryption at rank 3: each coefficient of v - s . u, rounded to one bit.
func.func @decrypt(%s: tensor<3x!poly>, %u: tensor<3x!poly>, %v: !poly) -> tensor<256xi32> {
  %products = polynomial.mul %s, %u : tensor<3x!poly>
  %w = affine.for %i = 0 to 3 iter_args(%rest = %v) -> (!poly) {
    %product = tensor.extract %products[%i] : tensor<3x!poly>
    %less = polynomial.sub %rest, %product : !poly
    affine.yield %less : !poly
  }
  %residues = polynomial.to_tensor %w : !poly -> tensor<256x!q>
  %words = mod_arith.lift standard %residues : tensor<256x!q> -> tensor<256xi32>
  %one = arith.constant dense<1> : tensor<256xi32>
  %half = arith.constant dense<1664> : tensor<256xi32>
  %modulus = arith.constant dense<3329> : tensor<256xi32>
  %doubled = arith.shli %words, %one : tensor<256xi32>
  %raised = arith.addi %doubled, %half : tensor<256xi32>
  %rounded = arith.divui %raised, %modulus : tensor<256xi32>
  %bits = arith.andi %rounded, %one : tensor<256xi32>
  return %bits : tensor<256xi32>
}
