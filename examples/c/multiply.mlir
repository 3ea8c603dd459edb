// The product of two CKKS ciphertexts, relinearized and rescaled. They have three primes, and the
// key has a fourth, and a pair of polys for each of the three.

!top = !ring.poly<8192, [1125899905351681, 1125899905744897, 1125899906629633], ntt>
!key = !ring.poly<8192, [
    1125899905351681, 1125899905744897, 1125899906629633, 1125899906826241], ntt>
!next = !ring.poly<8192, [1125899905351681, 1125899905744897], ntt>
!any_top = !ring.poly<8192, [1125899905351681, 1125899905744897, 1125899906629633]>
!any_key = !ring.poly<8192, [
    1125899905351681, 1125899905744897, 1125899906629633, 1125899906826241]>
!any_next = !ring.poly<8192, [1125899905351681, 1125899905744897]>
!limb0 = !ring.poly<8192, [1125899905351681]>
!limb1 = !ring.poly<8192, [1125899905744897]>
!limb2 = !ring.poly<8192, [1125899906629633]>

// Adds the digits' inner product with one side of the key to %part, and drops the last prime.
func.func private @finish(%part: !any_top, %d0: !any_key, %d1: !any_key, %d2: !any_key,
                          %k0: !key, %k1: !key, %k2: !key) -> !next {
  %p0 = ring.mul %d0, %k0 : !any_key, !key -> !any_key
  %p1 = ring.mul %d1, %k1 : !any_key, !key -> !any_key
  %p2 = ring.mul %d2, %k2 : !any_key, !key -> !any_key
  %p01 = ring.add %p0, %p1 : !any_key
  %inner = ring.add %p01, %p2 : !any_key
  %switched = ring.rescale %inner : !any_key -> !any_top
  %sum = ring.add %part, %switched : !any_top
  %rescaled = ring.rescale %sum : !any_top -> !any_next
  %result = ring.ntt %rescaled : !any_next -> !next
  func.return %result : !next
}

func.func @multiply(%x0: !top, %x1: !top, %y0: !top, %y1: !top,
                    %b0: !key, %a0: !key, %b1: !key, %a1: !key, %b2: !key, %a2: !key)
    -> (!next, !next) {
  %t0 = ring.mul %x0, %y0 : !top -> !any_top
  %left = ring.mul %x0, %y1 : !top -> !any_top
  %right = ring.mul %x1, %y0 : !top -> !any_top
  %t1 = ring.add %left, %right : !any_top
  %t2 = ring.mul %x1, %y1 : !top -> !any_top

  %limb0 = ring.to_ring %t2 : !any_top -> !limb0
  %limb1 = ring.to_ring %t2 : !any_top -> !limb1
  %limb2 = ring.to_ring %t2 : !any_top -> !limb2
  %d0 = ring.to_ring %limb0, nonnegative : !limb0 -> !any_key
  %d1 = ring.to_ring %limb1, nonnegative : !limb1 -> !any_key
  %d2 = ring.to_ring %limb2, nonnegative : !limb2 -> !any_key

  %c0 = func.call @finish(%t0, %d0, %d1, %d2, %b0, %b1, %b2)
      : (!any_top, !any_key, !any_key, !any_key, !key, !key, !key) -> !next
  %c1 = func.call @finish(%t1, %d0, %d1, %d2, %a0, %a1, %a2)
      : (!any_top, !any_key, !any_key, !any_key, !key, !key, !key) -> !next
  func.return %c0, %c1 : !next, !next
}
