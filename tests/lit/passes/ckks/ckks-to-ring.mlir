// RUN: ren-opt %s --ckks-to-ring | filecheck %s
// RUN: ren-opt %s --ckks-to-ring | ren-opt --ren-optimize | filecheck %s --check-prefix PLANNED
#params = #ckks.params<n = 8, moduli = [1073741441], special = [1073741329], depth = 0, digit = 1, scale_bits = 20, value_bits = 4, security = none>
!v = !ckks.ct<4, level 0>

// One routine serves both rotations: each call gives it a key and a Galois element.
// CHECK:       func.func private @[[ROTATE:rotate[0-9]+]](
// CHECK-NOT:   func.func private @rotate
// CHECK:       func.func @sum(%x_c0: !{{.+}}, %x_c1: !
// CHECK-SAME:    %[[B1:rotation1_b0]]: !{{[a-z0-9]+}} {ckks.key = "rotation 1"}
// CHECK-SAME:    %[[B2:rotation2_b0]]: !{{[a-z0-9]+}} {ckks.key = "rotation 2"}
// CHECK:         %[[G2:.+]] = ring.constant 9 : !ring.int
// CHECK:         func.call @[[ROTATE]](%x_c0, %x_c1, %[[B2]], %rotation2_a0, %[[G2]])
// CHECK:         func.call @[[ADD:combine[0-9]+]](
// CHECK:         %[[G1:.+]] = ring.constant 5 : !ring.int
// CHECK:         func.call @[[ROTATE]](%{{.+}}, %[[B1]], %rotation1_a0, %[[G1]])
// CHECK:         func.call @[[ADD]](
// CHECK-NOT:     ckks.add

// PLANNED: limb.
func.func @sum(%x: !v) -> !v attributes {ckks.params = #params} {
  %a = ckks.rotate %x, 2 : !v
  %b = ckks.add %x, %a : !v
  %c = ckks.rotate %b, 1 : !v
  %d = ckks.add %b, %c : !v
  func.return %d : !v
}
