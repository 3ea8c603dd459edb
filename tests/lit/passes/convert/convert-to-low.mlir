// RUN: ren-opt %s --convert-to-low | filecheck %s

// A counted loop, with plain addresses, and a stream for each array that is promised apart.
// CHECK-LABEL: signature = "(f32, memref<?xf32>, memref<?xf32>) -> ()", written = [2]}) @axpy
// CHECK-SAME:    %x: reg<ren.ptr>, %x_size0: reg<ren.s : i64>, %y: reg<ren.ptr>
// CHECK:         low.scf.for signed [%c0 to %x_size0 step %c8] do(%i: reg<ren.s : i64>) {
// CHECK-NEXT:      %u = load.v8f32 %x, %i {stream = 1}
// CHECK-NEXT:      %v = load.v8f32 %y, %i {stream = 2}
// CHECK-NEXT:      %w = fma.v8f32 %s, %u, %v
// CHECK-NEXT:      store.v8f32 %w, %y, %i {stream = 2}
// CHECK-NEXT:    }
func.func @axpy(%a: f32, %x: memref<?xf32> {llvm.noalias}, %y: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  %n = memref.dim %x, %c0 : memref<?xf32>
  scf.for %i = %c0 to %n step %c8 {
    %s = vector.broadcast %a : f32 to vector<8xf32>
    %u = vector.load %x[%i] : memref<?xf32>, vector<8xf32>
    %v = vector.load %y[%i] : memref<?xf32>, vector<8xf32>
    %w = vector.fma %s, %u, %v : vector<8xf32>
    vector.store %w, %y[%i] : memref<?xf32>, vector<8xf32>
  }
  return
}

// The start of a row is computed outside the loop over it.
// CHECK-LABEL: @rows
// CHECK:         do(%i:
// CHECK-NEXT:      %[[ROW:[0-9]+]] = mul.i64 %i, %m_size1
// CHECK-NEXT:      do(%j:
// CHECK-NEXT:        %[[AT:[0-9]+]] = add.i64 %[[ROW]], %j
// CHECK-NEXT:        store.i16 %x, %m, %[[AT]]
func.func @rows(%m: memref<4x?xi16>, %x: i16, %n: index) {
  affine.for %i = 0 to 4 {
    affine.for %j = 0 to %n {
      affine.store %x, %m[%i, %j] : memref<4x?xi16>
    }
  }
  return
}

// Two arguments may be one array, and either may be a global that some function hands out.
// CHECK-LABEL: @streams
// CHECK:         store.i32 %x, %a, %{{.*}} {stream = 1}
// CHECK-NEXT:    store.i32 %x, %b, %{{.*}} {stream = 1}
// CHECK-NEXT:    store.i32 %x, %lent, %{{.*}} {stream = 1}
// CHECK-NEXT:    store.i32 %x, %kept, %{{.*}} {stream = 2}
// CHECK-NEXT:    store.i32 %x, %own, %{{.*}} {stream = 3}
// CHECK-NEXT:    store.i32 %x, %mixed, %{{.*}} {stream = 2}
memref.global "private" @lent : memref<i32> = dense<7>
memref.global "private" @kept : memref<i32> = uninitialized
func.func @streams(%a: memref<i32>, %b: memref<i32>, %x: i32, %c: i1) {
  %lent = memref.get_global @lent : memref<i32>
  %kept = memref.get_global @kept : memref<i32>
  %own = memref.alloca() : memref<i32>
  %mixed = memref.alloca() : memref<i32>
  %either = arith.select %c, %kept, %mixed : memref<i32>
  memref.store %x, %a[] : memref<i32>
  memref.store %x, %b[] : memref<i32>
  memref.store %x, %lent[] : memref<i32>
  memref.store %x, %kept[] : memref<i32>
  memref.store %x, %own[] : memref<i32>
  memref.store %x, %mixed[] : memref<i32>
  memref.store %x, %either[] : memref<i32>
  return
}

// CHECK-LABEL: @lend
// CHECK-NEXT:    global {name = "lent", size = 4, content = "07000000"}
func.func @lend() -> memref<i32> {
  %lent = memref.get_global @lent : memref<i32>
  return %lent : memref<i32>
}
