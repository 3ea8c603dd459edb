// y = a x + y
func.func @axpy(%a: f32, %x: memref<1040xf32> {llvm.noalias}, %y: memref<1040xf32> {llvm.noalias}, %n: index) {
  affine.for %i = 0 to %n {
    %u = affine.load %x[%i] : memref<1040xf32>
    %v = affine.load %y[%i] : memref<1040xf32>
    %w = math.fma %a, %u, %v : f32
    affine.store %w, %y[%i] : memref<1040xf32>
  }
  return
}
