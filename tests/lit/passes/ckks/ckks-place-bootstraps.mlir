// RUN: ren-opt %s --ckks-place-bootstraps --split-input-file --verify-diagnostics | filecheck %s
!v = !ckks.ct<2>
#two_levels = #ckks.params<n = 16, moduli = [4398046510721, 8796093021953, 8796093021889, 8796093021409, 1099511627297, 1099511626049], special = [1125899906842273, 1125899906842177, 1125899906841377], depth = 2, digit = 3, scale_bits = 40, value_bits = 10, security = none, bootstrap_slots = 2, upper = [1125899906839009, 1125899906838881, 1125899906838433, 1125899906838337, 1125899906838241, 1125899906837633, 1125899906836769, 1125899906836577, 1125899906836513, 1125899906836321, 1125899906835553], upper_special = [1125899906840897, 1125899906840833, 1125899906840609, 1125899906839937, 1125899906839489, 1125899906839073]>

// Three products do not fit two levels. One bootstrap serves both branches, and its bound is the
// power of two above twice 9. The sum needs no level, so it takes the value from before.
// CHECK-LABEL: func.func @branches
// CHECK-NEXT:    %[[SQUARE:.+]] = ckks.mul %x, %x
// CHECK-NEXT:    %[[FRESH:.+]] = ckks.bootstrap %[[SQUARE]] {bound = 3.200000e+01 : f64}
// CHECK-NOT:     ckks.bootstrap
// CHECK:         ckks.add %{{.+}}, %[[SQUARE]]
func.func @branches(%x: !v {ckks.range = [-3.0, 3.0]}) -> (!v, !v)
    attributes {ckks.precision = 6, ckks.params = #two_levels} {
  %y = ckks.mul %x, %x : !v
  %half = ckks.mul_plain %y {value = 0.5} : !v
  %a = ckks.mul %half, %y : !v
  %tenth = ckks.mul_plain %y {value = 0.1} : !v
  %b = ckks.mul %tenth, %tenth : !v
  %sum = ckks.add %b, %y : !v
  func.return %a, %sum : !v, !v
}

// -----

// One bootstrap cannot give 30 bits, so a second takes its error.
// CHECK-LABEL: func.func @precise
// CHECK-NEXT:    %[[ROUGH:.+]] = ckks.bootstrap %x {bound = 2.000000e+00 : f64}
// CHECK-NEXT:    %[[ERROR:.+]] = ckks.sub %x, %[[ROUGH]]
// CHECK-NEXT:    %[[FINE:.+]] = ckks.bootstrap %[[ERROR]] {bound = {{.+}}e-0{{[5-7]}} : f64}
// CHECK-NEXT:    ckks.add %[[ROUGH]], %[[FINE]]
func.func @precise(%x: !ckks.ct<2> {ckks.range = [-1.0, 1.0]}) -> !ckks.ct<2>
    attributes {ckks.precision = 30} {
  %y = ckks.bootstrap %x : !ckks.ct<2>
  func.return %y : !ckks.ct<2>
}

// -----

// expected-error @below {{has a bound of 2, but its values reach 3}}
func.func @low_bound(%x: !ckks.ct<2> {ckks.range = [-3.0, 3.0]}) -> !ckks.ct<2> {
  %y = ckks.bootstrap %x {bound = 2.0} : !ckks.ct<2>
  func.return %y : !ckks.ct<2>
}

// -----

// expected-error @below {{'ckks-place-bootstraps' needs 'ckks-lower-linear' to run first}}
func.func @unlowered(%x: !ckks.ct<2>) -> !ckks.ct<1> {
  %y = ckks.sum %x : !ckks.ct<2> -> !ckks.ct<1>
  func.return %y : !ckks.ct<1>
}
