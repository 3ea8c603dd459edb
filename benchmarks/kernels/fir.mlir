// A filter of 16 taps: y[i] is the sum of h[k] x[i + k].
func.func @fir(%h: memref<16xf32> {llvm.noalias}, %x: memref<1040xf32> {llvm.noalias}, %y: memref<1040xf32> {llvm.noalias}, %n: index) {
  %zero = arith.constant 0.0 : f32
  affine.for %i = 0 to %n {
    %total = affine.for %k = 0 to 16 iter_args(%sum = %zero) -> f32 {
      %tap = affine.load %h[%k] : memref<16xf32>
      %sample = affine.load %x[%i + %k] : memref<1040xf32>
      %more = math.fma %tap, %sample, %sum : f32
      affine.yield %more : f32
    }
    affine.store %total, %y[%i] : memref<1040xf32>
  }
  return
}
