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
    %11 = ring.mod_reduce %product : !ntt
    %12 = ring.store %5, %11 : !ntt -> !ring.token
    %13 = ring.after %5, %12 : !ntt, !ring.token -> !ntt
    %mapped = ring.automorphism %13, 3 : !ntt
    %14 = ring.store %3, %mapped : !ntt -> !ring.token
    %15 = ring.after %3, %14 : !ntt, !ring.token -> !ntt
    %16 = ring.table 3 : !ntt
    %17 = ring.mul %u, %16 : !ntt
    %18 = ring.mod_reduce %17 : !ntt
    %sum = ring.add %15, %18 : !ntt
    %19 = ring.mod_reduce %sum : !ntt
    %20 = ring.store %1, %19 : !ntt -> !ring.token
    %21 = ring.after %1, %20 : !ntt, !ring.token -> !ntt
    %22 = ring.buffer : !ring.buffer<8>
    %23 = ring.as_ring %22 : !ring.buffer<8> -> !coeff1
    %24 = ring.buffer : !ring.buffer<16>
    %25 = ring.as_ring %24 : !ring.buffer<16> -> !coeff
    %26 = ring.intt %13 : !ntt -> !coeff
    %27 = ring.store %25, %26 : !coeff -> !ring.token
    %28 = ring.after %25, %27 : !coeff, !ring.token -> !coeff
    %small = ring.rescale %28 : !coeff -> !coeff1
    %29 = ring.store %23, %small : !coeff1 -> !ring.token
    %30 = ring.after %23, %29 : !coeff1, !ring.token -> !coeff1
    ring.becomes %1, 0 : !ntt
    ring.becomes %23, 1 : !coeff1
    func.return %21, %30 : !ntt, !coeff1
  }
}
