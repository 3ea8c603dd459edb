// RUN: ren-opt %s --ckks-lower-polynomials | filecheck %s
!v = !ckks.ct<4>

// 0.5 T1 + 0.25 T3 = (0.5 T1) T2 + 0.25 T1, in two levels.
// CHECK-LABEL: func.func @odd_cubic(%x:
// CHECK-NEXT:    %[[Q:.+]] = ckks.mul_plain %x {value = 5.000000e-01 : f64}
// CHECK-NEXT:    %[[XX:.+]] = ckks.mul %x, %x
// CHECK-NEXT:    %[[TWICE:.+]] = ckks.mul_plain %[[XX]] {value = 2.000000e+00 : f64}
// CHECK-NEXT:    %[[T2:.+]] = ckks.add_plain %[[TWICE]] {value = -1.000000e+00 : f64}
// CHECK-NEXT:    %[[HIGH:.+]] = ckks.mul %[[Q]], %[[T2]]
// CHECK-NEXT:    %[[LOW:.+]] = ckks.mul_plain %x {value = 2.500000e-01 : f64}
// CHECK-NEXT:    %[[Y:.+]] = ckks.add %[[HIGH]], %[[LOW]]
// CHECK-NEXT:    func.return %[[Y]]
func.func @odd_cubic(%x: !v) -> !v {
  %y = ckks.chebyshev %x {value = dense<[0.0, 0.5, 0.0, 0.25]> : tensor<4xf64>} : !v
  func.return %y : !v
}

// CHECK-LABEL: func.func @constant(%x:
// CHECK-NEXT:    %[[ZERO:.+]] = ckks.mul_plain %x {value = 0.000000e+00 : f64}
// CHECK-NEXT:    %[[Y:.+]] = ckks.add_plain %[[ZERO]] {value = 3.000000e+00 : f64}
// CHECK-NEXT:    func.return %[[Y]]
func.func @constant(%x: !v) -> !v {
  %y = ckks.chebyshev %x {value = dense<[3.0, 0.0, 0.0]> : tensor<3xf64>} : !v
  func.return %y : !v
}
