// RUN: ren-opt %s --lower-stores | filecheck %s
!c = !ring.poly<8, [17, 97], coeff>
!hi = !ring.poly<8, [97], coeff>

// The request costs no second store, and the marked view no memory.
// CHECK-LABEL: func.func @one_store
// CHECK-NEXT:    %[[B:.+]] = ring.buffer "cpu" : !ring.buffer<16>
// CHECK-NEXT:    %[[T:.+]] = ring.as_ring %[[B]] : !ring.buffer<16> -> !coeff
// CHECK-NEXT:    %[[N:.+]] = ring.neg %x :
// CHECK-NEXT:    %[[DONE:.+]] = ring.store %[[T]], %[[N]] :
// CHECK-NEXT:    %[[R:.+]] = ring.after %[[T]], %[[DONE]] :
// CHECK-NEXT:    %[[V:.+]] = ring.to_ring %[[R]] :
// CHECK-NEXT:    func.return %[[R]], %[[V]] :
func.func @one_store(%x: !c {ring.device = "cpu"}) -> (!c, !hi) {
  %n = ring.neg %x : !c
  %c = ring.contiguous %n : !c
  %b = ring.bufferize %c : !c
  %v = ring.to_ring %b : !c -> !hi
  %w = ring.bufferize %v : !hi
  func.return %b, %w : !c, !hi
}
