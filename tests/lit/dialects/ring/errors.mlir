// RUN: ren-opt %s --split-input-file --verify-diagnostics
// expected-error @+2 {{modulus 19 has no NTT of size 8: it needs q mod 16 = 1, but 19 mod 16 = 3}}
// expected-note @below {{the nearest primes that work are 17 and 97}}
!bad = !ring.poly<8, [19], coeff>

// -----
// expected-error @below {{modulus 33 is not prime}}
func.func private @f(!ring.poly<8, [33]>)

// -----
// expected-error @below {{the degree must be a power of two from 2 to 131072, not 6}}
func.func private @f(!ring.poly<6, [13]>)

// -----
// expected-error @below {{modulus 17 is repeated}}
func.func private @f(!ring.poly<8, [17, 17]>)

// -----
// expected-error @below {{a ring has from 1 to 200 moduli, not 0}}
func.func private @f(!ring.poly<8, []>)

// -----
// expected-error @below {{32-bit words hold moduli below 2^31}}
func.func private @f(!ring.poly<8, [4294967377], i32>)

// -----
// expected-error @below {{not 'coef'; did you mean 'coeff'?}}
func.func private @f(!ring.poly<8, [17], coef>)

// -----
// expected-error @below {{expected '>', not 'ntt'}}
func.func private @f(!ring.poly<8, [17], i32, ntt>)

// -----
!c = !ring.poly<8, [17, 97], coeff>
!e = !ring.poly<8, [17, 97], ntt>
func.func @f(%x: !c, %u: !e) {
  // expected-error @below {{expected '->' and the result type}}
  %r = ring.add %x, %u : !c, !e
  func.return
}

// -----
!c = !ring.poly<8, [17, 97], coeff>
func.func @f(%x: !c) {
  // expected-error @below {{expected exponent after ','}}
  %r = ring.rotate %x, : !c
  func.return
}

// -----
!c = !ring.poly<8, [17, 97], coeff>
func.func @f(%x: !c) {
  // expected-error @below {{exponent}}
  %r = ring.rotate %x : !c
  func.return
}

// -----
func.func @f(%i: i32) {
  // expected-error @below {{'ring.neg' op works on polys, not on i32}}
  %r = ring.neg %i : i32
  func.return
}

// -----
!c = !ring.poly<8, [17, 97], coeff>
!hi = !ring.poly<8, [97], coeff>
func.func @f(%x: !c, %h: !hi) {
  // expected-error @below {{needs one ring, but has degree 8 over [17, 97] in 64-bit words and degree 8 over [97]}}
  %r = ring.add %x, %h : !c, !hi -> !c
  func.return
}

// -----
!c = !ring.poly<8, [17, 97], coeff>
!e = !ring.poly<8, [17, 97], ntt>
func.func @f(%x: !c, %u: !e) {
  // expected-error @below {{gives the domain of its operands, which are not all in 'coeff'}}
  %r = ring.add %x, %u : !c, !e -> !c
  func.return
}

// -----
!c = !ring.poly<8, [17, 97], coeff>
func.func @f(%x: !c) {
  // expected-error @below {{'ring.ntt' op gives a poly in the 'ntt' domain}}
  %r = ring.ntt %x : !c
  func.return
}

// -----
func.func @f() {
  // expected-error @below {{gives a poly or an integer, not i32}}
  %r = ring.constant 1 : i32
  func.return
}

// -----
!c = !ring.poly<8, [17, 97], coeff>
func.func @f(%x: !c) {
  // expected-error @below {{needs an odd exponent, not 4}}
  %r = ring.automorphism %x, 4 : !c
  func.return
}

// -----
!c = !ring.poly<8, [17, 97], coeff>
!short = !ring.poly<4, [17, 97], coeff>
func.func @f(%x: !c) {
  // expected-error @below {{cannot change the degree or the word width}}
  %r = ring.to_ring %x : !c -> !short
  func.return
}

// -----
!c = !ring.poly<8, [17, 97], coeff>
!big = !ring.poly<8, [17, 97, 113], coeff>
func.func @f(%x: !c) {
  // expected-error @below {{not 'balance'; did you mean 'balanced'?}}
  %r = ring.to_ring %x, balance : !c -> !big
  func.return
}

