// RUN: ren-opt %s --lower-ops | filecheck %s
!e = !ring.poly<8, [17, 97], ntt>

// The exponent counts modulo 2n. An automorphism is no product, and stays.
// CHECK-LABEL: func.func @rotation
// CHECK-NEXT:    %[[T:.+]] = ring.table 15 : !ntt
// CHECK-NEXT:    %[[M:.+]] = ring.mul %u, %[[T]] :
// CHECK-NEXT:    %[[A:.+]] = ring.automorphism %[[M]], 3 :
// CHECK-NEXT:    func.return %[[A]] :
func.func @rotation(%u: !e) -> !e {
  %r = ring.rotate %u, -1 : !e
  %a = ring.automorphism %r, 3 : !e
  func.return %a : !e
}
