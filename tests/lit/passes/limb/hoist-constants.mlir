// RUN: ren-opt %s -p ren-pipeline,split-limbs,hoist-constants | filecheck %s
!c = !ring.poly<8, [17], coeff>
!e = !ring.poly<8, [17], ntt>

// The key's transform moves to the front and runs once; the other stays in every call.
// CHECK-LABEL: func.func @times_key
// CHECK-NEXT:    %[[KEY:.*]] = limb.row %key
// CHECK-NEXT:    limb.launch {once}
// CHECK-NEXT:      limb.read %[[KEY]]
// CHECK-NEXT:      limb.ntt
// CHECK-NOT:     once
// CHECK:           limb.ntt
// CHECK-NOT:     once
func.func @times_key(%x: !c, %key: !c {ring.constant}) -> !e {
  %product = ring.mul %x, %key : !c -> !ring.poly<8, [17]>
  %e = ring.ntt %product : !ring.poly<8, [17]> -> !e
  func.return %e : !e
}

// A result is written at every call.
// CHECK-LABEL: func.func @constant_result
// CHECK-NOT:     once
// CHECK:         func.return
func.func @constant_result(%key: !c {ring.constant}) -> !e {
  %e = ring.ntt %key : !c -> !e
  func.return %e : !e
}
