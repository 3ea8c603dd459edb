!coeff = !ring.poly<8, [17, 97], coeff>
!ntt = !ring.poly<8, [17, 97], ntt>
!coeff1 = !ring.poly<8, [17], coeff>
!poly = !ring.poly<8, [17, 97]>
builtin.module {
  func.func @main(%x: !coeff, %u: !ntt {ring.constant}) -> (!ntt, !coeff1) {
    %product = ring.mul %x, %u : !coeff, !ntt -> !poly
    %mapped = ring.automorphism %product, 3 : !poly
    %0 = ring.table 3 : !ntt
    %1 = ring.mul %u, %0 : !ntt
    %sum = ring.add %mapped, %1 : !poly, !ntt -> !poly
    %2 = ring.ntt %sum : !poly -> !ntt
    %small = ring.rescale %product : !poly -> !coeff1
    func.return %2, %small : !ntt, !coeff1
  }
}
