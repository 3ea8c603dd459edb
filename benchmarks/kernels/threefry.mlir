// Random words from a counter: the 20 rounds of Threefry-2x32.
memref.global "private" constant @rotations : memref<8xi32> = dense<[13, 15, 26, 6, 17, 29, 16, 24]>

func.func @threefry(%key: memref<3xi32> {llvm.noalias}, %x: memref<1040xi32> {llvm.noalias}, %y: memref<1040xi32> {llvm.noalias}, %n: index) {
  %one = arith.constant 1 : i32
  %width = arith.constant 32 : i32
  %rotations = memref.get_global @rotations : memref<8xi32>
  %key0 = affine.load %key[0] : memref<3xi32>
  %key1 = affine.load %key[1] : memref<3xi32>
  affine.for %i = 0 to %n {
    %counter = arith.index_cast %i : index to i32
    %start = arith.addi %counter, %key0 : i32
    %words:2 = affine.for %group = 0 to 5 iter_args(%a = %start, %b = %key1) -> (i32, i32) {
      %mixed:2 = affine.for %round = 0 to 4 iter_args(%u = %a, %v = %b) -> (i32, i32) {
        %left = affine.load %rotations[(%group * 4 + %round) mod 8] : memref<8xi32>
        %right = arith.subi %width, %left : i32
        %sum = arith.addi %u, %v : i32
        %high = arith.shli %v, %left : i32
        %low = arith.shrui %v, %right : i32
        %rotated = arith.ori %high, %low : i32
        %other = arith.xori %rotated, %sum : i32
        affine.yield %sum, %other : i32, i32
      }
      %first = affine.load %key[(%group + 1) mod 3] : memref<3xi32>
      %second = affine.load %key[(%group + 2) mod 3] : memref<3xi32>
      %done = arith.index_cast %group : index to i32
      %number = arith.addi %done, %one : i32
      %tweaked = arith.addi %second, %number : i32
      %c = arith.addi %mixed#0, %first : i32
      %d = arith.addi %mixed#1, %tweaked : i32
      affine.yield %c, %d : i32, i32
    }
    affine.store %words#0, %x[%i] : memref<1040xi32>
    affine.store %words#1, %y[%i] : memref<1040xi32>
  }
  return
}
