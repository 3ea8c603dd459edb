// The tensor product of two CKKS ciphertexts, rescaled by its last prime. These are the primes
// that SEAL chooses for n = 16384 and 50 bits.
//
//   ren-run examples/tensor_rescale.mlir --random 1 --check --time

!top = !ring.poly<16384, [
    1125899901665281, 1125899902124033, 1125899903107073, 1125899903500289,
    1125899903795201, 1125899903827969, 1125899903991809], ntt>
!rounded = !ring.poly<16384, [
    1125899901665281, 1125899902124033, 1125899903107073, 1125899903500289,
    1125899903795201, 1125899903827969], coeff>
!next = !ring.poly<16384, [
    1125899901665281, 1125899902124033, 1125899903107073, 1125899903500289,
    1125899903795201, 1125899903827969], ntt>

func.func private @rescale(%part: !top) -> !next {
  %rounded = ring.rescale %part : !top -> !rounded
  %result = ring.ntt %rounded : !rounded -> !next
  func.return %result : !next
}

func.func @tensor_rescale(%a0: !top, %a1: !top, %b0: !top, %b1: !top) -> (!next, !next, !next) {
  %d0 = ring.mul %a0, %b0 : !top
  %left = ring.mul %a0, %b1 : !top
  %right = ring.mul %a1, %b0 : !top
  %d1 = ring.add %left, %right : !top
  %d2 = ring.mul %a1, %b1 : !top
  %c0 = func.call @rescale(%d0) : (!top) -> !next
  %c1 = func.call @rescale(%d1) : (!top) -> !next
  %c2 = func.call @rescale(%d2) : (!top) -> !next
  func.return %c0, %c1, %c2 : !next, !next, !next
}
