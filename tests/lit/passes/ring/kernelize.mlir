// RUN: ren-opt %s --bufferize --lower-stores --lower-ring --indexify --kernelize | filecheck %s
!c = !ring.poly<8, [17, 97], coeff>
!e = !ring.poly<8, [17, 97], ntt>

// Slots go by first use, one for each buffer. Buffers and ordering edges stay outside the bodies.
// CHECK-LABEL: func.func @two_kernels
// CHECK:         %[[FIRST:.+]] = ring.kernel %[[T:[0-9]+]], %v, %u :
// CHECK-NEXT:      %[[OUT:.+]] = ring.slot 0 :
// CHECK-NEXT:      %[[I:.+]] = ring.gidx
// CHECK-NEXT:      %[[TO:.+]] = ring.index %[[OUT]], %[[I]] :
// CHECK-NEXT:      ring.slot 1 :
// CHECK:           ring.slot 2 :
// CHECK-NOT:       {{ring.slot|= ring.buffer|ring.after}}
// CHECK:           %[[DONE:.+]] = ring.store %[[TO]],
// CHECK-NEXT:      ring.sink %[[DONE]] :
// CHECK-NEXT:    }
// CHECK-NEXT:    %[[READY:.+]] = ring.after %[[T]], %[[FIRST]] :
// CHECK-NEXT:    ring.kernel %{{.+}}, %[[READY]] :
// CHECK:           ring.intt
// CHECK-NEXT:      ring.store
// CHECK-NEXT:      ring.sink
func.func @two_kernels(%u: !e, %v: !e) -> !c {
  %d = ring.sub %v, %u : !e
  %m = ring.mul %d, %v : !e
  %r = ring.intt %m : !e -> !c
  func.return %r : !c
}
