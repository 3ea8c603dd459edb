// RUN: ren-opt %s --materialize-shared | filecheck %s
!e = !ring.poly<8, [17, 97], ntt>

// Two kernels need the product. The sum is used twice too, but within one kernel.
// CHECK-LABEL: func.func @two_results
// CHECK-NEXT:    %[[S:.+]] = ring.add %u, %v :
// CHECK-NEXT:    %[[M:.+]] = ring.mul %[[S]], %[[S]] :
// CHECK-NEXT:    %[[C:.+]] = ring.contiguous %[[M]] :
// CHECK-NEXT:    %[[A:.+]] = ring.add %[[C]], %u :
// CHECK-NEXT:    %[[B:.+]] = ring.sub %[[C]], %v :
// CHECK-NEXT:    func.return %[[A]], %[[B]] :
func.func @two_results(%u: !e, %v: !e) -> (!e, !e) {
  %s = ring.add %u, %v : !e
  %m = ring.mul %s, %s : !e
  %a = ring.add %m, %u : !e
  %b = ring.sub %m, %v : !e
  func.return %a, %b : !e, !e
}
