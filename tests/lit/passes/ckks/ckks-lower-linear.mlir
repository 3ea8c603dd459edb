// RUN: ren-opt %s --ckks-lower-linear | filecheck %s

// Only two diagonals are not zero.
// CHECK-LABEL: func.func @banded(%x:
// CHECK-NEXT:    %[[Y:.+]] = ckks.diagonals %x {baby = {{.+}}, offsets = array<i64: 0, 1>,
// CHECK-SAME:      rows = dense<{{\[\[}}1.000000e+00, 1.000000e+00, 1.000000e+00, 1.000000e+00], [2.000000e+00, 3.000000e+00, 4.000000e+00, 0.000000e+00]]>
// CHECK-NEXT:    func.return %[[Y]]
func.func @banded(%x: !ckks.ct<4>) -> !ckks.ct<4> {
  %y = ckks.matvec %x {value = dense<[[1, 2, 0, 0], [0, 1, 3, 0], [0, 0, 1, 4], [0, 0, 0, 1]]> : tensor<4x4xi64>} : !ckks.ct<4>
  func.return %y : !ckks.ct<4>
}

// Two rows need two diagonals, however long they are. The blocks are then summed.
// CHECK-LABEL: func.func @wide(%x:
// CHECK-NEXT:    %[[D:.+]] = ckks.diagonals %x {{.+}} offsets = array<i64: 0, 1>
// CHECK-NEXT:    %[[R:.+]] = ckks.rotate %[[D]], 2
// CHECK-NEXT:    %[[S:.+]] = ckks.add %[[D]], %[[R]]
// CHECK-NEXT:    ckks.cast %[[S]] : !ckks.ct<4> -> !ckks.ct<2>
func.func @wide(%x: !ckks.ct<4>) -> !ckks.ct<2> {
  %y = ckks.matvec %x {value = dense<[[1, 2, 3, 4], [5, 6, 7, 8]]> : tensor<2x4xi64>} : !ckks.ct<4> -> !ckks.ct<2>
  func.return %y : !ckks.ct<2>
}

// The first value has to jump the padding.
// CHECK-LABEL: func.func @padded_roll(%x:
// CHECK-NEXT:    ckks.diagonals %x {{.+}} offsets = array<i64: 1, 2>,
// CHECK-SAME:      rows = dense<{{\[\[}}1.000000e+00, 1.000000e+00, 0.000000e+00], [0.000000e+00, 0.000000e+00, 1.000000e+00]]>
func.func @padded_roll(%x: !ckks.ct<3>) -> !ckks.ct<3> {
  %y = ckks.rotate %x, 1 : !ckks.ct<3>
  func.return %y : !ckks.ct<3>
}

// CHECK-LABEL: func.func @sum(%x:
// CHECK-NEXT:    %[[A:.+]] = ckks.cast %x : !ckks.ct<3> -> !ckks.ct<4>
// CHECK-NEXT:    %[[R:.+]] = ckks.rotate %[[A]], 2
// CHECK-NEXT:    %[[B:.+]] = ckks.add %[[A]], %[[R]]
// CHECK-NEXT:    %[[S:.+]] = ckks.rotate %[[B]], 1
// CHECK-NEXT:    %[[C:.+]] = ckks.add %[[B]], %[[S]]
// CHECK-NEXT:    ckks.cast %[[C]] : !ckks.ct<4> -> !ckks.ct<1>
func.func @sum(%x: !ckks.ct<3>) -> !ckks.ct<1> {
  %y = ckks.sum %x : !ckks.ct<3> -> !ckks.ct<1>
  func.return %y : !ckks.ct<1>
}

// Every other value would lie on four diagonals if it were packed. It stays where it is instead.
// CHECK-LABEL: func.func @hidden_layer(%x:
// CHECK-NEXT:    %[[H:.+]] = ckks.mul_plain %x {value = dense<[1.000000e+00, 0.000000e+00, 2.000000e+00, 0.000000e+00, 3.000000e+00, 0.000000e+00, 4.000000e+00, 0.000000e+00]>
// CHECK-NEXT:    %[[S:.+]] = ckks.mul %[[H]], %[[H]] : !ckks.ct<8>
// CHECK-NEXT:    ckks.add_plain %[[S]] {value = dense<[5.000000e+00, 0.000000e+00, 5.000000e+00, 0.000000e+00, 5.000000e+00, 0.000000e+00, 5.000000e+00, 0.000000e+00]>
func.func @hidden_layer(%x: !ckks.ct<8>) -> !ckks.ct<1> {
  %h = ckks.matvec %x {value = dense<[[1, 0, 0, 0, 0, 0, 0, 0], [0, 0, 2, 0, 0, 0, 0, 0], [0, 0, 0, 0, 3, 0, 0, 0], [0, 0, 0, 0, 0, 0, 4, 0]]> : tensor<4x8xi64>} : !ckks.ct<8> -> !ckks.ct<4>
  %s = ckks.mul %h, %h : !ckks.ct<4>
  %t = ckks.add_plain %s {value = 5.0} : !ckks.ct<4>
  %y = ckks.matvec %t {value = dense<[[1, 2, 3, 4]]> : tensor<1x4xi64>} : !ckks.ct<4> -> !ckks.ct<1>
  func.return %y : !ckks.ct<1>
}
