// Ninety dependent fused multiply-adds for each element.
func.func @chain(%a: f64, %b: f64, %x: memref<1040xf64> {llvm.noalias}, %y: memref<1040xf64> {llvm.noalias}, %n: index) {
  affine.for %i = 0 to %n {
    %first = affine.load %x[%i] : memref<1040xf64>
    %last = affine.for %k = 0 to 90 iter_args(%value = %first) -> f64 {
      %next = math.fma %value, %a, %b : f64
      affine.yield %next : f64
    }
    affine.store %last, %y[%i] : memref<1040xf64>
  }
  return
}
