// A layer and a square, for heir-opt --mlir-to-ckks.
func.func @network(%x: tensor<4xf32> {secret.secret}) -> tensor<2xf32> {
  %w = arith.constant dense<[[0.5, -1.0, 0.25, 2.0], [1.0, 0.5, -0.5, 0.0]]> : tensor<2x4xf32>
  %b = arith.constant dense<[0.25, -0.25]> : tensor<2xf32>
  %z = linalg.matvec ins(%w, %x : tensor<2x4xf32>, tensor<4xf32>) outs(%b : tensor<2xf32>) -> tensor<2xf32>
  %y = arith.mulf %z, %z : tensor<2xf32>
  return %y : tensor<2xf32>
}
