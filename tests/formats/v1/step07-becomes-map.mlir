!coeff = !ring.poly<8, [17, 97], coeff>
!ntt = !ring.poly<8, [17, 97], ntt>
!coeff1 = !ring.poly<8, [17], coeff>
builtin.module {
  func.func @main(%x: !coeff, %u: !ntt {ring.constant}) -> (!ntt, !coeff1) {
    %0 = ring.buffer : !ring.buffer<16>
    %1 = ring.as_ring %0 : !ring.buffer<16> -> !ntt
    %2 = ring.buffer : !ring.buffer<16>
    %3 = ring.as_ring %2 : !ring.buffer<16> -> !ntt
    %4 = ring.buffer : !ring.buffer<16>
    %5 = ring.as_ring %4 : !ring.buffer<16> -> !ntt
    %6 = ring.buffer : !ring.buffer<16>
    %7 = ring.as_ring %6 : !ring.buffer<16> -> !ntt
    %8 = ring.ntt %x : !coeff -> !ntt
    %9 = ring.store %7, %8 : !ntt -> !ring.token
    %10 = ring.after %7, %9 : !ntt, !ring.token -> !ntt
    %product = ring.mul %10, %u : !ntt
    %11 = ring.store %5, %product : !ntt -> !ring.token
    %12 = ring.after %5, %11 : !ntt, !ring.token -> !ntt
    %mapped = ring.automorphism %12, 3 : !ntt
    %13 = ring.store %3, %mapped : !ntt -> !ring.token
    %14 = ring.after %3, %13 : !ntt, !ring.token -> !ntt
    %15 = ring.table 3 : !ntt
    %16 = ring.mul %u, %15 : !ntt
    %sum = ring.add %14, %16 : !ntt
    %17 = ring.store %1, %sum : !ntt -> !ring.token
    %18 = ring.after %1, %17 : !ntt, !ring.token -> !ntt
    %19 = ring.buffer : !ring.buffer<8>
    %20 = ring.as_ring %19 : !ring.buffer<8> -> !coeff1
    %21 = ring.buffer : !ring.buffer<16>
    %22 = ring.as_ring %21 : !ring.buffer<16> -> !coeff
    %23 = ring.intt %12 : !ntt -> !coeff
    %24 = ring.store %22, %23 : !coeff -> !ring.token
    %25 = ring.after %22, %24 : !coeff, !ring.token -> !coeff
    %small = ring.rescale %25 : !coeff -> !coeff1
    %26 = ring.store %20, %small : !coeff1 -> !ring.token
    %27 = ring.after %20, %26 : !coeff1, !ring.token -> !coeff1
    ring.becomes %1, 0 : !ntt
    ring.becomes %20, 1 : !coeff1
    func.return %18, %27 : !ntt, !coeff1
  }
}
