// RUN: ren-opt %s --split-input-file --verify-diagnostics --order-limbs
// What no single op can check is checked when a plan is read.
!c = !ring.poly<8, [17, 97], coeff>
!one = !ring.poly<8, [17], ntt>
!a = !ring.poly<8, [17]>
func.func @f(%x: !c) -> !one {
  %l = limb.row %x, 0 : !c -> !a
  // expected-error @below {{runs once, but reads a limb that changes}}
  %t = limb.launch {once} : !a {
    %v = limb.read %l : !a -> !ring.int
    limb.yield %v : !ring.int
  }
  %s = limb.launch : !a {
    %v = limb.read %t : !a -> !ring.int
    limb.yield %v : !ring.int
  }
  %r = limb.assemble %s : !a -> !one
  func.return %r : !one
}

// -----
!c = !ring.poly<8, [17, 97], coeff>
!one = !ring.poly<8, [17], ntt>
!a = !ring.poly<8, [17]>
func.func @f(%x: !c {ring.constant}) -> !one {
  %l = limb.row %x, 0 : !c -> !a
  // expected-error @below {{runs once, so it cannot write a result}}
  %s = limb.launch {once} : !a {
    %v = limb.read %l : !a -> !ring.int
    limb.yield %v : !ring.int
  }
  %r = limb.assemble %s : !a -> !one
  func.return %r : !one
}

// -----
!c = !ring.poly<8, [17, 97], coeff>
!one = !ring.poly<8, [17], ntt>
!a = !ring.poly<8, [17]>
func.func @f(%x: !c) -> !one {
  %l = limb.row %x, 0 : !c -> !a
  // expected-error @below {{must have an offset for each temporary that it writes, and no other}}
  %s = limb.launch {offsets = array<i64: 0>} : !a {
    %v = limb.read %l : !a -> !ring.int
    limb.yield %v : !ring.int
  }
  %r = limb.assemble %s : !a -> !one
  func.return %r : !one
}

// -----
!c = !ring.poly<8, [17, 97], coeff>
!one = !ring.poly<8, [17], ntt>
!a = !ring.poly<8, [17]>
func.func @f(%x: !c) -> !one {
  %l = limb.row %x, 0 : !c -> !a
  // expected-error @below {{has offset -64}}
  %t = limb.launch {offsets = array<i64: -64>} : !a {
    %v = limb.read %l : !a -> !ring.int
    limb.yield %v : !ring.int
  }
  %s = limb.launch : !a {
    %v = limb.read %t : !a -> !ring.int
    limb.yield %v : !ring.int
  }
  %r = limb.assemble %s : !a -> !one
  func.return %r : !one
}

// -----
!c = !ring.poly<8, [17, 97], coeff>
!one = !ring.poly<8, [17], ntt>
!a = !ring.poly<8, [17]>
func.func @f(%x: !c) -> !one {
  %l = limb.row %x, 0 : !c -> !a
  // expected-error @below {{has offset 4294967296; it must be a multiple of 64 below 4160}}
  %t = limb.launch {offsets = array<i64: 4294967296>} : !a {
    %v = limb.read %l : !a -> !ring.int
    limb.yield %v : !ring.int
  }
  %s = limb.launch : !a {
    %v = limb.read %t : !a -> !ring.int
    limb.yield %v : !ring.int
  }
  %r = limb.assemble %s : !a -> !one
  func.return %r : !one
}

// -----
!c = !ring.poly<8, [17, 97], coeff>
!one = !ring.poly<8, [17], ntt>
!a = !ring.poly<8, [17]>
func.func @f(%x: !c) -> !one {
  %l = limb.row %x, 0 : !c -> !a
  %t = limb.launch {offsets = array<i64: 0>} : !a {
    %v = limb.read %l : !a -> !ring.int
    limb.yield %v : !ring.int
  }
  // expected-error @below {{over a limb that is still needed}}
  %u = limb.launch {offsets = array<i64: 0>} : !a {
    %v = limb.substitute %t, 3 : !a -> !ring.int
    %w = limb.ntt %v : !ring.int
    limb.yield %w : !ring.int
  }
  %s = limb.launch : !a {
    %v = limb.read %u : !a -> !ring.int
    limb.yield %v : !ring.int
  }
  %r = limb.assemble %s : !a -> !one
  func.return %r : !one
}

