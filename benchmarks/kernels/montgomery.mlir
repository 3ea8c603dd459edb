// z = x y / 2^32 modulo q, where q * inverse = 1 modulo 2^32.
func.func @montgomery(%q: i32, %inverse: i32, %x: memref<1040xi32> {llvm.noalias}, %y: memref<1040xi32> {llvm.noalias}, %z: memref<1040xi32> {llvm.noalias}, %n: index) {
  affine.for %i = 0 to %n {
    %u = affine.load %x[%i] : memref<1040xi32>
    %v = affine.load %y[%i] : memref<1040xi32>
    %low, %high = arith.mului_extended %u, %v : i32
    %m = arith.muli %low, %inverse : i32
    %same, %excess = arith.mului_extended %m, %q : i32
    %difference = arith.subi %high, %excess : i32
    %raised = arith.addi %difference, %q : i32
    %reduced = arith.minui %difference, %raised : i32
    affine.store %reduced, %z[%i] : memref<1040xi32>
  }
  return
}
