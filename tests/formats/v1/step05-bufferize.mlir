!coeff = !ring.poly<8, [17, 97], coeff>
!ntt = !ring.poly<8, [17, 97], ntt>
!coeff1 = !ring.poly<8, [17], coeff>
builtin.module {
  func.func @main(%x: !coeff, %u: !ntt {ring.constant}) -> (!ntt, !coeff1) {
    %0 = ring.ntt %x : !coeff -> !ntt
    %1 = ring.bufferize %0 : !ntt
    %product = ring.mul %1, %u : !ntt
    %2 = ring.bufferize %product : !ntt
    %mapped = ring.automorphism %2, 3 : !ntt
    %3 = ring.bufferize %mapped : !ntt
    %4 = ring.table 3 : !ntt
    %5 = ring.mul %u, %4 : !ntt
    %sum = ring.add %3, %5 : !ntt
    %6 = ring.bufferize %sum : !ntt
    %7 = ring.intt %2 : !ntt -> !coeff
    %8 = ring.bufferize %7 : !coeff
    %small = ring.rescale %8 : !coeff -> !coeff1
    %9 = ring.bufferize %small : !coeff1
    func.return %6, %9 : !ntt, !coeff1
  }
}
