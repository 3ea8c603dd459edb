// RUN: ren-opt %s --free-domains | filecheck %s
!c = !ring.poly<8, [17, 97], coeff>
!e = !ring.poly<8, [17, 97], ntt>

// The inner transform is forgotten; the one that names a result's domain stays.
// CHECK-LABEL: func.func @scalar_product
// CHECK-NEXT:    %[[S:.+]] = ring.scale %x, 3 : !coeff
// CHECK-NEXT:    %[[M:.+]] = ring.mul %[[S]], %u :
// CHECK-NEXT:    %[[R:.+]] = ring.intt %[[M]] :
// CHECK-NEXT:    func.return %[[R]] :
func.func @scalar_product(%x: !c, %u: !e) -> !c {
  %e = ring.ntt %x : !c -> !e
  %three = ring.constant 3 : !e
  %s = ring.mul %e, %three : !e
  %m = ring.mul %s, %u : !e
  %r = ring.intt %m : !e -> !c
  func.return %r : !c
}
