// RUN: %roundtrip | filecheck %s

// Options come back in a fixed order. The figures in comments are worked out when printing.
// CHECK-LABEL: loop.body @"dot product" {
// CHECK-NEXT:    loop.resource @MEM (capacity = 2)
// CHECK-NEXT:    loop.resource @FP
// CHECK-NEXT:    loop.op @x GENERIC on @MEM (latency = 4, occupancy = 1, vgpr_def = 1, k_offset = K0)
// CHECK-NEXT:    loop.op @"%sum" GENERIC on @FP (latency = 3) attributes {note = "kept"}
// CHECK-NEXT:    loop.edge @x -> @"%sum" FLOW
// CHECK-NEXT:    loop.edge @"%sum" -> @"%sum" FLOW (distance = 1, latency = 2)
// CHECK-NEXT:    loop.ordering {
// CHECK-NEXT:      // order [0, 1]
// CHECK-NEXT:      // makespan 7, vgpr_peak 1
// CHECK:         loop.schedule (ii = 3) {
// CHECK-NEXT:      // II 3 (best found; not proved optimal, the lower bound is 2), MII 2
// CHECK-NEXT:      // stages 2, length 7, MaxLive 2
// CHECK-NEXT:      loop.start @"%sum" at 4
// CHECK-NEXT:      loop.start @x at 0
loop.body @"dot product" {
  loop.resource @MEM (capacity = 2)
  loop.resource @FP
  loop.op @x GENERIC on @MEM (k_offset = K0, vgpr_def = 1, occupancy = 1, latency = 4)
  loop.op @"%sum" GENERIC on @FP (latency = 3) attributes {note = "kept"}
  loop.edge @x -> @"%sum" FLOW
  loop.edge @"%sum" -> @"%sum" FLOW (latency = 2, distance = 1)
  loop.ordering {
    loop.issue @x
    loop.issue @"%sum"
  }
  loop.schedule (ii = 3) {
    loop.start @"%sum" at 4
    loop.start @x at 0
  }
}

// CHECK-LABEL: loop.body @empty {
// CHECK-NEXT:  }
loop.body @empty {}
