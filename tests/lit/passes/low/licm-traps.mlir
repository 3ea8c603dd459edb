// RUN: ren-opt %s --licm | filecheck %s

// The loop may not run, so what can trap stays in it.
// CHECK-LABEL: func.func @f
// CHECK:         %by_three = arith.remsi
// CHECK-NEXT:    %by_most = arith.divui
// CHECK-NEXT:    %lane = vector.extract
// CHECK-NEXT:    %safe = scf.if
// CHECK:         scf.for
// CHECK-NEXT:      %rem = arith.remsi
// CHECK-NEXT:      %floor = arith.floordivsi
// CHECK-NEXT:      %ceil = arith.ceildivsi
// CHECK-NEXT:      %overflow = arith.floordivsi
// CHECK-NEXT:      %user = arith.addi
// CHECK-NEXT:      %power = math.ipowi
// CHECK-NEXT:      %element = tensor.extract
// CHECK-NEXT:      %any_lane = vector.extract
// CHECK-NEXT:      %unsafe = scf.if
func.func @f(%a: i32, %b: i32, %c: i1, %n: index, %t: tensor<4xi32>, %v: vector<4xi32>) {
  %three = arith.constant 3 : i32
  %minus_one = arith.constant -1 : i32
  scf.for %i = %n to %n step %n {
    %rem = arith.remsi %a, %b : i32
    %floor = arith.floordivsi %a, %b : i32
    %ceil = arith.ceildivsi %a, %b : i32
    %overflow = arith.floordivsi %a, %minus_one : i32
    %by_three = arith.remsi %a, %three : i32
    %by_most = arith.divui %a, %minus_one : i32
    %user = arith.addi %rem, %a : i32
    %power = math.ipowi %a, %b : i32
    %element = tensor.extract %t[%n] : tensor<4xi32>
    %lane = vector.extract %v[1] : i32 from vector<4xi32>
    %any_lane = vector.extract %v[%n] : i32 from vector<4xi32>
    %safe = scf.if %c -> (i32) {
      scf.yield %a : i32
    } else {
      scf.yield %by_three : i32
    }
    %unsafe = scf.if %c -> (i32) {
      %inner = arith.remsi %a, %b : i32
      scf.yield %inner : i32
    } else {
      scf.yield %a : i32
    }
  }
  return
}
