!c = !ring.poly<8, [17, 97], coeff>
!e = !ring.poly<8, [17, 97], ntt>
!low = !ring.poly<8, [17], coeff>
func.func @main(%x: !c, %u: !e {ring.constant}) -> (!e, !low) {
  %product = ring.mul %x, %u : !c, !e -> !e
  %turned = ring.rotate %u, 3 : !e
  %mapped = ring.automorphism %product, 3 : !e
  %sum = ring.add %mapped, %turned : !e
  %small = ring.rescale %product : !e -> !low
  func.return %sum, %small : !e, !low
}
