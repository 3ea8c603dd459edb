// RUN: ren-opt %s --mlir-print-local-scope -p ren-pipeline,split-limbs | filecheck %s --check-prefix=BEFORE
// RUN: ren-opt %s --mlir-print-local-scope -p ren-pipeline,split-limbs,order-limbs | filecheck %s
!c = !ring.poly<8, [17, 97], coeff>
!e = !ring.poly<8, [17, 97], ntt>

// Kernel by kernel becomes limb by limb, with the same four launches.
// BEFORE:     limb.launch : !ring.poly<8, [17]>
// BEFORE:       limb.ntt
// BEFORE:     limb.launch : !ring.poly<8, [97]>
// BEFORE:       limb.ntt
// BEFORE:     limb.launch : !ring.poly<8, [17]>
// BEFORE:       limb.mul
// CHECK:      limb.launch : !ring.poly<8, [17]>
// CHECK-NOT:  limb.launch
// CHECK:        limb.ntt
// CHECK:      limb.launch : !ring.poly<8, [17]>
// CHECK-NOT:  limb.launch
// CHECK:        limb.mul
// CHECK:      limb.launch : !ring.poly<8, [97]>
// CHECK:        limb.ntt
// CHECK:      limb.launch : !ring.poly<8, [97]>
// CHECK:        limb.mul
// CHECK-NOT:  limb.launch
func.func @square(%x: !c) -> !e {
  %e = ring.ntt %x : !c -> !e
  %square = ring.mul %e, %e : !e
  func.return %square : !e
}

// Both sums of the digits come before either transform, so that they can share a pass.
// CHECK-LABEL: func.func @converts
// CHECK:         limb.launch : !ring.poly<8, [113]>
// CHECK:           limb.lift
// CHECK-NOT:     limb.ntt
// CHECK:         limb.launch : !ring.poly<8, [193]>
// CHECK:           limb.lift
// CHECK:         limb.launch : !ring.poly<8, [113]>
// CHECK:           limb.ntt
func.func @converts(%x: !c) -> !ring.poly<8, [113, 193], ntt> {
  %r = ring.to_ring %x : !c -> !ring.poly<8, [113, 193], coeff>
  %e = ring.ntt %r : !ring.poly<8, [113, 193], coeff> -> !ring.poly<8, [113, 193], ntt>
  func.return %e : !ring.poly<8, [113, 193], ntt>
}
