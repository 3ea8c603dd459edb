!coeff = !ring.poly<8, [17, 97], coeff>
!ntt = !ring.poly<8, [17, 97], ntt>
!coeff1 = !ring.poly<8, [17], coeff>
builtin.module {
  func.func @main(%x: !coeff, %u: !ntt {ring.constant}) -> (!ntt, !coeff1) {
    %0 = ring.ntt %x : !coeff -> !ntt
    %product = ring.mul %0, %u : !ntt
    %mapped = ring.automorphism %product, 3 : !ntt
    %1 = ring.table 3 : !ntt
    %2 = ring.mul %u, %1 : !ntt
    %sum = ring.add %mapped, %2 : !ntt
    %3 = ring.intt %product : !ntt -> !coeff
    %small = ring.rescale %3 : !coeff -> !coeff1
    func.return %sum, %small : !ntt, !coeff1
  }
}
