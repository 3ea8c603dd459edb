// DEFINE: %{opt} = ren-opt %s --load-plugin %S/Inputs/toy_plugin.py -o %t
// RUN: %{opt} --pass-pipeline='builtin.module(func.func(toy-tag{word=a},toy-act{how=idle}),toy-tag)' \
// RUN:   --dump-pass-pipeline --mlir-print-ir-after-all --mlir-print-ir-after-change --mlir-timing \
// RUN:   2>&1 | filecheck %s
// RUN: not %{opt} --toy-tag --toy-act=how=break --mlir-print-ir-after-failure \
// RUN:   --mlir-print-ir-before=toy-tag 2>&1 | filecheck %s --check-prefix=FAILURE

func.func @f() {
  return
}
func.func @g() {
  call @f() : () -> ()
  return
}

// CHECK:      Pass Manager with 2 passes:
// CHECK-NEXT: builtin.module(func.func(toy-tag{word=a},toy-act{how=idle}),toy-tag)
// CHECK:      // -----// IR Dump After ToyTag (toy-tag) //----- //
// CHECK-NEXT: func.func @f() attributes {tag = "a"} {
// CHECK-NOT:  toy-act
// CHECK:      // -----// IR Dump After ToyTag (toy-tag) //----- //
// CHECK-NEXT: func.func @g() attributes {tag = "a"} {
// CHECK-NOT:  toy-act
// CHECK:      // -----// IR Dump After ToyTag (toy-tag) //----- //
// CHECK-NEXT: builtin.module {
// CHECK-NEXT:   func.func @f() attributes {tag = "ax"} {
// CHECK:        func.func @g() attributes {tag = "ax"} {
// CHECK:      Execution time report
// CHECK:      %) Parser
// CHECK-NEXT: %) 'func.func' Pipeline
// CHECK-NEXT: %) ToyTag (toy-tag)
// CHECK-NEXT: %) ToyAct (toy-act)
// CHECK-NEXT: %) ToyTag (toy-tag)
// CHECK-NEXT: %) Output
// CHECK-NEXT: %) Rest
// CHECK-NEXT: (100.0%) Total

// FAILURE:      // -----// IR Dump Before ToyTag (toy-tag) //----- //
// FAILURE-NEXT: builtin.module {
// FAILURE-NEXT:   func.func @f() {
// FAILURE-NOT:  IR Dump After ToyTag
// FAILURE:      // -----// IR Dump After ToyAct Failed (toy-act) //----- //
// FAILURE-NEXT: "builtin.module"() ({
// FAILURE:      dumps.mlir:12:3: error: 'func.call' op ends a block of 'func.func' but is not a terminator
// FAILURE-NEXT:   call @f() : () -> ()
// FAILURE-NEXT:   ^
// FAILURE-NEXT: note: the IR was left like this by pass 'toy-act'
