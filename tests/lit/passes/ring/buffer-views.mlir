// RUN: ren-opt %s --bufferize --lower-stores --buffer-views | filecheck %s
!c = !ring.poly<8, [17, 97], coeff>
!e = !ring.poly<8, [17, 97], ntt>
!hi = !ring.poly<8, [97], coeff>
!hi_e = !ring.poly<8, [97], ntt>
!swapped = !ring.poly<8, [97, 17], coeff>

// CHECK-LABEL: func.func @window_keeps_the_edge
// CHECK:         %[[E:.+]] = ring.after
// CHECK-NEXT:    %[[W:.+]] = ring.buffer_view %[[E]], 8 : !ntt{{.*}} -> !ring.buffer<8>
// CHECK-NEXT:    %[[L:.+]] = ring.as_ring %[[W]] : !ring.buffer<8> -> !ntt
// CHECK-NEXT:    func.return %[[L]] :
func.func @window_keeps_the_edge(%x: !c) -> !hi_e {
  %e = ring.ntt %x : !c -> !e
  %v = ring.to_ring %e : !e -> !hi_e
  func.return %v : !hi_e
}

// Neither unstored arithmetic nor limbs in another order can be looked into.
// CHECK-LABEL: func.func @no_window
// CHECK-NOT:     ring.buffer_view
// CHECK:         %[[N:.+]] = ring.neg %x :
// CHECK-NEXT:    ring.to_ring %[[N]] :
// CHECK-NOT:     ring.buffer_view
// CHECK:         ring.to_ring %x :
func.func @no_window(%x: !c) -> (!hi, !swapped) {
  %n = ring.neg %x : !c
  %v = ring.to_ring %n : !c -> !hi
  %s = ring.to_ring %x : !c -> !swapped
  func.return %v, %s : !hi, !swapped
}
