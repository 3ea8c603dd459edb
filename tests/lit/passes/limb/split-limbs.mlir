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

// The digits are those of x + 824, which is never negative, and 824 is 8 modulo 17. The second
// is (x1 + 824 - first) / 17, and 1/17 is 40 modulo 97. The sum starts from -824, or 80 modulo 113.
// CHECK-LABEL: func.func @exact_base_conversion
// CHECK:         %[[FIRST:.*]] = limb.launch : !ring.poly<8, [17]> {
// CHECK:           limb.fill 8
// CHECK:         %[[SECOND:.*]] = limb.launch : !ring.poly<8, [97]> {
// CHECK:           limb.scale %{{.*}}, 40
// CHECK:           limb.lift %[[FIRST]]
// CHECK-NEXT:      limb.scale %{{.*}}, 57
// CHECK:         limb.launch : !ring.poly<8, [113]> {
// CHECK-NEXT:      limb.fill 80
// CHECK-NEXT:      limb.lift %[[FIRST]]
// CHECK-NEXT:      limb.add
// CHECK-NEXT:      %[[HIGH:.*]] = limb.lift %[[SECOND]]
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
