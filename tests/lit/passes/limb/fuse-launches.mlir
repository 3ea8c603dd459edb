// RUN: ren-opt %s -p ren-pipeline,split-limbs,fuse-launches | filecheck %s
!c = !ring.poly<8, [17], coeff>
!e = !ring.poly<8, [17], ntt>
!other = !ring.poly<8, [97], coeff>

// CHECK-LABEL: func.func @into_both_ends
// CHECK:         limb.launch
// CHECK-NEXT:      %[[LIFTED:.*]] = limb.lift
// CHECK-NEXT:      %[[E:.*]] = limb.ntt %[[LIFTED]]
// CHECK-NEXT:      %[[U:.*]] = limb.read
// CHECK-NEXT:      %[[PRODUCT:.*]] = limb.mul %[[E]], %[[U]]
// CHECK-NEXT:      limb.yield %[[PRODUCT]]
// CHECK-NOT:     limb.launch
func.func @into_both_ends(%x: !other, %u: !e) -> !e {
  %lifted = ring.to_ring %x, nonnegative : !other -> !c
  %e = ring.ntt %lifted : !c -> !e
  %product = ring.mul %e, %u : !e
  func.return %product : !e
}

// Two results from one reading of the inputs, with the permutation done as they are read.
// CHECK-LABEL: func.func @several_outputs
// CHECK:         %{{.*}}, %{{.*}} = limb.launch
// CHECK-NEXT:      limb.permute %{{.*}}, 3
// CHECK-NEXT:      limb.read
// CHECK-NEXT:      %[[SUM:.*]] = limb.add
// CHECK-NEXT:      %[[PRODUCT:.*]] = limb.mul
// CHECK-NEXT:      limb.yield %[[SUM]], %[[PRODUCT]]
// CHECK-NOT:     limb.launch
func.func @several_outputs(%u: !e, %v: !e) -> (!e, !e) {
  %turned = ring.automorphism %u, 3 : !e
  %sum = ring.add %turned, %v : !e
  %product = ring.mul %turned, %v : !e
  func.return %sum, %product : !e, !e
}

// A permutation needs the whole of its operand, so the transform must finish first.
// CHECK-LABEL: func.func @gather_stays_apart
// CHECK:         %[[WHOLE:.*]] = limb.launch
// CHECK:           limb.ntt
// CHECK:         limb.launch
// CHECK-NEXT:      limb.permute %[[WHOLE]], 5
func.func @gather_stays_apart(%x: !c) -> !e {
  %e = ring.ntt %x : !c -> !e
  %turned = ring.automorphism %e, 5 : !e
  func.return %turned : !e
}

// 3 * (5u - v) takes two products either way, and as 15u + 14v only one reduction.
// 3 * (u + v) would take one more.
// CHECK-LABEL: func.func @factors
// CHECK-DAG:     limb.scale %{{.*}}, 15
// CHECK-DAG:     limb.scale %{{.*}}, 14
// CHECK-NOT:     limb.scale
// CHECK-LABEL: func.func @one_factor
// CHECK:         %[[SUM:.*]] = limb.add
// CHECK-NEXT:    limb.scale %[[SUM]], 3
func.func @factors(%u: !e, %v: !e) -> !e {
  %five = ring.scale %u, 5 : !e
  %difference = ring.sub %five, %v : !e
  %result = ring.scale %difference, 3 : !e
  func.return %result : !e
}
func.func @one_factor(%u: !e, %v: !e) -> !e {
  %sum = ring.add %u, %v : !e
  %result = ring.scale %sum, 3 : !e
  func.return %result : !e
}
