// RUN: ren-opt %s --place-transforms | filecheck %s
!c = !ring.poly<8, [17, 97], coeff>
!e = !ring.poly<8, [17, 97], ntt>
!p = !ring.poly<8, [17, 97]>
!hi_e = !ring.poly<8, [97], ntt>

// One transform, where going to the NTT domain and back would take three.
// CHECK-LABEL: func.func @fewest
// CHECK-NEXT:    %[[B:.+]] = ring.intt %u :
// CHECK-NEXT:    %[[A:.+]] = ring.add %x, %[[B]] : !coeff
// CHECK-NEXT:    %[[S:.+]] = ring.add %[[A]], %y : !coeff
// CHECK-NEXT:    func.return %[[S]] :
func.func @fewest(%x: !c, %y: !c, %u: !e) -> !c {
  %a = ring.add %x, %u : !c, !e -> !p
  %s = ring.add %a, %y : !p, !c -> !p
  %r = ring.intt %s : !p -> !c
  func.return %r : !c
}

// The product still gets its domain, but only for the limb that it uses.
// CHECK-LABEL: func.func @weighted_by_limbs
// CHECK-NEXT:    %[[V:.+]] = ring.to_ring %x :
// CHECK-NEXT:    %[[E:.+]] = ring.ntt %[[V]] :
// CHECK-NEXT:    %[[M:.+]] = ring.mul %[[E]], %h :
// CHECK-NEXT:    func.return %[[M]] :
func.func @weighted_by_limbs(%x: !c, %h: !hi_e) -> !hi_e {
  %e = ring.ntt %x : !c -> !e
  %v = ring.to_ring %e : !e -> !hi_e
  %m = ring.mul %v, %h : !hi_e
  func.return %m : !hi_e
}