// -----
!c = !ring.poly<8, [17, 97], coeff>
!one = !ring.poly<8, [17], ntt>
!a = !ring.poly<8, [17]>
func.func @f(%x: !c) -> !one {
  %l = limb.row %x, 0 : !c -> !a
  %t = limb.launch {offsets = array<i64: 0>} : !a {
    %v = limb.read %l : !a -> !ring.int
    limb.yield %v : !ring.int
  }
  // expected-error @below {{over a limb that is still needed}}
  %u = limb.launch {offsets = array<i64: 0>} : !a {
    %v = limb.read %t : !a -> !ring.int
    %w = limb.ntt %v : !ring.int
    %z = limb.add %v, %w : !ring.int
    limb.yield %z : !ring.int
  }
  %s = limb.launch : !a {
    %v = limb.read %u : !a -> !ring.int
    limb.yield %v : !ring.int
  }
  %r = limb.assemble %s : !a -> !one
  func.return %r : !one
}

// -----
!c = !ring.poly<8, [17, 97], coeff>
!one = !ring.poly<8, [17], ntt>
!a = !ring.poly<8, [17]>
func.func @f(%x: !c) -> !one {
  %l = limb.row %x, 0 : !c -> !a
  %t = limb.launch {offsets = array<i64: 0>} : !a {
    %v = limb.read %l : !a -> !ring.int
    limb.yield %v : !ring.int
  }
  // expected-error @below {{over a limb that is still needed}}
  %u = limb.launch {offsets = array<i64: 0>} : !a {
    %v = limb.read %t : !a -> !ring.int
    %w = limb.ntt %v : !ring.int
    limb.yield %w : !ring.int
  }
  %s = limb.launch : !a {
    %v = limb.read %u : !a -> !ring.int
    %w = limb.read %t : !a -> !ring.int
    %z = limb.add %v, %w : !ring.int
    limb.yield %z : !ring.int
  }
  %r = limb.assemble %s : !a -> !one
  func.return %r : !one
}

// -----
!c = !ring.poly<8, [17, 97], coeff>
!one = !ring.poly<8, [17], ntt>
!a = !ring.poly<8, [17]>
func.func @f(%x: !c) -> !one {
  %l = limb.row %x, 0 : !c -> !a
  %t = limb.launch {offsets = array<i64: 0>} : !a {
    %v = limb.read %l : !a -> !ring.int
    limb.yield %v : !ring.int
  }
  // expected-error @below {{over a limb that is still needed}}
  %u = limb.launch {offsets = array<i64: 0>} : !a {
    %v = limb.read %t : !a -> !ring.int
    limb.yield %v : !ring.int
  }
  %s = limb.launch : !a {
    %v = limb.read %u : !a -> !ring.int
    limb.yield %v : !ring.int
  }
  %r = limb.assemble %s : !a -> !one
  func.return %r : !one
}

// -----
!c = !ring.poly<8, [17, 97], coeff>
!one = !ring.poly<8, [17], ntt>
!a = !ring.poly<8, [17]>
func.func @f(%x: !c) -> !one {
  %l = limb.row %x, 0 : !c -> !a
  // expected-error @below {{each limb of a result must be a launch's, and its own}}
  %r = limb.assemble %l : !a -> !one
  func.return %r : !one
}

// -----
!c = !ring.poly<8, [17, 97], coeff>
!one = !ring.poly<8, [17], ntt>
!a = !ring.poly<8, [17]>
func.func @f(%x: !c) -> !c {
  %l = limb.row %x, 0 : !c -> !a
  %s = limb.launch : !a {
    %v = limb.read %l : !a -> !ring.int
    limb.yield %v : !ring.int
  }
  %r = limb.assemble %s : !a -> !one
  // expected-error @below {{returns only what limb.assemble gives}}
  func.return %x : !c
}

// -----
!c = !ring.poly<8, [17, 97], coeff>
!one = !ring.poly<8, [17], ntt>
!a = !ring.poly<8, [17]>
func.func @f(%x: !c) -> !one {
  %l = limb.row %x, 0 : !c -> !a
  // expected-error @below {{this ring.neg cannot stand among launches}}
  %n = ring.neg %l : !a
  %s = limb.launch : !a {
    %v = limb.read %n : !a -> !ring.int
    limb.yield %v : !ring.int
  }
  %r = limb.assemble %s : !a -> !one
  func.return %r : !one
}

// -----
!one = !ring.poly<8, [17], ntt>
!a = !ring.poly<8, [17]>
func.func @f(%l: !a) -> !one {
  %s = limb.launch : !a {
    // expected-error @below {{a launch reads only rows, monomials and other launches' limbs}}
    %v = limb.read %l : !a -> !ring.int
    limb.yield %v : !ring.int
  }
  %r = limb.assemble %s : !a -> !one
  func.return %r : !one
}
