// RUN: %roundtrip | filecheck %s
!c = !ring.poly<8, [17, 97], coeff>
!a = !ring.poly<8, [17]>
!b = !ring.poly<8, [97]>

// CHECK-LABEL: func.func @lift
// CHECK-NEXT:    %row = limb.row %x, 1 : !coeff -> !poly
// CHECK-NEXT:    %t = limb.launch {offsets = array<i64: 64>} : !poly{{[0-9]*}} {
// CHECK-NEXT:      %v = limb.lift_balanced %row : !poly{{[0-9]*}} -> !ring.int
// CHECK-NEXT:      %w = limb.scale %v, 3 : !ring.int
// CHECK-NEXT:      limb.yield %w : !ring.int
// CHECK:         %r = limb.assemble %t, %row :
func.func @lift(%x: !c) -> !c {
  %row = limb.row %x, 1 : !c -> !b
  %t = limb.launch {offsets = array<i64: 64>} : !a {
    %v = limb.lift_balanced %row : !b -> !ring.int
    %w = limb.scale %v, 3 : !ring.int
    limb.yield %w : !ring.int
  }
  %r = limb.assemble %t, %row : !a, !b -> !c
  func.return %r : !c
}
