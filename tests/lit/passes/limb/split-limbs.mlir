// RUN: ren-opt %s --split-input-file --verify-diagnostics --mlir-print-local-scope -p ren-pipeline,split-limbs | filecheck %s
!c = !ring.poly<8, [17, 97], coeff>
!low = !ring.poly<8, [97], coeff>

// The view costs nothing, and the limb that it leaves out is never computed.
// CHECK-LABEL: func.func @only_needed_limbs
// CHECK-NEXT:    %[[X:.*]] = limb.row %x, 1
// CHECK-NEXT:    %[[E:.*]] = limb.launch : !ring.poly<8, [97]> {
// CHECK-NEXT:      %[[READ:.*]] = limb.read %[[X]]
// CHECK-NEXT:      %[[NTT:.*]] = limb.ntt %[[READ]]
// CHECK-NEXT:      limb.yield %[[NTT]]
// CHECK-NEXT:    }
// CHECK-NEXT:    %[[R:.*]] = limb.assemble %[[E]]
// CHECK-NEXT:    func.return %[[R]]
func.func @only_needed_limbs(%x: !c) -> !ring.poly<8, [97], ntt> {
  %e = ring.ntt %x : !c -> !ring.poly<8, [17, 97], ntt>
  %v = ring.to_ring %e : !ring.poly<8, [17, 97], ntt> -> !ring.poly<8, [97], ntt>
  func.return %v : !ring.poly<8, [97], ntt>
}

// The second digit is (x1 - x0) / 17, and 1/17 is 40 modulo 97.
// CHECK-LABEL: func.func @exact_base_conversion
// CHECK-DAG:     %[[X0:.*]] = limb.row %x, 0
// CHECK:         %[[DIGIT:.*]] = limb.launch : !ring.poly<8, [97]> {
// CHECK:           limb.scale %{{.*}}, 40
// CHECK-NEXT:      limb.lift_balanced %[[X0]]
// CHECK-NEXT:      limb.scale %{{.*}}, 57
// CHECK:         limb.launch : !ring.poly<8, [113]> {
// CHECK-NEXT:      limb.lift_balanced %[[X0]]
// CHECK-NEXT:      %[[HIGH:.*]] = limb.lift_balanced %[[DIGIT]]
// CHECK-NEXT:      limb.scale %[[HIGH]], 17
// CHECK-NEXT:      limb.add
func.func @exact_base_conversion(%x: !c) -> !ring.poly<8, [113], coeff> {
  %r = ring.to_ring %x : !c -> !ring.poly<8, [113], coeff>
  func.return %r : !ring.poly<8, [113], coeff>
}

// A result that is an argument is copied, since results are in fresh storage.
// CHECK-LABEL: func.func @passes_through
// CHECK:         limb.launch
// CHECK-NEXT:      %[[COPY:.*]] = limb.read
// CHECK-NEXT:      limb.yield %[[COPY]]
func.func @passes_through(%x: !low) -> !low {
  func.return %x : !low
}
