// RUN: ren-opt %s --ckks-manage-levels --ckks-select-params --split-input-file --verify-diagnostics | filecheck %s
!v = !ckks.ct<2>

// Squares up to 9 need 4 bits, and get 3 more. The samples do not stay in the text.
// CHECK:       #params = #ckks.params<n = 8192, {{.+}}, depth = 1, {{.+}}, value_bits = 7, security = 128>
// CHECK:       func.func @square(%x: !ckks.ct<2, level 1>) -> !ckks.ct<2, level 0>
// CHECK-SAME:    {ckks.precision = 25 : i64, ckks.params = #params, ckks.noise = [{{.+}}]}
// CHECK-NOT:   samples
func.func @square(%x: !v {ckks.samples = dense<[[3.0, -1.0]]> : tensor<1x2xf64>}) -> !v
    attributes {ckks.precision = 25} {
  %y = ckks.mul %x, %x : !v
  func.return %y : !v
}

// -----

// expected-error @below {{@exact cannot have 52 bits of precision: the largest scale gives}}
func.func @exact(%x: !ckks.ct<2> {ckks.range = [-1, 1]}) -> !ckks.ct<2> attributes {ckks.precision = 52} {
  func.return %x : !ckks.ct<2>
}

// -----

// expected-error @below {{the sizes of the arguments of @unknown are unknown}}
func.func @unknown(%x: !ckks.ct<2>) -> !ckks.ct<2> {
  func.return %x : !ckks.ct<2>
}
