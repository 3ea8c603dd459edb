// RUN: ren-opt %s --licm --cse --canonicalize --mlir-print-debuginfo | filecheck %s

// CHECK-LABEL: func.func @host
// CHECK-NEXT:    %six = arith.constant 6 : i32 loc("{{.*}}other-dialects.mlir":12:10)
// CHECK-NEXT:    %square = arith.muli %x, %x
// CHECK-NEXT:    scf.for
// CHECK-NEXT:      %sum = arith.addi %acc, %square
// CHECK-NEXT:      %more = arith.addi %sum, %square
func.func @host(%x: i32, %n: index, %by: index) -> i32 {
  %two = arith.constant 2 : i32
  %three = arith.constant 3 : i32
  %six = arith.muli %two, %three : i32
  %r = scf.for %i = %by to %n step %by iter_args(%acc = %six) -> (i32) {
    %square = arith.muli %x, %x : i32
    %again = arith.muli %x, %x : i32
    %sum = arith.addi %acc, %square : i32
    %more = arith.addi %sum, %again : i32
    scf.yield %more : i32
  }
  return %r : i32
}

// CHECK-LABEL: func.func @ring
// CHECK-NEXT:    %e = ring.ntt %x
// CHECK-NEXT:    func.return %e, %e
!c = !ring.poly<8, [17, 97], coeff>
!e = !ring.poly<8, [17, 97], ntt>
func.func @ring(%x: !c) -> (!e, !e) {
  %e = ring.ntt %x : !c -> !e
  %same = ring.ntt %x : !c -> !e
  %unused = ring.intt %e : !e -> !c
  return %e, %same : !e, !e
}
