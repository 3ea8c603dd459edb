// RUN: ren-opt %s --ckks-manage-levels --split-input-file --verify-diagnostics | filecheck %s
!v = !ckks.ct<4>

// Two products and an argument are added at the squared scale, and share one key switch.
// CHECK-LABEL: func.func @late(%x: !ckks.ct<4, level 1>, %y: !ckks.ct<4, level 1>) -> !ckks.ct<4, level 0>
// CHECK-NEXT:    %[[XX:.+]] = ckks.mul %x, %x : !ckks.ct<4, level 1> -> !ckks.ct<4, level 1, squared, parts 3>
// CHECK-NEXT:    %[[X:.+]] = ckks.adjust %x : !ckks.ct<4, level 1> -> !ckks.ct<4, level 1, squared>
// CHECK-NEXT:    %[[A:.+]] = ckks.add %[[XX]], %[[X]]
// CHECK-NEXT:    %[[YY:.+]] = ckks.mul %y, %y
// CHECK-NEXT:    %[[B:.+]] = ckks.add %[[A]], %[[YY]]
// CHECK-NEXT:    %[[C:.+]] = ckks.relinearize %[[B]]
// CHECK-NEXT:    %[[D:.+]] = ckks.rescale %[[C]]
// CHECK-NEXT:    func.return %[[D]]
func.func @late(%x: !v, %y: !v) -> !v {
  %xx = ckks.mul %x, %x : !v
  %yy = ckks.mul %y, %y : !v
  %a = ckks.add %xx, %x : !v
  %b = ckks.add %a, %yy : !v
  func.return %b : !v
}

// The rotation waits until the limbs that it does not need are gone.
// CHECK-LABEL: func.func @early(%x: !ckks.ct<4, level 2>)
// CHECK:         ckks.adjust %x : !ckks.ct<4, level 2> -> !ckks.ct<4, level 1, squared>
// CHECK:         ckks.rotate %{{.+}}, 1 : !ckks.ct<4, level 0>
func.func @early(%x: !v) -> !v {
  %x2 = ckks.mul %x, %x : !v
  %x4 = ckks.mul %x2, %x2 : !v
  %r = ckks.rotate %x, 1 : !v
  %y = ckks.add %x4, %r : !v
  func.return %y : !v
}

// -----

// expected-error @below {{'ckks-manage-levels' needs 'ckks-lower-linear' to run first}}
func.func @unlowered(%x: !ckks.ct<4>) -> !ckks.ct<1> {
  %y = ckks.sum %x : !ckks.ct<4> -> !ckks.ct<1>
  func.return %y : !ckks.ct<1>
}
