// e^x = 2^k e^r, where k is the integer nearest x / ln 2, and e^r is a polynomial of degree 11.
memref.global "private" constant @taylor : memref<12xf64> = dense<[
  2.505210838544172e-08, 2.755731922398589e-07, 2.7557319223985893e-06, 2.48015873015873e-05,
  1.984126984126984e-04, 1.388888888888889e-03, 8.333333333333333e-03, 4.1666666666666664e-02,
  0.16666666666666666, 0.5, 1.0, 1.0]>

func.func @exponential(%x: memref<1040xf64> {llvm.noalias}, %y: memref<1040xf64> {llvm.noalias}, %n: index) {
  %log2e = arith.constant 1.4426950408889634 : f64
  %shifter = arith.constant 6755399441055744.0 : f64
  %ln2_high = arith.constant -0.6931471805599453 : f64
  %ln2_low = arith.constant -2.3190468138462996e-17 : f64
  %mantissa = arith.constant 52 : i64
  %c = memref.get_global @taylor : memref<12xf64>
  %highest = affine.load %c[0] : memref<12xf64>
  affine.for %i = 0 to %n {
    %power = affine.load %x[%i] : memref<1040xf64>
    %shifted = math.fma %power, %log2e, %shifter : f64
    %k = arith.subf %shifted, %shifter : f64
    %rough = math.fma %k, %ln2_high, %power : f64
    %r = math.fma %k, %ln2_low, %rough : f64
    %series = affine.for %term = 1 to 12 iter_args(%sum = %highest) -> f64 {
      %coefficient = affine.load %c[%term] : memref<12xf64>
      %more = math.fma %sum, %r, %coefficient : f64
      affine.yield %more : f64
    }
    %k_bits = arith.bitcast %shifted : f64 to i64
    %exponent = arith.shli %k_bits, %mantissa : i64
    %bits = arith.bitcast %series : f64 to i64
    %scaled = arith.addi %bits, %exponent : i64
    %value = arith.bitcast %scaled : i64 to f64
    affine.store %value, %y[%i] : memref<1040xf64>
  }
  return
}
