// A polynomial of degree 24 at each point, with the highest coefficient first.
func.func @horner(%c: memref<25xf64> {llvm.noalias}, %x: memref<1040xf64> {llvm.noalias}, %y: memref<1040xf64> {llvm.noalias}, %n: index) {
  %highest = affine.load %c[0] : memref<25xf64>
  affine.for %i = 0 to %n {
    %point = affine.load %x[%i] : memref<1040xf64>
    %value = affine.for %k = 1 to 25 iter_args(%sum = %highest) -> f64 {
      %coefficient = affine.load %c[%k] : memref<25xf64>
      %more = math.fma %sum, %point, %coefficient : f64
      affine.yield %more : f64
    }
    affine.store %value, %y[%i] : memref<1040xf64>
  }
  return
}
