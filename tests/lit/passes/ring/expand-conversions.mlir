// RUN: ren-opt %s --expand-conversions --mlir-print-local-scope | filecheck %s
!c = !ring.poly<8, [17, 97], coeff>
!lo = !ring.poly<8, [17], coeff>
!hi = !ring.poly<8, [97], coeff>
!big = !ring.poly<8, [17, 97, 113], coeff>

// (x - lift(dropped limb)) / 97, and 97 * -7 = 1 mod 17.
// CHECK-LABEL: func.func @rescale
// CHECK-NEXT:    %[[KEPT:.+]] = ring.to_ring %x : {{.*}} -> !ring.poly<8, [17], coeff>
// CHECK-NEXT:    %[[GONE:.+]] = ring.to_ring %x : {{.*}} -> !ring.poly<8, [97], coeff>
// CHECK-NEXT:    %[[REST:.+]] = ring.to_ring %[[GONE]] : {{.*}} -> !ring.poly<8, [17], coeff>
// CHECK-NEXT:    %[[D:.+]] = ring.sub %[[KEPT]], %[[REST]] :
// CHECK-NEXT:    %[[R:.+]] = ring.scale %[[D]], -7 :
// CHECK-NEXT:    func.return %[[R]] :
func.func @rescale(%x: !c) -> !lo {
  %r = ring.rescale %x : !c -> !lo
  func.return %r : !lo
}

// Only the new limb is computed. A lift that shares no limb stays whole.
// CHECK-LABEL: func.func @lift
// CHECK-NEXT:    %[[NEW:.+]] = ring.to_ring %x, nonnegative : {{.*}} -> !ring.poly<8, [113], coeff>
// CHECK-NEXT:    %[[J:.+]] = ring.join %x, %[[NEW]] :
// CHECK-NEXT:    %[[O:.+]] = ring.to_ring %h :
// CHECK-NEXT:    func.return %[[J]], %[[O]] :
func.func @lift(%x: !c, %h: !hi) -> (!big, !lo) {
  %l = ring.to_ring %x, nonnegative : !c -> !big
  %o = ring.to_ring %h : !hi -> !lo
  func.return %l, %o : !big, !lo
}
