// RUN: ren-opt %s --split-input-file --verify-diagnostics
!p = !ring.poly<8, [17, 97]>
func.func @f() {
  // expected-error @below {{needs a limb, a poly of one modulus and no domain}}
  %m = limb.monomial 1 : !p
  func.return
}

// -----
!c = !ring.poly<8, [17, 97], coeff>
!a = !ring.poly<8, [17]>
func.func @f(%x: !c) {
  // expected-error @below {{gives a type that is not limb 1 of}}
  %l = limb.row %x, 1 : !c -> !a
  func.return
}

// -----
!c = !ring.poly<8, [17, 97], coeff>
!b = !ring.poly<8, [97]>
func.func @f(%x: !c) {
  // expected-error @below {{gives a type that is not limb 2 of}}
  %l = limb.row %x, 2 : !c -> !b
  func.return
}

// -----
!c = !ring.poly<8, [17, 97], coeff>
!a = !ring.poly<8, [17]>
!b = !ring.poly<8, [97]>
func.func @f(%l: !a, %m: !b) {
  // expected-error @below {{needs its result's limbs in order, and a domain}}
  %r = limb.assemble %m, %l : !b, !a -> !c
  func.return
}

// -----
!c = !ring.poly<8, [17, 97], coeff>
!a = !ring.poly<8, [17]>
!b = !ring.poly<8, [97]>
func.func @f(%x: !c) {
  %l = limb.row %x, 0 : !c -> !a
  // expected-error @below {{gives one or more limbs, all under the same modulus}}
  %r, %s = limb.launch : !a, !b {
    %v = limb.read %l : !a -> !ring.int
    limb.yield %v, %v : !ring.int
  }
  func.return
}

// -----
!c = !ring.poly<8, [17, 97], coeff>
!a = !ring.poly<8, [17]>
func.func @f(%x: !c) {
  %l = limb.row %x, 0 : !c -> !a
  // expected-error @below {{must end in a limb.yield of one value for each result}}
  %r = limb.launch : !a {
    %v = limb.read %l : !a -> !ring.int
    limb.yield %v, %v : !ring.int
  }
  func.return
}

// -----
!c = !ring.poly<8, [17, 97], coeff>
!a = !ring.poly<8, [17]>
func.func @f(%x: !c) {
  %l = limb.row %x, 0 : !c -> !a
  // expected-error @below {{needs a body with no arguments}}
  %r = limb.launch : !a {
    ^body(%v: !ring.int):
    limb.yield %v : !ring.int
  }
  func.return
}

// -----
!c = !ring.poly<8, [17, 97], coeff>
!a = !ring.poly<8, [17]>
func.func @f(%x: !c) {
  %l = limb.row %x, 0 : !c -> !a
  // expected-error @below {{needs one i64 offset for each result}}
  %r = limb.launch {offsets = array<i64: 0, 64>} : !a {
    %v = limb.read %l : !a -> !ring.int
    limb.yield %v : !ring.int
  }
  func.return
}

// -----
!c = !ring.poly<8, [17, 97], coeff>
!a = !ring.poly<8, [17]>
func.func @f(%x: !c) {
  %l = limb.row %x, 0 : !c -> !a
  // expected-error @below {{cannot hold ring.gidx}}
  %r = limb.launch : !a {
    %v = ring.gidx : !ring.int
    limb.yield %v : !ring.int
  }
  func.return
}

// -----
!c = !ring.poly<8, [17, 97], coeff>
!a = !ring.poly<8, [17]>
func.func @f(%x: !c) {
  %l = limb.row %x, 0 : !c -> !a
  // expected-error @below {{holds at most one transform}}
  %r = limb.launch : !a {
    %v = limb.read %l : !a -> !ring.int
    %w = limb.ntt %v : !ring.int
    %z = limb.intt %w : !ring.int
    limb.yield %v : !ring.int
  }
  func.return
}

// -----
!c = !ring.poly<8, [17, 97], coeff>
!a = !ring.poly<8, [17]>
!b = !ring.poly<8, [97]>
func.func @f(%x: !c) {
  %l = limb.row %x, 0 : !c -> !a
  %r = limb.launch : !b {
    // expected-error @below {{under its launch's modulus}}
    %v = limb.read %l : !a -> !ring.int
    limb.yield %v : !ring.int
  }
  func.return
}

// -----
!c = !ring.poly<8, [17, 97], coeff>
!a = !ring.poly<8, [17]>
func.func @f(%x: !c) {
  %l = limb.row %x, 0 : !c -> !a
  %r = limb.launch : !a {
    // expected-error @below {{under another modulus}}
    %v = limb.lift %l : !a -> !ring.int
    limb.yield %v : !ring.int
  }
  func.return
}

// -----
!c = !ring.poly<8, [17, 97], coeff>
!a = !ring.poly<8, [17]>
func.func @f(%x: !c) {
  %l = limb.row %x, 0 : !c -> !a
  %r = limb.launch : !a {
    // expected-error @below {{needs an odd exponent}}
    %v = limb.permute %l, 2 : !a -> !ring.int
    limb.yield %v : !ring.int
  }
  func.return
}

// -----
func.func @f() {
  // expected-error @below {{limb.launch}}
  %v = limb.fill 1 : !ring.int
  func.return
}

// -----
!a = !ring.poly<8, [17]>
func.func @f(%x: !ring.poly<8, [17], ntt>) {
  %l = limb.row %x, 0 : !ring.poly<8, [17], ntt> -> !a
  %r = limb.launch : !a {
    // expected-error @below {{needs a run plus a place in it, from 1 to 15, not 0}}
    %v = limb.spread %l, 0 : !a -> !ring.int
    limb.yield %v : !ring.int
  }
  func.return
}
