// RUN: ren-opt %s --allow-unregistered-dialect --symbol-dce | filecheck %s
// RUN: ren-opt %s --allow-unregistered-dialect --symbol-dce | filecheck %s --check-prefix=GONE
// RUN: not ren-opt %s --allow-unregistered-dialect -p 'func.func(symbol-dce)' 2>&1 \
// RUN:   | filecheck %s --check-prefix=NESTED

// GONE-NOT: dead

// NESTED: error: pass 'symbol-dce' needs the whole module, so it cannot be nested in 'func.func(...)'

// CHECK: func.func private @called
// CHECK: func.func private @listed
// CHECK: func.func private @opaque
// CHECK: func.func @root
// CHECK: func.func private @reached
func.func private @called()
func.func private @listed()
func.func private @opaque()
func.func private @dead_declaration()
func.func private @dead_ping() {
  call @dead_pong() : () -> ()
  return
}
func.func private @dead_pong() {
  call @dead_ping() : () -> ()
  return
}
"memref.global"() <{sym_name = "dead_table", sym_visibility = "private", type = memref<1xi8>, initial_value}> : () -> ()
func.func @root() {
  call @called() : () -> ()
  "foo.op"() {a = [{b = @listed}], c = #foo.ref<@opaque>, d = @inner::@reached} : () -> ()
  return
}
module @inner {
  func.func private @reached()
  func.func private @dead_inside()
}
