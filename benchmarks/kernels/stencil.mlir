// One sweep of Jacobi's method: each inner point becomes the mean of itself and four neighbours.
func.func @stencil(%old: memref<18x258xf32> {llvm.noalias}, %new: memref<18x258xf32> {llvm.noalias}, %rows: index, %columns: index) {
  %fifth = arith.constant 0.2 : f32
  affine.for %i = 0 to %rows {
    affine.for %j = 0 to %columns {
      %here = affine.load %old[%i + 1, %j + 1] : memref<18x258xf32>
      %west = affine.load %old[%i + 1, %j] : memref<18x258xf32>
      %east = affine.load %old[%i + 1, %j + 2] : memref<18x258xf32>
      %north = affine.load %old[%i, %j + 1] : memref<18x258xf32>
      %south = affine.load %old[%i + 2, %j + 1] : memref<18x258xf32>
      %two = arith.addf %here, %west : f32
      %three = arith.addf %two, %east : f32
      %four = arith.addf %three, %north : f32
      %five = arith.addf %four, %south : f32
      %mean = arith.mulf %five, %fifth : f32
      affine.store %mean, %new[%i + 1, %j + 1] : memref<18x258xf32>
    }
  }
  return
}
