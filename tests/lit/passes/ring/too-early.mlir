// RUN: ren-opt %s --split-input-file --verify-diagnostics --kernelize
// The message names the earliest step whose work is not done.
!e = !ring.poly<8, [17, 97], ntt>
func.func @f(%u: !e) -> !e {
  // expected-error @below {{'kernelize' needs 'lower-ops' to run first: this rotation is not lowered}}
  %r = ring.rotate %u, 1 : !e
  func.return %r : !e
}

// -----
!c = !ring.poly<8, [17, 97], coeff>
!p = !ring.poly<8, [17, 97]>
func.func @f(%x: !c) -> !p {
  // expected-error @below {{'kernelize' needs 'inject-domains' to run first: an operand here is not in the domain it needs}}
  %r = ring.mul %x, %x : !c -> !p
  func.return %r : !p
}

// -----
!c = !ring.poly<8, [17, 97], coeff>
!e = !ring.poly<8, [17, 97], ntt>
func.func @f(%x: !c) -> !e {
  %n = ring.neg %x : !c
  // expected-error @below {{'kernelize' needs 'bufferize' to run first: a value here needs a buffer}}
  %r = ring.ntt %n : !c -> !e
  func.return %r : !e
}

// -----
!c = !ring.poly<8, [17, 97], coeff>
func.func @f(%x: !c) -> !c {
  %n = ring.neg %x : !c
  // expected-error @below {{'kernelize' needs 'lower-stores' to run first: this marker has not become a store}}
  %r = ring.bufferize %n : !c
  func.return %r : !c
}

// -----
!c = !ring.poly<8, [17, 97], coeff>
func.func @f(%x: !c) -> !c {
  %w = ring.buffer : !ring.buffer<16>
  %t = ring.as_ring %w : !ring.buffer<16> -> !c
  %n = ring.neg %x : !c
  // expected-error @below {{'kernelize' needs 'lower-ring' to run first: the value stored here is not reduced}}
  %done = ring.store %t, %n : !c -> !ring.token
  %r = ring.after %t, %done : !c, !ring.token -> !c
  func.return %r : !c
}

// -----
!c = !ring.poly<8, [17, 97], coeff>
func.func @f() -> !c {
  %w = ring.buffer : !ring.buffer<16>
  %t = ring.as_ring %w : !ring.buffer<16> -> !c
  %x = ring.constant 1 : !c
  // expected-error @below {{'kernelize' needs 'lower-constants' to run first: a constant here is not spelt out}}
  %done = ring.store %t, %x : !c -> !ring.token
  %r = ring.after %t, %done : !c, !ring.token -> !c
  func.return %r : !c
}

// -----
!c = !ring.poly<8, [17, 97], coeff>
!hi = !ring.poly<8, [97], coeff>
func.func @f(%x: !c) -> !hi {
  // expected-error @below {{'kernelize' needs 'buffer-views' to run first: this view of storage is not a window}}
  %r = ring.to_ring %x : !c -> !hi
  func.return %r : !hi
}

// -----
!c = !ring.poly<8, [17, 97], coeff>
func.func @f(%x: !c) -> !c {
  %w = ring.buffer : !ring.buffer<16>
  %t = ring.as_ring %w : !ring.buffer<16> -> !c
  // expected-error @below {{'kernelize' needs 'indexify' to run first: this store is not indexed}}
  %done = ring.store %t, %x : !c -> !ring.token
  %r = ring.after %t, %done : !c, !ring.token -> !c
  func.return %r : !c
}
