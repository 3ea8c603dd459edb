// chain.mlir, from a front end that has already made vectors of it.
func.func @vector_chain(%a: f64, %b: f64, %x: memref<1040xf64> {llvm.noalias}, %y: memref<1040xf64> {llvm.noalias}, %n: index) {
  %as = vector.broadcast %a : f64 to vector<4xf64>
  %bs = vector.broadcast %b : f64 to vector<4xf64>
  affine.for %i = 0 to %n step 4 {
    %first = vector.load %x[%i] : memref<1040xf64>, vector<4xf64>
    %last = affine.for %k = 0 to 90 iter_args(%value = %first) -> vector<4xf64> {
      %next = vector.fma %value, %as, %bs : vector<4xf64>
      affine.yield %next : vector<4xf64>
    }
    vector.store %last, %y[%i] : memref<1040xf64>, vector<4xf64>
  }
  return
}
