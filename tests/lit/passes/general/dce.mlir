// RUN: ren-opt %s --allow-unregistered-dialect --dce | filecheck %s
// RUN: ren-opt %s --allow-unregistered-dialect --dce | filecheck %s --check-prefix=GONE

// GONE-NOT: dead

// CHECK-LABEL: func.func @f
// CHECK-NEXT:    %zero = arith.constant 0
// CHECK-NEXT:    %unfolded = arith.addi %i, %zero
// CHECK-NEXT:    scf.if %c
// CHECK-NEXT:      memref.store %unfolded
// CHECK:         cf.assert
// CHECK-NEXT:    func.call @g
// CHECK-NEXT:    "foo.jump"
// CHECK-NEXT:  ^next:
// CHECK-NEXT:    func.return
!p = !ring.poly<8, [17], coeff>
func.func private @g() -> i32
func.func @f(%c: i1, %i: i32, %m: memref<i32>, %x: !p) {
  %zero = arith.constant 0 : i32
  %unfolded = arith.addi %i, %zero : i32
  %dead_load = memref.load %m[] : memref<i32>
  %dead_if = scf.if %c -> i32 { scf.yield %dead_load : i32 } else { scf.yield %i : i32 }
  %dead_poly = ring.mul %x, %x : !p
  scf.if %c {
    %dead_inside = arith.muli %dead_if, %i : i32
    memref.store %unfolded, %m[] : memref<i32>
  }
  cf.assert %c, "stays"
  %unused = call @g() : () -> i32
  "foo.jump"()[^next] : () -> ()
^dead:
  cf.br ^next
^next:
  return
}
