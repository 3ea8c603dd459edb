// RUN: ren-opt %s --ckks-to-ring | filecheck %s
#params = #ckks.params<n = 8, moduli = [1073741441], special = [1073741329], depth = 0, digit = 1, scale_bits = 20, value_bits = 4, security = none>
!v = !ckks.ct<4, level 0>

// Rotations that are only added together are one routine, with one division for each part.
// CHECK:         func.func private @[[SUM:rotation_sum[0-9]+]](
// CHECK-COUNT-2:   ring.rescale
// CHECK-NOT:       ring.rescale
// CHECK:         func.func @both(
// CHECK:           func.call @[[SUM]](%x_c0, %x_c1, %rotation
// CHECK-NOT:       func.call
func.func @both(%x: !v) -> !v attributes {ckks.params = #params} {
  %a = ckks.rotate %x, 1 : !v
  %b = ckks.rotate %x, 2 : !v
  %c = ckks.add %a, %b : !v
  func.return %c : !v
}
