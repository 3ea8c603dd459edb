// The sum of x[i] y[i], added in order.
func.func @dot(%x: memref<1040xf64> {llvm.noalias}, %y: memref<1040xf64> {llvm.noalias}, %out: memref<1xf64> {llvm.noalias}, %n: index) {
  %zero = arith.constant 0.0 : f64
  %total = affine.for %i = 0 to %n iter_args(%sum = %zero) -> f64 {
    %u = affine.load %x[%i] : memref<1040xf64>
    %v = affine.load %y[%i] : memref<1040xf64>
    %product = arith.mulf %u, %v : f64
    %more = arith.addf %sum, %product : f64
    affine.yield %more : f64
  }
  affine.store %total, %out[0] : memref<1xf64>
  return
}