// -----
!e = !ring.poly<8, [17, 97], ntt>
!hi = !ring.poly<8, [97], coeff>
func.func @f(%h: !hi) {
  // expected-error @below {{'ring.to_ring' op gives a poly in the 'coeff' domain}}
  %r = ring.to_ring %h : !hi -> !e
  func.return
}

// -----
!c = !ring.poly<8, [17, 97], coeff>
!big = !ring.poly<8, [17, 97, 113], coeff>
func.func @f(%x: !c) {
  // expected-error @below {{must drop a modulus}}
  %r = ring.rescale %x : !c -> !big
  func.return
}

// -----
!c = !ring.poly<8, [17, 97], coeff>
!hi = !ring.poly<8, [97], coeff>
func.func @f(%h: !hi) {
  // expected-error @below {{needs each modulus of the result in exactly one operand}}
  %r = ring.join %h, %h : !hi -> !c
  func.return
}

// -----
!c = !ring.poly<8, [17, 97], coeff>
func.func @f() {
  // expected-error @below {{'ring.table' op gives a poly in the 'ntt' domain}}
  %r = ring.table 1 : !c
  func.return
}

// -----
!c = !ring.poly<8, [17, 97], coeff>
!p = !ring.poly<8, [17, 97]>
func.func @f(%x: !c) {
  // expected-error @below {{needs a domain in its result type}}
  %r = ring.as_ring %x : !c -> !p
  func.return
}

// -----
!c = !ring.poly<8, [17, 97], coeff>
!swapped = !ring.poly<8, [97, 17], coeff>
func.func @f(%x: !c) {
  // expected-error @below {{cannot change a poly's ring}}
  %r = ring.as_ring %x : !c -> !swapped
  func.return
}

// -----
!hi = !ring.poly<8, [97], coeff>
func.func @f(%w: !ring.buffer<16>) {
  // expected-error @below {{their words differ}}
  %r = ring.as_ring %w : !ring.buffer<16> -> !hi
  func.return
}

// -----
!c = !ring.poly<8, [17, 97], coeff>
func.func @f(%x: !c) {
  // expected-error @below {{cannot view}}
  %r = ring.buffer_view %x, 0 : !c -> !ring.buffer<8, i32>
  func.return
}

// -----
!c = !ring.poly<8, [17, 97], coeff>
func.func @f(%x: !c) {
  // expected-error @below {{looks at elements 9 to 17 of only 16}}
  %r = ring.buffer_view %x, 9 : !c -> !ring.buffer<8>
  func.return
}

// -----
!c = !ring.poly<8, [17, 97], coeff>
!hi = !ring.poly<8, [97], coeff>
func.func @f(%x: !c, %h: !hi) {
  // expected-error @below {{cannot store}}
  %r = ring.store %x, %h : !c, !hi -> !ring.token
  func.return
}

// -----
!c = !ring.poly<8, [17, 97], coeff>
!e = !ring.poly<8, [17, 97], ntt>
func.func @f(%x: !c) {
  // expected-error @below {{gives the type of its first operand}}
  %r = ring.after %x : !c -> !e
  func.return
}

// -----
func.func @f(%i: !ring.int) {
  // expected-error @below {{indexes a poly or a buffer, not !ring.int}}
  %r = ring.index %i, %i : !ring.int -> !ring.ref
  func.return
}

// -----
func.func @f(%i: !ring.int) {
  // expected-error @below {{reverses from 1 to 64 bits, not 0}}
  %r = ring.bitreverse %i, 0 : !ring.int
  func.return
}

// -----
func.func @f() {
  // expected-error @below {{ring.kernel}}
  %r = ring.slot 0 : !ring.buffer<16>
  func.return
}

// -----
!c = !ring.poly<8, [17, 97], coeff>
func.func @f(%t: !c, %x: !c) {
  // expected-error @below {{needs a body that ends in ring.sink}}
  %k = ring.kernel %t, %x : !c -> !ring.token {
    ^body(%done: !ring.token):
    ring.sink %done : !ring.token
  }
  func.return
}

