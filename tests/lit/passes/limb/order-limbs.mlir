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
