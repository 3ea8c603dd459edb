// DEFINE: %{opt} = ren-opt --load-plugin %S/Inputs/toy_plugin.py
// RUN: %{opt} %s --verify-roundtrip | filecheck %s
// RUN: %{opt} %s --mlir-print-op-generic --mlir-print-local-scope --mlir-print-debuginfo \
// RUN:   | filecheck %s --check-prefix=GENERIC

// CHECK:      !box = !toy.box<2>
// CHECK-NEXT: !box1 = !toy.box<3>
// CHECK-NEXT: builtin.module {
// CHECK-NEXT:   func.func @f(%a: !box) -> !box1 {
// CHECK-NEXT:     %b = toy.shake %a : !box -> !box1
// CHECK-NEXT:     func.return %b : !box1

// GENERIC-NOT:  !box
// GENERIC:      "builtin.module"() ({
// GENERIC:      ^bb0(%a: !toy.box<2> loc("{{.*}}printing.mlir":20:16)):
// GENERIC-NEXT:   %b = "toy.shake"(%a) : (!toy.box<2>) -> !toy.box<3> loc("{{.*}}printing.mlir":21:10)
// GENERIC-NEXT:   "func.return"(%b) : (!toy.box<3>) -> () loc("model.py":7:3)
!small = !toy.box<2>
module {
  func.func @f(%a: !small) -> !toy.box<3> {
    %b = toy.shake %a : !small -> !toy.box<3>
    return %b : !toy.box<3> loc(#defined_below)
  }
}
#defined_below = loc("model.py":7:3)
