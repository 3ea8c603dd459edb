// RUN: ren-opt %s -p ren-pipeline,'ring-to-low{vector-bits=256 fma=true}' | ren-opt --verify-roundtrip | filecheck %s
// RUN: ren-opt %s -p 'ren-pipeline,ring-to-low{vector-bits=128 fma=false}' | filecheck %s --check-prefix=PLAIN
// RUN: not ren-opt %s --ring-to-low 2>&1 | filecheck %s --check-prefix=EARLY

// Primes of 30, 50 and 60 bits, and a second one of 50 that shares a kernel.
!c = !ring.poly<256, [1073738753, 1125899906826241, 1152921504606844417, 1125899906822657], coeff>
!e = !ring.poly<256, [1073738753, 1125899906826241, 1152921504606844417, 1125899906822657], ntt>

// CHECK-NOT:   func.func
// CHECK-LABEL: @ntt_i32q30${{[0-9a-f]+}}_stage0(
// CHECK:         low.scf.for
// CHECK:           mulhi_u.v8i32
// CHECK-LABEL: @ntt_i32q30${{[0-9a-f]+}}_lanes(
// CHECK:           shuffle.v8i32
// CHECK:           min_u.v8i32
// CHECK-LABEL: @ntt_f64q50${{[0-9a-f]+}}_stage0(
// CHECK:         low.scf.for
// CHECK:           round.v4f64
// CHECK:           fnma.v4f64
// CHECK-LABEL: @ntt_i64q60${{[0-9a-f]+}}_stage0(
// CHECK:           mul_lo32.v4i64
// CHECK-NOT:   def {{.*}}_stage0(

// The entry only describes the launches. The runtime walks them.
// CHECK:       low.func.def public
// CHECK-SAME:    end = 4
// CHECK-SAME:    inputs = [{domain = "coeff"
// CHECK-SAME:    kind = "ntt"
// CHECK-SAME:    version = 2
// CHECK-SAME:    workspace = 0
// CHECK-SAME:    @forward(
// CHECK-NEXT:    return

// PLAIN-NOT: f64
// PLAIN:     mulhi_u.v4i32
// PLAIN-NOT: f64
// PLAIN:     mulhi_u.i64
// PLAIN-NOT: f64

// EARLY: error: 'ring-to-low' needs 'bufferize' to run first
func.func @forward(%x: !c) -> !e {
  %e = ring.ntt %x : !c -> !e
  func.return %e : !e
}
