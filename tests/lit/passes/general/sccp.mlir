// RUN: ren-opt %s --sccp | filecheck %s

// Only a branch that never runs could change %k, and it never runs because %k stays 1.
// CHECK-LABEL: func.func @around_a_loop
// CHECK:         scf.for
// CHECK:           %same = arith.constant true
// CHECK:             arith.addi
// CHECK:         %twice = arith.constant 2 : i32
// CHECK-NEXT:    func.return %twice
func.func @around_a_loop(%n: i32) -> i32 {
  %one = arith.constant 1 : i32
  %r = scf.for %i = %one to %n step %one iter_args(%k = %one) -> i32 : i32 {
    %same = arith.cmpi eq, %k, %one : i32
    %next = scf.if %same -> i32 {
      scf.yield %k : i32
    } else {
      %more = arith.addi %k, %i : i32
      scf.yield %more : i32
    }
    scf.yield %next : i32
  }
  %twice = arith.addi %r, %r : i32
  return %twice : i32
}

// Zeros of two signs are two constants, and a division by zero is none.
// CHECK-LABEL: func.func @not_constant
// CHECK:       ^end(%z: f32, %d: i32):
// CHECK-NEXT:    %[[D:.*]] = arith.constant 0 : i32
// CHECK-NEXT:    %q = arith.divui %[[D]], %[[D]]
// CHECK-NEXT:    func.return %z, %q
func.func @not_constant(%c: i1) -> (f32, i32) {
  %plus = arith.constant 0.0 : f32
  %minus = arith.constant -0.0 : f32
  %zero = arith.constant 0 : i32
  cf.cond_br %c, ^end(%plus, %zero : f32, i32), ^end(%minus, %zero : f32, i32)
^end(%z: f32, %d: i32):
  %q = arith.divui %d, %d : i32
  return %z, %q : f32, i32
}

// CHECK-LABEL: func.func @polys
// CHECK-NEXT:    %a = ring.constant 3
// CHECK-NEXT:    %[[THREE:.*]] = ring.constant 3
// CHECK-NEXT:    scf.if
// CHECK:         ring.mul %x, %[[THREE]]
!p = !ring.poly<8, [17], coeff>
func.func @polys(%c: i1, %x: !p) -> !p {
  %a = ring.constant 3 : !p
  %k = scf.if %c -> !p {
    scf.yield %a : !p
  } else {
    %b = ring.constant 3 : !p
    scf.yield %b : !p
  }
  %r = ring.mul %x, %k : !p
  return %r : !p
}
