!coeff = !ring.poly<8, [17, 97], coeff>
!ntt = !ring.poly<8, [17, 97], ntt>
!coeff1 = !ring.poly<8, [17], coeff>
!poly = !ring.poly<8, [17]>
!poly1 = !ring.poly<8, [97]>
builtin.module {
  func.func @main(%x: !coeff, %u: !ntt {ring.constant}) -> (!ntt, !coeff1) {
    %0 = limb.row %x, 0 : !coeff -> !poly
    %1 = limb.row %u, 0 : !ntt -> !poly
    %2 = limb.launch {offsets = array<i64: 0>} : !poly {
      %3 = limb.read %0 : !poly -> !ring.int
      %4 = limb.ntt %3 : !ring.int
      %5 = limb.read %1 : !poly -> !ring.int
      %6 = limb.mul %4, %5 : !ring.int
      limb.yield %6 : !ring.int
    }
    %7 = limb.monomial 3 : !poly
    %8 = limb.launch : !poly {
      %9 = limb.permute %2, 3 : !poly -> !ring.int
      %10 = limb.read %1 : !poly -> !ring.int
      %11 = limb.read %7 : !poly -> !ring.int
      %12 = limb.mul %10, %11 : !ring.int
      %13 = limb.add %9, %12 : !ring.int
      limb.yield %13 : !ring.int
    }
    %14 = limb.row %x, 1 : !coeff -> !poly1
    %15 = limb.row %u, 1 : !ntt -> !poly1
    %16 = limb.launch {offsets = array<i64: 64>} : !poly1 {
      %17 = limb.read %14 : !poly1 -> !ring.int
      %18 = limb.ntt %17 : !ring.int
      %19 = limb.read %15 : !poly1 -> !ring.int
      %20 = limb.mul %18, %19 : !ring.int
      limb.yield %20 : !ring.int
    }
    %21 = limb.launch {offsets = array<i64: 128>} : !poly1 {
      %22 = limb.read %16 : !poly1 -> !ring.int
      %23 = limb.intt %22 : !ring.int
      limb.yield %23 : !ring.int
    }
    %24 = limb.launch : !poly {
      %25 = limb.read %2 : !poly -> !ring.int
      %26 = limb.scale %25, 10 : !ring.int
      %27 = limb.intt %26 : !ring.int
      %28 = limb.lift_balanced %21 : !poly1 -> !ring.int
      %29 = limb.scale %28, 7 : !ring.int
      %30 = limb.add %27, %29 : !ring.int
      limb.yield %30 : !ring.int
    }
    %31 = limb.monomial 3 : !poly1
    %32 = limb.launch : !poly1 {
      %33 = limb.permute %16, 3 : !poly1 -> !ring.int
      %34 = limb.read %15 : !poly1 -> !ring.int
      %35 = limb.read %31 : !poly1 -> !ring.int
      %36 = limb.mul %34, %35 : !ring.int
      %37 = limb.add %33, %36 : !ring.int
      limb.yield %37 : !ring.int
    }
    %38 = limb.assemble %8, %32 : !poly, !poly1 -> !ntt
    %39 = limb.assemble %24 : !poly -> !coeff1
    func.return %38, %39 : !ntt, !coeff1
  }
}
