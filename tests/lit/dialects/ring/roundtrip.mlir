// RUN: %roundtrip | filecheck %s
!c = !ring.poly<8, [17, 97], coeff>
!e = !ring.poly<8, [17, 97], ntt>
!p = !ring.poly<8, [17, 97]>
!big = !ring.poly<8, [17, 97, 113], coeff, i64>
!narrow = !ring.poly<8, [17], ntt, 32>

// CHECK-DAG: !coeff = !ring.poly<8, [17, 97], coeff>
// CHECK-DAG: !poly = !ring.poly<8, [17, 97]>
// CHECK-DAG: = !ring.poly<8, [17, 97, 113], coeff>
// CHECK-DAG: = !ring.poly<8, [17], ntt, i32>

// Operand types that are all alike shrink to one, and the result's goes if it is that too.
// CHECK-LABEL: func.func @polys
// CHECK-NEXT:    ring.constant -36893488147419103233 : !coeff
// CHECK-NEXT:    ring.add %x, %k : !coeff{{$}}
// CHECK-NEXT:    ring.mul %s, %u : !coeff, !ntt -> !poly
// CHECK-NEXT:    ring.rotate %m, -3 {note = "kept"} : !poly
// CHECK-NEXT:    ring.to_ring %r, nonnegative : !poly -> !coeff1
// CHECK-NEXT:    ring.copy %l, "cpu" : !coeff1
func.func @polys(%x: !c, %u: !e, %unused: !narrow) -> !big {
  %k = ring.constant -36893488147419103233 : !c
  %s = ring.add %x, %k : (!c, !c) -> !c
  %m = ring.mul %s, %u : !c, !e -> !p
  %r = ring.rotate %m, -3 {note = "kept"} : !p
  %l = ring.to_ring %r, nonnegative : !p -> !big
  %h = ring.copy %l, cpu : !big
  func.return %h : !big
}

// CHECK-LABEL: func.func @memory
// CHECK-NEXT:    ring.buffer : !ring.buffer<16>
// CHECK:         ring.kernel %t, %x : !coeff -> !ring.token {
// CHECK-NEXT:      ring.slot 0 : !ring.buffer<16>
// CHECK:           ring.sink %stored : !ring.token
// CHECK:         ring.becomes %t, 0 : !coeff
func.func @memory(%x: !c) -> !c {
  %w = ring.buffer : !ring.buffer<16>
  %t = ring.as_ring %w : !ring.buffer<16> -> !c
  %done = ring.kernel %t, %x : !c -> !ring.token {
    %out = ring.slot 0 : !ring.buffer<16>
    %i = ring.gidx : !ring.int
    %to = ring.index %out, %i : !ring.buffer<16>, !ring.int -> !ring.ref
    %v = ring.mod_reduce %i : !ring.int
    %stored = ring.store %to, %v : !ring.ref, !ring.int -> !ring.token
    ring.sink %stored : !ring.token
  }
  %r = ring.after %t, %done : !c, !ring.token -> !c
  ring.becomes %t, 0 : !c
  func.return %r : !c
}
