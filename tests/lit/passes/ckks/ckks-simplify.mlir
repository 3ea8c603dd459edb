// RUN: ren-opt %s --ckks-simplify | filecheck %s
// RUN: ren-opt %s --simplify --ckks-simplify | filecheck %s
!v = !ckks.ct<2>
!w = !ckks.ct<5>

// A factor goes through the bias and into the matrix, which saves its level.
// CHECK-LABEL: func.func @into_matrix(%x:
// CHECK-NEXT:    %[[M:.+]] = ckks.matvec %x {value = dense<{{\[\[}}5.000000e-01, 1.000000e+00], [1.500000e+00, 2.000000e+00]]>
// CHECK-NEXT:    %[[B:.+]] = ckks.add_plain %[[M]] {value = 4.000000e+00 : f64}
// CHECK-NEXT:    func.return %[[B]]
func.func @into_matrix(%x: !v) -> !v {
  %m = ckks.matvec %x {value = dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf64>} : !v
  %b = ckks.add_plain %m {value = 8.0} : !v
  %y = ckks.mul_plain %b {value = 0.5} : !v
  func.return %y : !v
}

// This matrix has another user, so a fold would compute it twice.
// CHECK-LABEL: func.func @shared_matrix(%x:
// CHECK-NEXT:    %[[M:.+]] = ckks.matvec %x
// CHECK-NEXT:    %[[Y:.+]] = ckks.mul_plain %[[M]]
// CHECK-NEXT:    func.return %[[M]], %[[Y]]
func.func @shared_matrix(%x: !v) -> (!v, !v) {
  %m = ckks.matvec %x {value = dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf64>} : !v
  %y = ckks.mul_plain %m {value = 0.5} : !v
  func.return %m, %y : !v, !v
}

// CHECK-LABEL: func.func @into_series(%x: !ckks.ct<2> {host.name = "in"})
// CHECK-NEXT:    %[[P:.+]] = ckks.chebyshev %x {value = dense<[2.500000e-01, 0.000000e+00, 1.000000e+00]>
// CHECK-NEXT:    func.return %[[P]]
func.func @into_series(%x: !v {host.name = "in"}) -> !v {
  %p = ckks.chebyshev %x {value = dense<[1.0, 0.0, 4.0]> : tensor<3xf64>} : !v
  %y = ckks.mul_plain %p {value = 0.25} : !v
  func.return %y : !v
}

// CHECK-LABEL: func.func @rotations(%x:
// CHECK-NEXT:    %[[R:.+]] = ckks.rotate %x, 2 :
// CHECK-NEXT:    func.return %[[R]], %x
func.func @rotations(%x: !w) -> (!w, !w) {
  %a = ckks.rotate %x, 3 : !w
  %b = ckks.rotate %a, 4 : !w
  %c = ckks.rotate %b, -2 : !w
  func.return %b, %c : !w, !w
}

// Three levels become two.
// CHECK-LABEL: func.func @chain(%a:
// CHECK-DAG:     %[[L:.+]] = ckks.mul %d, %c
// CHECK-DAG:     %[[R:.+]] = ckks.mul %a, %b
// CHECK-NEXT:    %[[P:.+]] = ckks.mul %[[L]], %[[R]]
// CHECK-NEXT:    func.return %[[P]]
func.func @chain(%a: !v, %b: !v, %c: !v, %d: !v) -> !v {
  %ab = ckks.mul %a, %b : !v
  %abc = ckks.mul %ab, %c : !v
  %abcd = ckks.mul %abc, %d : !v
  func.return %abcd : !v
}
