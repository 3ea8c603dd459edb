// RUN: ren-opt %s --modulo-schedule='report' --modulo-schedule='budget=1' \
// RUN:   --modulo-schedule='objective=max-live register-limit=1' --mlir-print-ir-after-all 2>&1 \
// RUN:   | filecheck %s

// The recurrence leaves two gaps of two cycles on the divider, and the third divide fits neither.
loop.body @divides {
  loop.resource @DIV (capacity = 1)
  loop.op @first GENERIC on @DIV (latency = 6, occupancy = 4)
  loop.op @second GENERIC on @DIV (latency = 6, occupancy = 4)
  loop.op @third GENERIC on @DIV (latency = 20, occupancy = 4, vgpr_def = 1)
  loop.edge @first -> @second FLOW
  loop.edge @second -> @first FLOW (distance = 1)
}

// CHECK:      modulo-schedule.mlir:6:1: remark: divides
// CHECK-NEXT:   II         14 (proved optimal)
// CHECK-NEXT:   MII        12 (ResMII 12, RecMII 12)
// CHECK-NEXT:   bound by   resource DIV; cycle first -> second -> first (delay 12, distance 1)
// CHECK-NEXT:   stages     1 (length 20)
// CHECK-NEXT:   registers  MaxLive 2; third has the most copies in flight, 2
// CHECK-NEXT:   busy       DIV 86%
// CHECK:      loop.schedule (ii = 14, lower_bound = 14) {
// CHECK:        loop.start @first at 4
// CHECK-NEXT:   loop.start @second at 10
// CHECK-NEXT:   loop.start @third at 0

// CHECK:      remark: the search ran out of budget: II 14 is not proved optimal, and the lower bound is 12
// CHECK:      loop.schedule (ii = 14) {

// CHECK:      loop.schedule (ii = 20, lower_bound = 20, register_limit = 1) {
// CHECK-NEXT:   // II 20 (proved optimal within 1 registers), MII 12
