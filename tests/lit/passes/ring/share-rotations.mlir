// RUN: ren-opt %s --share-rotations | filecheck %s
!c = !ring.poly<8, [17, 97], coeff>
!big = !ring.poly<8, [17, 97, 113], coeff>

// CHECK-LABEL: func.func @balanced
// CHECK-NEXT:    %[[L:.+]] = ring.to_ring %x :
// CHECK-NEXT:    %[[A:.+]] = ring.automorphism %[[L]], 3 :
// CHECK-NEXT:    %[[B:.+]] = ring.automorphism %[[L]], 5 :
// CHECK-NEXT:    func.return %[[A]], %[[B]] :
func.func @balanced(%x: !c) -> (!big, !big) {
  %a = ring.automorphism %x, 3 : !c
  %b = ring.automorphism %x, 5 : !c
  %la = ring.to_ring %a : !c -> !big
  %lb = ring.to_ring %b : !c -> !big
  func.return %la, %lb : !big, !big
}

// A nonnegative lift does not commute, which leaves the balanced one nothing to share.
// CHECK-LABEL: func.func @nonnegative
// CHECK-NEXT:    %[[A:.+]] = ring.automorphism %x, 3 :
// CHECK-NEXT:    ring.to_ring %[[A]], nonnegative :
// CHECK-NEXT:    %[[B:.+]] = ring.automorphism %x, 5 :
// CHECK-NEXT:    ring.to_ring %[[B]] :
func.func @nonnegative(%x: !c) -> (!big, !big) {
  %a = ring.automorphism %x, 3 : !c
  %b = ring.automorphism %x, 5 : !c
  %la = ring.to_ring %a, nonnegative : !c -> !big
  %lb = ring.to_ring %b : !c -> !big
  func.return %la, %lb : !big, !big
}
