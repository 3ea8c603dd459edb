!coeff = !ring.poly<8, [17, 97], coeff>
!ntt = !ring.poly<8, [17, 97], ntt>
!coeff1 = !ring.poly<8, [17], coeff>
builtin.module {
  func.func @main(%x: !coeff, %u: !ntt {ring.constant}) -> (!ntt, !coeff1) {
    %0 = ring.buffer : !ring.buffer<16>
    %1 = ring.as_ring %0 : !ring.buffer<16> -> !ntt
    %2 = ring.gidx : !ring.int
    %3 = ring.index %1, %2 : !ntt, !ring.int -> !ring.ref
    %4 = ring.buffer : !ring.buffer<16>
    %5 = ring.as_ring %4 : !ring.buffer<16> -> !ntt
    %6 = ring.constant 3 : !ring.int
    %7 = ring.shr %2, %6 : !ring.int
    %8 = ring.shl %7, %6 : !ring.int
    %9 = ring.constant 7 : !ring.int
    %10 = ring.and %2, %9 : !ring.int
    %11 = ring.bitreverse %10, 3 : !ring.int
    %12 = ring.constant 2 : !ring.int
    %13 = ring.mul %11, %12 : !ring.int
    %14 = ring.constant 1 : !ring.int
    %15 = ring.add %13, %14 : !ring.int
    %16 = ring.constant 11 : !ring.int
    %17 = ring.mul %15, %16 : !ring.int
    %18 = ring.constant 16 : !ring.int
    %19 = ring.mod %17, %18 : !ring.int
    %20 = ring.idiv %19, %12 : !ring.int
    %21 = ring.bitreverse %20, 3 : !ring.int
    %22 = ring.add %8, %21 : !ring.int
    %23 = ring.index %5, %22 : !ntt, !ring.int -> !ring.ref
    %24 = ring.buffer : !ring.buffer<16>
    %25 = ring.as_ring %24 : !ring.buffer<16> -> !ntt
    %26 = ring.index %25, %2 : !ntt, !ring.int -> !ring.ref
    %27 = ring.buffer : !ring.buffer<16>
    %28 = ring.as_ring %27 : !ring.buffer<16> -> !ntt
    %29 = ring.ntt %x : !coeff -> !ntt
    %30 = ring.store %28, %29 : !ntt -> !ring.token
    %31 = ring.after %28, %30 : !ntt, !ring.token -> !ntt
    %32 = ring.index %31, %2 : !ntt, !ring.int -> !ring.ref
    %33 = ring.load %32 : !ring.ref -> !ring.int
    %34 = ring.index %u, %2 : !ntt, !ring.int -> !ring.ref
    %35 = ring.load %34 : !ring.ref -> !ring.int
    %36 = ring.mul %33, %35 : !ring.int
    %37 = ring.mod_reduce %36 : !ring.int
    %38 = ring.store %26, %37 : !ring.ref, !ring.int -> !ring.token
    %39 = ring.after %25, %38 : !ntt, !ring.token -> !ntt
    %40 = ring.index %39, %2 : !ntt, !ring.int -> !ring.ref
    %41 = ring.load %40 : !ring.ref -> !ring.int
    %42 = ring.store %23, %41 : !ring.ref, !ring.int -> !ring.token
    %43 = ring.after %5, %42 : !ntt, !ring.token -> !ntt
    %44 = ring.index %43, %2 : !ntt, !ring.int -> !ring.ref
    %45 = ring.load %44 : !ring.ref -> !ring.int
    %46 = ring.table 3 : !ntt
    %47 = ring.index %46, %2 : !ntt, !ring.int -> !ring.ref
    %48 = ring.load %47 : !ring.ref -> !ring.int
    %49 = ring.mul %35, %48 : !ring.int
    %50 = ring.mod_reduce %49 : !ring.int
    %51 = ring.add %45, %50 : !ring.int
    %52 = ring.mod_reduce %51 : !ring.int
    %53 = ring.store %3, %52 : !ring.ref, !ring.int -> !ring.token
    %54 = ring.after %1, %53 : !ntt, !ring.token -> !ntt
    %55 = ring.buffer : !ring.buffer<8>
    %56 = ring.as_ring %55 : !ring.buffer<8> -> !coeff1
    %57 = ring.buffer : !ring.buffer<16>
    %58 = ring.as_ring %57 : !ring.buffer<16> -> !coeff
    %59 = ring.intt %39 : !ntt -> !coeff
    %60 = ring.store %58, %59 : !coeff -> !ring.token
    %61 = ring.after %58, %60 : !coeff, !ring.token -> !coeff
    %small = ring.rescale %61 : !coeff -> !coeff1
    %62 = ring.store %56, %small : !coeff1 -> !ring.token
    %63 = ring.after %56, %62 : !coeff1, !ring.token -> !coeff1
    ring.becomes %1, 0 : !ntt
    ring.becomes %56, 1 : !coeff1
    func.return %54, %63 : !ntt, !coeff1
  }
}
