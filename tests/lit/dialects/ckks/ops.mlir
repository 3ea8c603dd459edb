// RUN: %roundtrip | filecheck %s
!x = !ckks.ct<3>
!z = !ckks.ct<3, complex>

// CHECK-LABEL: func.func @clear_data
// CHECK-SAME:    {ckks.range = [-1.000000e+00 : f64, 1.000000e+00 : f64]}
// CHECK-NEXT:    ckks.mul_plain %{{.+}} : tensor<complex<f64>>} : !ckks.ct<3> -> !ckks.ct<3, complex>
// CHECK-NEXT:    ckks.add_plain %{{.+}} {value = dense_resource<bias> : tensor<3xf32>}
// CHECK-NEXT:    ckks.conjugate
// CHECK-NEXT:    ckks.rotate %{{.+}}, -1 : !ckks.ct<3, complex>
func.func @clear_data(%x: !x {ckks.range = [-1.0, 1.0]}) -> !z {
  %a = ckks.mul_plain %x {value = dense<(0.0, 1.0)> : tensor<complex<f64>>} : !x -> !z
  %b = ckks.add_plain %a {value = dense_resource<bias> : tensor<3xf32>} : !z
  %c = ckks.conjugate %b : !z
  %d = ckks.rotate %c, -1 : !z
  func.return %d : !z
}

// CHECK-LABEL: func.func @levels
// CHECK-NEXT:    ckks.mul %{{.+}} : !ckks.ct<3, level 1> -> !ckks.ct<3, level 1, squared, parts 3>
func.func @levels(%x: !ckks.ct<3, level 1>) -> !ckks.ct<3, level 0> {
  %a = ckks.mul %x, %x : !ckks.ct<3, level 1> -> !ckks.ct<3, level 1, squared, parts 3>
  %b = ckks.relinearize %a : !ckks.ct<3, level 1, squared, parts 3> -> !ckks.ct<3, level 1, squared>
  %c = ckks.rescale %b : !ckks.ct<3, level 1, squared> -> !ckks.ct<3, level 0>
  func.return %c : !ckks.ct<3, level 0>
}

// CHECK-LABEL: func.func @bootstraps
// CHECK-NEXT:    ckks.bootstrap %{{.+}} {bound = 4.000000e+00 : f64} : !ckks.ct<3, level 0> -> !ckks.ct<3, level 5>
func.func @bootstraps(%x: !ckks.ct<3, level 0>) -> !ckks.ct<3, level 5> {
  %y = ckks.bootstrap %x {bound = 4.0} : !ckks.ct<3, level 0> -> !ckks.ct<3, level 5>
  func.return %y : !ckks.ct<3, level 5>
}

// CHECK: bias: "0x040000000000803F0000004000004040"
{-# dialect_resources: {builtin: {bias: "0x040000000000803F0000004000004040"}} #-}
