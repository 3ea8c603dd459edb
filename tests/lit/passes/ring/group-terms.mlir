// RUN: ren-opt %s --group-terms | filecheck %s
!c = !ring.poly<8, [17, 97], coeff>
!e = !ring.poly<8, [17, 97], ntt>
!p = !ring.poly<8, [17, 97]>

// 3 * (x + u) + (y - v) is (3u - v) + (3x + y), which needs one transform.
// CHECK-LABEL: func.func @by_domain
// CHECK-NEXT:    %[[U:.+]] = ring.scale %u, 3 : !ntt
// CHECK-NEXT:    %[[E:.+]] = ring.sub %[[U]], %v : !ntt
// CHECK-NEXT:    %[[X:.+]] = ring.scale %x, 3 : !coeff
// CHECK-NEXT:    %[[C:.+]] = ring.add %[[X]], %y : !coeff
// CHECK-NEXT:    %[[R:.+]] = ring.add %[[E]], %[[C]] :
// CHECK-NEXT:    %[[B:.+]] = ring.intt %[[R]] :
// CHECK-NEXT:    func.return %[[B]] :
func.func @by_domain(%x: !c, %y: !c, %u: !e, %v: !e) -> !p {
  %a = ring.add %x, %u : !c, !e -> !p
  %s = ring.scale %a, 3 : !p
  %b = ring.sub %y, %v : !c, !e -> !p
  %r = ring.add %s, %b : !p
  func.return %r : !p
}

// A sum that is needed elsewhere is not taken apart.
// CHECK-LABEL: func.func @shared
// CHECK-NEXT:    %[[A:.+]] = ring.add %u, %x :
// CHECK-NEXT:    ring.intt %[[A]] :
// CHECK-NEXT:    %[[R:.+]] = ring.add %[[A]], %y :
// CHECK-NEXT:    ring.intt %[[R]] :
func.func @shared(%x: !c, %y: !c, %u: !e) -> (!p, !p) {
  %a = ring.add %u, %x : !e, !c -> !p
  %r = ring.add %a, %y : !p, !c -> !p
  func.return %a, %r : !p, !p
}
