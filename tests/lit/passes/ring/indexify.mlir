// RUN: ren-opt %s --bufferize --lower-stores --lower-ring --indexify | filecheck %s
!c = !ring.poly<8, [17, 97], coeff>
!e = !ring.poly<8, [17, 97], ntt>
!hi = !ring.poly<8, [97], coeff>

// The fused view moves the read by one limb, and not the write.
// CHECK-LABEL: func.func @fused_view
// CHECK:         %[[T:.+]] = ring.as_ring
// CHECK-NEXT:    %[[I:.+]] = ring.gidx
// CHECK-NEXT:    %[[TO:.+]] = ring.index %[[T]], %[[I]] :
// CHECK-NEXT:    %[[N:.+]] = ring.constant 8 :
// CHECK-NEXT:    %[[J:.+]] = ring.add %[[I]], %[[N]] :
// CHECK-NEXT:    %[[FROM:.+]] = ring.index %x, %[[J]] :
// CHECK-NEXT:    %[[V:.+]] = ring.load %[[FROM]] :
// CHECK-NEXT:    %[[NEG:.+]] = ring.neg %[[V]] : !ring.int
// CHECK-NEXT:    %[[R:.+]] = ring.mod_reduce %[[NEG]] :
// CHECK-NEXT:    ring.store %[[TO]], %[[R]] :
func.func @fused_view(%x: !c) -> !hi {
  %n = ring.neg %x : !c
  %v = ring.to_ring %n : !c -> !hi
  func.return %v : !hi
}

// An automorphism stores through a permuted index. A transform keeps its whole buffers.
// CHECK-LABEL: func.func @conversions
// CHECK-NOT:     ring.automorphism
// CHECK:         ring.bitreverse %{{.+}}, 3 :
// CHECK:         ring.store %{{.+}} : !ring.ref, !ring.int
// CHECK-NEXT:    %[[A:.+]] = ring.after
// CHECK-NEXT:    %[[B:.+]] = ring.intt %[[A]] :
// CHECK-NEXT:    ring.store %{{.+}}, %[[B]] : !coeff
func.func @conversions(%u: !e) -> !c {
  %a = ring.automorphism %u, 3 : !e
  %b = ring.intt %a : !e -> !c
  func.return %b : !c
}
