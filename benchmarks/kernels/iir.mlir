// A low-pass filter of two biquads in series, each in transposed direct form II.
func.func @iir(%x: memref<1040xf64> {llvm.noalias}, %y: memref<1040xf64> {llvm.noalias}, %n: index) {
  %zero = arith.constant 0.0 : f64
  %b0 = arith.constant 0.0619 : f64
  %b1 = arith.constant 0.1238 : f64
  %a1 = arith.constant 1.0486 : f64
  %a2 = arith.constant -0.2961 : f64
  %d0 = arith.constant 0.0780 : f64
  %d1 = arith.constant 0.1559 : f64
  %c1 = arith.constant 1.3209 : f64
  %c2 = arith.constant -0.6327 : f64
  %state:4 = affine.for %i = 0 to %n iter_args(%p1 = %zero, %p2 = %zero, %q1 = %zero, %q2 = %zero) -> (f64, f64, f64, f64) {
    %in = affine.load %x[%i] : memref<1040xf64>
    %mid = math.fma %b0, %in, %p1 : f64
    %p_fed = math.fma %b1, %in, %p2 : f64
    %r1 = math.fma %a1, %mid, %p_fed : f64
    %p_late = arith.mulf %b0, %in : f64
    %r2 = math.fma %a2, %mid, %p_late : f64
    %out = math.fma %d0, %mid, %q1 : f64
    %q_fed = math.fma %d1, %mid, %q2 : f64
    %s1 = math.fma %c1, %out, %q_fed : f64
    %q_late = arith.mulf %d0, %mid : f64
    %s2 = math.fma %c2, %out, %q_late : f64
    affine.store %out, %y[%i] : memref<1040xf64>
    affine.yield %r1, %r2, %s1, %s2 : f64, f64, f64, f64
  }
  return
}
