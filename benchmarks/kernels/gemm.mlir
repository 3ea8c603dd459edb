// A 6 x 16 tile of C += A B, from packed panels, with its sums in registers.
func.func @gemm(%a: memref<256x6xf32> {llvm.noalias}, %b: memref<256x16xf32> {llvm.noalias}, %c: memref<6x16xf32> {llvm.noalias}, %n: index) {
  %old0 = affine.vector_load %c[0, 0] : memref<6x16xf32>, vector<16xf32>
  %old1 = affine.vector_load %c[1, 0] : memref<6x16xf32>, vector<16xf32>
  %old2 = affine.vector_load %c[2, 0] : memref<6x16xf32>, vector<16xf32>
  %old3 = affine.vector_load %c[3, 0] : memref<6x16xf32>, vector<16xf32>
  %old4 = affine.vector_load %c[4, 0] : memref<6x16xf32>, vector<16xf32>
  %old5 = affine.vector_load %c[5, 0] : memref<6x16xf32>, vector<16xf32>
  %new:6 = affine.for %k = 0 to %n
      iter_args(%c0 = %old0, %c1 = %old1, %c2 = %old2, %c3 = %old3, %c4 = %old4, %c5 = %old5)
      -> (vector<16xf32>, vector<16xf32>, vector<16xf32>, vector<16xf32>, vector<16xf32>, vector<16xf32>) {
    %row = affine.vector_load %b[%k, 0] : memref<256x16xf32>, vector<16xf32>
    %a0 = affine.load %a[%k, 0] : memref<256x6xf32>
    %wide0 = vector.broadcast %a0 : f32 to vector<16xf32>
    %sum0 = vector.fma %wide0, %row, %c0 : vector<16xf32>
    %a1 = affine.load %a[%k, 1] : memref<256x6xf32>
    %wide1 = vector.broadcast %a1 : f32 to vector<16xf32>
    %sum1 = vector.fma %wide1, %row, %c1 : vector<16xf32>
    %a2 = affine.load %a[%k, 2] : memref<256x6xf32>
    %wide2 = vector.broadcast %a2 : f32 to vector<16xf32>
    %sum2 = vector.fma %wide2, %row, %c2 : vector<16xf32>
    %a3 = affine.load %a[%k, 3] : memref<256x6xf32>
    %wide3 = vector.broadcast %a3 : f32 to vector<16xf32>
    %sum3 = vector.fma %wide3, %row, %c3 : vector<16xf32>
    %a4 = affine.load %a[%k, 4] : memref<256x6xf32>
    %wide4 = vector.broadcast %a4 : f32 to vector<16xf32>
    %sum4 = vector.fma %wide4, %row, %c4 : vector<16xf32>
    %a5 = affine.load %a[%k, 5] : memref<256x6xf32>
    %wide5 = vector.broadcast %a5 : f32 to vector<16xf32>
    %sum5 = vector.fma %wide5, %row, %c5 : vector<16xf32>
    affine.yield %sum0, %sum1, %sum2, %sum3, %sum4, %sum5
      : vector<16xf32>, vector<16xf32>, vector<16xf32>, vector<16xf32>, vector<16xf32>, vector<16xf32>
  }
  affine.vector_store %new#0, %c[0, 0] : memref<6x16xf32>, vector<16xf32>
  affine.vector_store %new#1, %c[1, 0] : memref<6x16xf32>, vector<16xf32>
  affine.vector_store %new#2, %c[2, 0] : memref<6x16xf32>, vector<16xf32>
  affine.vector_store %new#3, %c[3, 0] : memref<6x16xf32>, vector<16xf32>
  affine.vector_store %new#4, %c[4, 0] : memref<6x16xf32>, vector<16xf32>
  affine.vector_store %new#5, %c[5, 0] : memref<6x16xf32>, vector<16xf32>
  return
}
