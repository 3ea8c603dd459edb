// RUN: ren-opt %s --ckks-simplify --split-input-file --verify-diagnostics
func.func @f(%x: !ckks.ct<4, level 1>, %y: !ckks.ct<4, level 0>) {
  // expected-error @below {{needs operands of one level and one scale}}
  %r = ckks.add %x, %y : !ckks.ct<4, level 1>, !ckks.ct<4, level 0> -> !ckks.ct<4, level 0>
  func.return
}

// -----

func.func @f(%x: !ckks.ct<4, level 1>, %y: !ckks.ct<4, level 1, squared>) {
  // expected-error @below {{needs operands of one level and one scale}}
  %r = ckks.add %x, %y : !ckks.ct<4, level 1>, !ckks.ct<4, level 1, squared> -> !ckks.ct<4, level 1>
  func.return
}

// -----

func.func @f(%x: !ckks.ct<4>, %y: !ckks.ct<3>) {
  // expected-error @below {{could not be broadcast together with shapes (4,) (3,)}}
  %r = ckks.mul %x, %y : !ckks.ct<4>, !ckks.ct<3> -> !ckks.ct<4>
  func.return
}

// -----

func.func @f(%x: !ckks.ct<1>, %y: !ckks.ct<3>) {
  // expected-error @below {{would put one value in the padding of 3}}
  %r = ckks.add %x, %y : !ckks.ct<1>, !ckks.ct<3> -> !ckks.ct<3>
  func.return
}

// -----

func.func @f(%x: !ckks.ct<4>) {
  // expected-error @below {{gives !ckks.ct<1>, not !ckks.ct<4>}}
  %r = ckks.sum %x : !ckks.ct<4>
  func.return
}

// -----

func.func @f(%x: !ckks.ct<4, level 0>) {
  // expected-error @below {{has no level left to spend}}
  %r = ckks.mul %x, %x : !ckks.ct<4, level 0>
  func.return
}

// -----

func.func @f(%x: !ckks.ct<4, level 1>) {
  // expected-error @below {{needs a level from 1 to its operand's, 1, not 2}}
  %r = ckks.adjust %x : !ckks.ct<4, level 1> -> !ckks.ct<4, level 2, squared>
  func.return
}

// -----

func.func @f(%x: !ckks.ct<4, level 1>) {
  // expected-error @below {{needs a product}}
  %r = ckks.rescale %x : !ckks.ct<4, level 1> -> !ckks.ct<4, level 0>
  func.return
}

// -----

func.func @f(%x: !ckks.ct<4, level 1, squared, parts 3>) {
  // expected-error @below {{needs its operand relinearized first}}
  %r = ckks.rotate %x, 1 : !ckks.ct<4, level 1, squared, parts 3>
  func.return
}

// -----

func.func @f(%x: !ckks.ct<4, level 1, squared>) {
  // expected-error @below {{needs its operand rescaled first}}
  %r = ckks.mul_plain %x {value = 0.5} : !ckks.ct<4, level 1, squared>
  func.return
}

// -----

func.func @f(%x: !ckks.ct<4, level 1>) {
  // expected-error @below {{needs an operand of three parts}}
  %r = ckks.relinearize %x : !ckks.ct<4, level 1>
  func.return
}

// -----

func.func @f(%x: !ckks.ct<4>) {
  // expected-error @below {{needs an operand with a level}}
  %r = ckks.rescale %x : !ckks.ct<4>
  func.return
}

// -----

func.func @f(%x: !ckks.ct<3, level 1>) {
  // expected-error @below {{must be lowered before its operand has a level}}
  %r = ckks.rotate %x, 1 : !ckks.ct<3, level 1>
  func.return
}

// -----

func.func @f(%x: !ckks.ct<4>) {
  // expected-error @below {{needs a matrix of 4 columns}}
  %r = ckks.matvec %x {value = dense<1.0> : tensor<4x3xf64>} : !ckks.ct<4>
  func.return
}

