// RUN: ren-opt %s --bufferize --lower-stores --becomes-map | filecheck %s
!c = !ring.poly<8, [17, 97], coeff>
!e = !ring.poly<8, [17, 97], ntt>
!hi_e = !ring.poly<8, [97], ntt>

// Results get an entry, without their ordering edge. The intermediate and the constant get none.
// CHECK-LABEL: func.func @results
// CHECK-NEXT:    %[[B:.+]] = ring.buffer
// CHECK-NEXT:    %[[T:.+]] = ring.as_ring %[[B]] : !ring.buffer<16> -> !ntt
// CHECK:         %[[R:.+]] = ring.after %[[T]],
// CHECK-NEXT:    ring.constant 1 :
// CHECK-NEXT:    ring.to_ring %[[R]] :
// CHECK-NEXT:    ring.becomes %[[T]], 0 :
// CHECK-NEXT:    %[[W:.+]] = ring.buffer_view %[[B]], 8 :
// CHECK-NEXT:    %[[L:.+]] = ring.as_ring %[[W]] :
// CHECK-NEXT:    ring.becomes %[[L]], 2 :
// CHECK-NEXT:    func.return %[[R]],
func.func @results(%x: !c) -> (!e, !c, !hi_e) {
  %n = ring.neg %x : !c
  %e = ring.ntt %n : !c -> !e
  %one = ring.constant 1 : !c
  %v = ring.to_ring %e : !e -> !hi_e
  func.return %e, %one, %v : !e, !c, !hi_e
}

// A table is storage too. Its op gives it its own label, and any other is one more op.
// CHECK-LABEL: func.func @tables
// CHECK-NEXT:    %[[T:.+]] = ring.table 1 : !ntt
// CHECK:         %[[D:.+]] = ring.dense {{.*}} : !coeff
// CHECK-NEXT:    %[[S:.+]] = ring.as_ring %[[D]] : !coeff -> !ntt
// CHECK-NEXT:    ring.buffer_view %[[T]], 8 :
// CHECK:         ring.becomes %[[S]], 1 :
func.func @tables() -> (!hi_e, !e) {
  %t = ring.table 1 : !e
  %v = ring.to_ring %t : !e -> !hi_e
  %d = ring.dense {residues = dense<3> : tensor<2x8xi64>} : !c
  %slots = ring.as_ring %d : !c -> !e
  func.return %v, %slots : !hi_e, !e
}