// -----
!c = !ring.poly<8, [17, 97], coeff>
!e = !ring.poly<8, [17, 97], ntt>
func.func @f(%t: !c, %x: !c) {
  %k = ring.kernel %t, %x : !c -> !ring.token {
    %s = ring.slot 0 : !ring.buffer<16>
    %out = ring.as_ring %s : !ring.buffer<16> -> !c
    %r = ring.slot 1 : !ring.buffer<16>
    %in = ring.as_ring %r : !ring.buffer<16> -> !c
    // expected-error @below {{cannot stand inside a kernel}}
    %table = ring.table 1 : !e
    %done = ring.store %out, %in : !c -> !ring.token
    ring.sink %done : !ring.token
  }
  func.return
}

// -----
!c = !ring.poly<8, [17, 97], coeff>
!e = !ring.poly<8, [17, 97], ntt>
func.func @f(%t: !c, %x: !c) {
  %k = ring.kernel %t, %x : !c -> !ring.token {
    %s = ring.slot 0 : !ring.buffer<16>
    %out = ring.as_ring %s : !ring.buffer<16> -> !c
    %r = ring.slot 1 : !ring.buffer<16>
    // expected-error @below {{must label a slot with the type of its operand}}
    %in = ring.as_ring %r : !ring.buffer<16> -> !e
    %done = ring.store %out, %in : !c, !e -> !ring.token
    ring.sink %done : !ring.token
  }
  func.return
}

// -----
!c = !ring.poly<8, [17, 97], coeff>
func.func @f(%t: !c, %x: !c) {
  %k = ring.kernel %t, %x : !c -> !ring.token {
    %r = ring.slot 1 : !ring.buffer<16>
    %in = ring.as_ring %r : !ring.buffer<16> -> !c
    // expected-error @below {{in a kernel can write only slot 0}}
    %done = ring.store %in, %in : !c -> !ring.token
    ring.sink %done : !ring.token
  }
  func.return
}

// -----
!c = !ring.poly<8, [17, 97], coeff>
func.func @f(%t: !c, %x: !c) {
  // expected-error @below {{holds one store, not 2}}
  %k = ring.kernel %t, %x : !c -> !ring.token {
    %s = ring.slot 0 : !ring.buffer<16>
    %out = ring.as_ring %s : !ring.buffer<16> -> !c
    %r = ring.slot 1 : !ring.buffer<16>
    %in = ring.as_ring %r : !ring.buffer<16> -> !c
    %done = ring.store %out, %in : !c -> !ring.token
    %again = ring.store %out, %in : !c -> !ring.token
    ring.sink %done : !ring.token
  }
  func.return
}

// -----
!c = !ring.poly<8, [17, 97], coeff>
func.func @f(%t: !c, %x: !c) {
  %k = ring.kernel %t, %x : !c -> !ring.token {
    %s = ring.slot 0 : !ring.buffer<16>
    %out = ring.as_ring %s : !ring.buffer<16> -> !c
    %r = ring.slot 1 : !ring.buffer<16>
    %in = ring.as_ring %r : !ring.buffer<16> -> !c
    // expected-error @below {{names operand 2, which its kernel lacks}}
    %far = ring.slot 2 : !ring.buffer<16>
    %done = ring.store %out, %in : !c -> !ring.token
    ring.sink %done : !ring.token
  }
  func.return
}

// -----
!c = !ring.poly<8, [17, 97], coeff>
func.func @f(%t: !c, %x: !c) {
  %k = ring.kernel %t, %x : !c -> !ring.token {
    %s = ring.slot 0 : !ring.buffer<16>
    %out = ring.as_ring %s : !ring.buffer<16> -> !c
    %r = ring.slot 1 : !ring.buffer<16>
    %in = ring.as_ring %r : !ring.buffer<16> -> !c
    // expected-error @below {{must have the words of its operand}}
    %long = ring.slot 1 : !ring.buffer<32>
    %done = ring.store %out, %in : !c -> !ring.token
    ring.sink %done : !ring.token
  }
  func.return
}

// -----
func.func @f(%x: !ring.poly<8, [17], ntt>) {
  // expected-error @below {{needs a run plus a place in it, from 1 to 15, not 16}}
  %y = ring.spread %x, 16 : !ring.poly<8, [17], ntt>
  func.return
}
