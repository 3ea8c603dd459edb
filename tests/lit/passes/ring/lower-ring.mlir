// RUN: ren-opt %s --bufferize --lower-stores --lower-ring | filecheck %s
!c = !ring.poly<8, [17, 97], coeff>
!e = !ring.poly<8, [17, 97], ntt>
!wide = !ring.poly<8, [4611686018427387761], coeff>

// A sum of small residues waits until it is multiplied. Arguments are reduced already.
// CHECK-LABEL: func.func @product
// CHECK:         %[[A:.+]] = ring.add %u, %v :
// CHECK-NEXT:    %[[B:.+]] = ring.add %[[A]], %v :
// CHECK-NEXT:    %[[RB:.+]] = ring.mod_reduce %[[B]] :
// CHECK-NEXT:    %[[M:.+]] = ring.mul %[[RB]], %u :
// CHECK-NEXT:    %[[RM:.+]] = ring.mod_reduce %[[M]] :
// CHECK-NEXT:    ring.store %{{.+}}, %[[RM]] :
func.func @product(%u: !e, %v: !e) -> !e {
  %a = ring.add %u, %v : !e
  %b = ring.add %a, %v : !e
  %m = ring.mul %b, %u : !e
  func.return %m : !e
}

// Under a 62-bit prime there is room for two residues only.
// CHECK-LABEL: func.func @wide_sum
// CHECK:         %[[A:.+]] = ring.add %x, %y :
// CHECK-NEXT:    %[[RA:.+]] = ring.mod_reduce %[[A]] :
// CHECK-NEXT:    ring.add %[[RA]], %y :
func.func @wide_sum(%x: !wide, %y: !wide) -> !wide {
  %a = ring.add %x, %y : !wide
  %b = ring.add %a, %y : !wide
  func.return %b : !wide
}

// CHECK-LABEL: func.func @conversion
// CHECK-NOT:     ring.mod_reduce
// CHECK:         func.return
func.func @conversion(%x: !c) -> !e {
  %e = ring.ntt %x : !c -> !e
  func.return %e : !e
}
