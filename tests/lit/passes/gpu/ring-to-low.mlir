// RUN: ren-opt %s --pass-pipeline='builtin.module(ren-optimize,ring-to-low{target=gpu})' -o %t.loom
// RUN: %uncommented %t.loom | filecheck %s
// RUN: ren-translate %t.loom --to ptx --cpu sm_90 | filecheck %s --check-prefix=PTX
// RUN: not ren-opt %s --pass-pipeline='builtin.module(ring-to-low{target=tpu})' 2>&1 | filecheck %s --check-prefix=BAD
!c = !ring.poly<4096, [40961, 65537, 114689], coeff>
!e = !ring.poly<4096, [40961, 65537, 114689], ntt>

// A transform is two kernels. Each thread loads eight entries, and meets the others at barriers.
// CHECK-LABEL: low.kernel.def target<ren.portable> workgroup_size(256, 1, 1) @ntt_i32q30${{[0-9a-f]+}}_columns(
// CHECK-NEXT:    %thread = live_in<gpu.thread_id.x>
// CHECK-NEXT:    %workgroup = live_in<gpu.workgroup_id.x>
// CHECK-NEXT:    %limb = live_in<gpu.workgroup_id.y>
// CHECK-COUNT-8: load.i64 {{.*}}stream = 2}
// CHECK:         storage {byte_alignment = 8, byte_length = 8192} : low.storage<workgroup>
// CHECK-COUNT-8: store.i32 %{{[0-9]+}}, %tile
// CHECK-NEXT:    barrier
// CHECK-COUNT-8: load.i32 %tile
// CHECK-NOT:     barrier
// CHECK-COUNT-8: store.i64
// CHECK-NEXT:    return

// The product is fused into the second.
// CHECK-LABEL: low.kernel.def {{.*}} @ntt_i32q30${{[0-9a-f]+}}_rows(
// CHECK:         mul_lo32.i64
// CHECK-NOT:   low.kernel.def

// Two dispatches do all three limbs, with no workspace.
// CHECK:       low.func.def public target<ren.portable> abi(command_program, {end = 2,
// CHECK-SAME:    launches = [0, 0, 256, 2, 3, 14, [[BYTES:[0-9]+]], 1, 1, 256, 2, 3, 14, [[BYTES]],
// CHECK-SAME:    workspace = 0}) @scaled()

// PTX: .target sm_90
// PTX: .visible .entry ntt_i32q30${{[0-9a-f]+}}_columns(
// PTX: .reqntid 256, 1, 1
// PTX: ld.global.nc.b
// PTX: st.shared.b32
// PTX: bar.sync
// PTX: .visible .entry ntt_i32q30${{[0-9a-f]+}}_rows(

// BAD: error: target must be cpu or gpu, not 'tpu'
func.func @scaled(%x: !c, %y: !e) -> !e {
  %e = ring.ntt %x : !c -> !e
  %z = ring.mul %e, %y : !e
  func.return %z : !e
}
