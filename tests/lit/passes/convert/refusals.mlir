// RUN: ren-opt %s --split-input-file --verify-diagnostics --convert-to-low

func.func @f(%x: i32) {
  // expected-error @below {{cannot convert 'tensor.from_elements' to low: lower it to func, arith,}}
  %t = tensor.from_elements %x : tensor<1xi32>
  return
}

// -----
func.func @f(%x: i32) {
  // expected-error @below {{cannot convert 'vector.print' to low: convert-to-low has no rule}}
  "vector.print"(%x) : (i32) -> ()
  return
}

// -----
func.func @f(%x: i64) {
  // expected-error @below {{'arith.extui' to low: it uses i128, but integers have from 1 to 64 bits}}
  %y = arith.extui %x : i64 to i128
  return
}

// -----
// expected-error @below {{'func.func' to low: it uses f16, but the types are integers, index, f32}}
func.func @f(%x: f16) {
  return
}

// -----
func.func @f(%x: f32) {
  // expected-error @below {{it uses vector<2x4xf32>, but a vector has one dimension}}
  %v = vector.broadcast %x : f32 to vector<2x4xf32>
  return
}

// -----
// expected-error @below {{a memref's layout is row-major, or strided<[...]>}}
func.func @f(%m: memref<4x4xf32, affine_map<(i, j) -> (j, i)>>) {
  return
}

// -----
func.func @f(%x: f64) {
  // expected-error @below {{'arith.truncf' to low: floats round only to nearest even}}
  %y = arith.truncf %x upward : f64 to f32
  return
}

// -----
// expected-error @below {{'memref.global' to low: it is defined elsewhere}}
memref.global "private" @g : memref<4xi32>
func.func @f() {
  %g = memref.get_global @g : memref<4xi32>
  return
}

// -----
// expected-error @below {{'arith.constant' to low: the top level holds only functions and globals}}
%x = arith.constant 1 : i32

// -----
func.func @f(%m: memref<8xf32>, %i: index) {
  // expected-error @below {{it gives sizes [4] and strided<[1], offset: ?>, unlike memref<4xf32>}}
  %s = memref.subview %m[%i] [4] [1] : memref<8xf32> to memref<4xf32>
  return
}

// -----
func.func @f(%m: memref<8xf32, strided<[2]>>) {
  // expected-error @below {{needs the same offset and strides}}
  %s = memref.cast %m : memref<8xf32, strided<[2]>> to memref<?xf32>
  return
}

// -----
func.func @f(%m: memref<8xf32, strided<[2]>>, %i: index) {
  // expected-error @below {{a vector needs the last axis of its memref to have stride 1}}
  %v = vector.load %m[%i] : memref<8xf32, strided<[2]>>, vector<4xf32>
  return
}

// -----
func.func @f(%m: memref<8xf32>) {
  // expected-error @below {{'memref.load' op expected an index for each dimension}}
  %x = memref.load %m[] : memref<8xf32>
  return
}

// -----
func.func @f(%v: vector<4xf32>) {
  // expected-error @below {{vector<4xf32> has no 2 lanes at offset 3}}
  %x = vector.extract_strided_slice %v {offsets = [3], sizes = [2], strides = [1]} : vector<4xf32> to vector<2xf32>
  return
}
