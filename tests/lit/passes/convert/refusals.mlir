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
