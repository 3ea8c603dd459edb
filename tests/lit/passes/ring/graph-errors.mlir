// RUN: ren-opt %s --split-input-file --verify-diagnostics --simplify
// What no single op can check is checked when a graph is read.
!c = !ring.poly<8, [17, 97], coeff>
func.func @f(%x: !c) -> !c {
  // expected-error @below {{only a whole ring.buffer, labelled with its ring, can be written}}
  %done = ring.store %x, %x : !c -> !ring.token
  %r = ring.after %x, %done : !c, !ring.token -> !c
  func.return %r : !c
}

// -----
!c = !ring.poly<8, [17, 97], coeff>
func.func @f(%x: !c, %y: !c) -> !c {
  %w = ring.buffer : !ring.buffer<16>
  %t = ring.as_ring %w : !ring.buffer<16> -> !c
  %done = ring.store %t, %x : !c -> !ring.token
  // expected-error @below {{this buffer is written twice}}
  %again = ring.store %t, %y : !c -> !ring.token
  %r = ring.after %t, %done, %again : !c, !ring.token, !ring.token -> !c
  func.return %r : !c
}

// -----
!c = !ring.poly<8, [17, 97], coeff>
func.func @f(%x: !c) -> !c {
  %w = ring.buffer : !ring.buffer<16>
  %t = ring.as_ring %w : !ring.buffer<16> -> !c
  %done = ring.store %t, %x : !c -> !ring.token
  // expected-error @below {{this reads a buffer without a ring.after}}
  %r = ring.neg %t : !c
  func.return %r : !c
}

// -----
!c = !ring.poly<8, [17, 97], coeff>
!hi = !ring.poly<8, [97], coeff>
func.func @f(%x: !c) -> !hi {
  %n = ring.neg %x : !c
  // expected-error @below {{this op needs storage}}
  %w = ring.buffer_view %n, 0 : !c -> !ring.buffer<8>
  %r = ring.as_ring %w : !ring.buffer<8> -> !hi
  func.return %r : !hi
}

// -----
!c = !ring.poly<8, [17, 97], coeff>
!e = !ring.poly<8, [17, 97], ntt>
func.func @f(%x: !c) -> !e {
  %n = ring.neg %x : !c
  // expected-error @below {{labels storage, not a computed poly}}
  %r = ring.as_ring %n : !c -> !e
  func.return %r : !e
}

// -----
!c = !ring.poly<8, [17, 97], coeff>
func.func @f() -> !c {
  %i = "test.op"() : () -> !ring.int
  // expected-error @below {{only polys can pass from other ops to ring.as_ring}}
  %r = ring.as_ring %i : !ring.int -> !c
  func.return %r : !c
}

// -----
func.func @f() -> !ring.int {
  %i = ring.gidx : !ring.int
  // expected-error @below {{only polys can leave a ring graph}}
  func.return %i : !ring.int
}

// -----
!c = !ring.poly<8, [17, 97], coeff>
!p = !ring.poly<8, [17, 97]>
func.func @f(%x: !c, %flag: i1) {
  %n = ring.neg %x : !c -> !p
  // expected-error @below {{a poly that arith.select takes needs a domain}}
  %r = arith.select %flag, %n, %n : !p
  func.return
}

// -----
!c = !ring.poly<8, [17, 97], coeff>
// expected-error @below {{ring ops belong in a function}}
%one = ring.constant 1 : !c
%two = ring.constant 2 : !c

// -----
!c = !ring.poly<8, [17, 97], coeff>
func.func @f(%x: !c) -> !c {
  // expected-error @below {{cannot compile @f: it is recursive}}
  %r = func.call @f(%x) : (!c) -> !c
  func.return %r : !c
}

// -----
!p = !ring.poly<8, [17, 97]>
// expected-error @below {{a function of several blocks needs domains in its signature}}
func.func @f(%x: !p) -> !p {
  cf.br ^next
^next:
  func.return %x : !p
}
