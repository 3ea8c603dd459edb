// RUN: ren-opt %s | filecheck %s

// As in MLIR, a lone result type needs no parentheses.
// CHECK: scf.if %c -> (i32) {
// CHECK: scf.for {{.*}} -> (i32) {
func.func @f(%c: i1, %a: i32, %n: index) -> i32 {
  %b = scf.if %c -> i32 {
    scf.yield %a : i32
  } else {
    scf.yield %a : i32
  }
  %d = scf.for %i = %n to %n step %n iter_args(%x = %b) -> i32 {
    scf.yield %x : i32
  }
  return %d : i32
}
