// A CKKS multiply and relinearize, for heir-opt to lower. docs/heir.md has the commands.
!q0 = !mod_arith.int<1095233372161 : i64>
!q1 = !mod_arith.int<1032955396097 : i64>
!p0 = !mod_arith.int<1005037682689 : i64>
!rns = !rns.rns<!q0, !q1>
!rnsp = !rns.rns<!q0, !q1, !p0>
#ring = #polynomial.ring<coefficientType = !rns, polynomialModulus = <1 + x**1024>>
#ringp = #polynomial.ring<coefficientType = !rnsp, polynomialModulus = <1 + x**1024>>
#real = #polynomial.ring<coefficientType = f64, polynomialModulus = <1 + x**1024>>
#pt = #lwe.plaintext_space<ring = #real, encoding = #lwe.inverse_canonical_encoding<scaling_factor = 40>>
#pt2 = #lwe.plaintext_space<ring = #real, encoding = #lwe.inverse_canonical_encoding<scaling_factor = 80>>
#chain = #lwe.modulus_chain<elements = <1095233372161 : i64, 1032955396097 : i64>, current = 1>
#chainp = #lwe.modulus_chain<elements = <1095233372161 : i64, 1032955396097 : i64, 1005037682689 : i64>, current = 2>
!ct = !lwe.lwe_ciphertext<plaintext_space = #pt, ciphertext_space = <ring = #ring, encryption_type = mix>, key = #lwe.key<>, modulus_chain = #chain>
!ct3 = !lwe.lwe_ciphertext<plaintext_space = #pt2, ciphertext_space = <ring = #ring, encryption_type = mix, size = 3>, key = #lwe.key<>, modulus_chain = #chain>
!ct2 = !lwe.lwe_ciphertext<plaintext_space = #pt2, ciphertext_space = <ring = #ring, encryption_type = mix>, key = #lwe.key<>, modulus_chain = #chain>
!key = !lwe.lwe_ciphertext<plaintext_space = #pt, ciphertext_space = <ring = #ringp, encryption_type = mix>, key = #lwe.key<>, modulus_chain = #chainp>
module attributes {ckks.schemeParam = #ckks.scheme_param<logN = 10, Q = [1095233372161, 1032955396097], P = [1005037682689], logDefaultScale = 40>} {
  func.func @multiply(%a: !ct, %b: !ct, %key: tensor<2x!key>) -> !ct2 {
    %p = ckks.mul %a, %b : (!ct, !ct) -> !ct3
    %r = ckks.relinearize %p, %key <from_basis = [0, 1, 2], to_basis = [0, 1]> : (!ct3, tensor<2x!key>) -> !ct2
    return %r : !ct2
  }
}
