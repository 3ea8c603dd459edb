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
    %8 = ring.kernel %7, %x : !ntt, !coeff -> !ring.token {
      %9 = ring.slot 0 : !ring.buffer<16>
      %10 = ring.as_ring %9 : !ring.buffer<16> -> !ntt
      %11 = ring.slot 1 : !ring.buffer<16>
      %12 = ring.as_ring %11 : !ring.buffer<16> -> !coeff
      %13 = ring.ntt %12 : !coeff -> !ntt
      %14 = ring.store %10, %13 : !ntt -> !ring.token
      ring.sink %14 : !ring.token
    }
    %9 = ring.after %7, %8 : !ntt, !ring.token -> !ntt
    %10 = ring.kernel %5, %9, %u : !ntt -> !ring.token {
      %11 = ring.slot 0 : !ring.buffer<16>
      %12 = ring.gidx : !ring.int
      %13 = ring.index %11, %12 : !ring.buffer<16>, !ring.int -> !ring.ref
      %14 = ring.slot 1 : !ring.buffer<16>
      %15 = ring.index %14, %12 : !ring.buffer<16>, !ring.int -> !ring.ref
      %16 = ring.load %15 : !ring.ref -> !ring.int
      %17 = ring.slot 2 : !ring.buffer<16>
      %18 = ring.index %17, %12 : !ring.buffer<16>, !ring.int -> !ring.ref
      %19 = ring.load %18 : !ring.ref -> !ring.int
      %20 = ring.mul %16, %19 : !ring.int
      %21 = ring.mod_reduce %20 : !ring.int
      %22 = ring.store %13, %21 : !ring.ref, !ring.int -> !ring.token
      ring.sink %22 : !ring.token
    }
    %11 = ring.after %5, %10 : !ntt, !ring.token -> !ntt
    %12 = ring.kernel %3, %11 : !ntt -> !ring.token {
      %13 = ring.slot 0 : !ring.buffer<16>
      %14 = ring.gidx : !ring.int
      %15 = ring.constant 3 : !ring.int
      %16 = ring.shr %14, %15 : !ring.int
      %17 = ring.shl %16, %15 : !ring.int
      %18 = ring.constant 7 : !ring.int
      %19 = ring.and %14, %18 : !ring.int
      %20 = ring.bitreverse %19, 3 : !ring.int
      %21 = ring.constant 2 : !ring.int
      %22 = ring.mul %20, %21 : !ring.int
      %23 = ring.constant 1 : !ring.int
      %24 = ring.add %22, %23 : !ring.int
      %25 = ring.constant 11 : !ring.int
      %26 = ring.mul %24, %25 : !ring.int
      %27 = ring.constant 16 : !ring.int
      %28 = ring.mod %26, %27 : !ring.int
      %29 = ring.idiv %28, %21 : !ring.int
      %30 = ring.bitreverse %29, 3 : !ring.int
      %31 = ring.add %17, %30 : !ring.int
      %32 = ring.index %13, %31 : !ring.buffer<16>, !ring.int -> !ring.ref
      %33 = ring.slot 1 : !ring.buffer<16>
      %34 = ring.index %33, %14 : !ring.buffer<16>, !ring.int -> !ring.ref
      %35 = ring.load %34 : !ring.ref -> !ring.int
      %36 = ring.store %32, %35 : !ring.ref, !ring.int -> !ring.token
      ring.sink %36 : !ring.token
    }
    %13 = ring.after %3, %12 : !ntt, !ring.token -> !ntt
    %14 = ring.table 3 : !ntt
    %15 = ring.kernel %1, %13, %u, %14 : !ntt -> !ring.token {
      %16 = ring.slot 0 : !ring.buffer<16>
      %17 = ring.gidx : !ring.int
      %18 = ring.index %16, %17 : !ring.buffer<16>, !ring.int -> !ring.ref
      %19 = ring.slot 1 : !ring.buffer<16>
      %20 = ring.index %19, %17 : !ring.buffer<16>, !ring.int -> !ring.ref
      %21 = ring.load %20 : !ring.ref -> !ring.int
      %22 = ring.slot 2 : !ring.buffer<16>
      %23 = ring.index %22, %17 : !ring.buffer<16>, !ring.int -> !ring.ref
      %24 = ring.load %23 : !ring.ref -> !ring.int
      %25 = ring.slot 3 : !ring.buffer<16>
      %26 = ring.index %25, %17 : !ring.buffer<16>, !ring.int -> !ring.ref
      %27 = ring.load %26 : !ring.ref -> !ring.int
      %28 = ring.mul %24, %27 : !ring.int
      %29 = ring.mod_reduce %28 : !ring.int
      %30 = ring.add %21, %29 : !ring.int
      %31 = ring.mod_reduce %30 : !ring.int
      %32 = ring.store %18, %31 : !ring.ref, !ring.int -> !ring.token
      ring.sink %32 : !ring.token
    }
    %16 = ring.after %1, %15 : !ntt, !ring.token -> !ntt
    %17 = ring.buffer : !ring.buffer<8>
    %18 = ring.as_ring %17 : !ring.buffer<8> -> !coeff1
    %19 = ring.buffer : !ring.buffer<16>
    %20 = ring.as_ring %19 : !ring.buffer<16> -> !coeff
    %21 = ring.kernel %20, %11 : !coeff, !ntt -> !ring.token {
      %22 = ring.slot 0 : !ring.buffer<16>
      %23 = ring.as_ring %22 : !ring.buffer<16> -> !coeff
      %24 = ring.slot 1 : !ring.buffer<16>
      %25 = ring.as_ring %24 : !ring.buffer<16> -> !ntt
      %26 = ring.intt %25 : !ntt -> !coeff
      %27 = ring.store %23, %26 : !coeff -> !ring.token
      ring.sink %27 : !ring.token
    }
    %22 = ring.after %20, %21 : !coeff, !ring.token -> !coeff
    %23 = ring.kernel %18, %22 : !coeff1, !coeff -> !ring.token {
      %24 = ring.slot 0 : !ring.buffer<8>
      %25 = ring.as_ring %24 : !ring.buffer<8> -> !coeff1
      %26 = ring.slot 1 : !ring.buffer<16>
      %27 = ring.as_ring %26 : !ring.buffer<16> -> !coeff
      %28 = ring.rescale %27 : !coeff -> !coeff1
      %29 = ring.store %25, %28 : !coeff1 -> !ring.token
      ring.sink %29 : !ring.token
    }
    %24 = ring.after %18, %23 : !coeff1, !ring.token -> !coeff1
    ring.becomes %1, 0 : !ntt
    ring.becomes %18, 1 : !coeff1
    func.return %16, %24 : !ntt, !coeff1
  }
}