// -----

func.func @f(%x: !ckks.ct<4>) {
  // expected-error @below {{needs the coefficients of a degree}}
  %r = ckks.chebyshev %x {value = 1.0} : !ckks.ct<4>
  func.return
}

// -----

func.func @f(%x: !ckks.ct<4>) {
  // expected-error @below {{needs distinct offsets from 0 to 3}}
  %r = ckks.diagonals %x {baby = 1, offsets = array<i64: 4>, rows = dense<1.0> : tensor<1x4xf64>} : !ckks.ct<4>
  func.return
}

// -----

func.func @f(%x: !ckks.ct<4>) {
  // expected-error @below {{holds NaN or infinity}}
  %r = ckks.add_plain %x {value = 0x7FF0000000000000 : f64} : !ckks.ct<4>
  func.return
}

// -----

func.func @f(%x: !ckks.ct<4>) {
  // expected-error @below {{needs a number, or a tensor of}}
  %r = ckks.add_plain %x {value = "1"} : !ckks.ct<4>
  func.return
}

// -----

func.func @f(%x: !ckks.ct<4>) {
  // expected-error @below {{which the text does not hold}}
  %r = ckks.add_plain %x {value = dense_resource<lost> : tensor<4xf64>} : !ckks.ct<4>
  func.return
}

// -----

// expected-error @below {{did you mean 'ckks.precision'?}}
func.func @f(%x: !ckks.ct<4>) -> !ckks.ct<4> attributes {ckks.precison = 12} {
  func.return %x : !ckks.ct<4>
}

// -----

// expected-error @below {{'ckks.range': needs [low, high]}}
func.func @f(%x: !ckks.ct<4> {ckks.range = [1, 0]}) -> !ckks.ct<4> {
  func.return %x : !ckks.ct<4>
}

// -----

// expected-error @below {{security is 128, 192 or 256}}
func.func @f(%x: !ckks.ct<4>) -> !ckks.ct<4> attributes {ckks.security = 80} {
  func.return %x : !ckks.ct<4>
}

// -----

// expected-error @below {{'ckks.noise' needs 'ckks.params'}}
func.func @f(%x: !ckks.ct<4>) -> !ckks.ct<4> attributes {ckks.noise = [0.1]} {
  func.return %x : !ckks.ct<4>
}

// -----

// expected-error @below {{the length must be from 1 to 65536}}
func.func private @f(!ckks.ct<0>)

// -----

// expected-error @below {{128-bit security allows 0 at n = 8}}
#p = #ckks.params<n = 8, moduli = [1073741441], special = [1073741329], depth = 0, digit = 1, scale_bits = 20, value_bits = 4, security = 128>

// -----

func.func @f(%x: !ckks.ct<4>) -> !ckks.ct<4> {
  // expected-error @below {{cannot hold 'func.call'; run --inline first}}
  %y = func.call @f(%x) : (!ckks.ct<4>) -> !ckks.ct<4>
  func.return %y : !ckks.ct<4>
}

// -----

func.func @f(%x: !ckks.ct<4>) -> !ckks.ct<4> {
  // expected-error @below {{needs a finite bound above 0, not -1.0}}
  %y = ckks.bootstrap %x {bound = -1.0} : !ckks.ct<4>
  func.return %y : !ckks.ct<4>
}

// -----

func.func @f(%x: !ckks.ct<4, level 1>) -> !ckks.ct<4, level 1> {
  // expected-error @below {{needs an operand at level 0}}
  %y = ckks.bootstrap %x : !ckks.ct<4, level 1>
  func.return %y : !ckks.ct<4, level 1>
}

// -----

func.func @f(%x: !ckks.ct<4, level 0>) -> !ckks.ct<4, level 0> {
  // expected-error @below {{needs a result with a level of 1 or more}}
  %y = ckks.bootstrap %x : !ckks.ct<4, level 0>
  func.return %y : !ckks.ct<4, level 0>
}
