// A CRC of 32 bits, one byte at a time from a table.
func.func @crc(%table: memref<256xi32> {llvm.noalias}, %data: memref<1040xi8> {llvm.noalias}, %out: memref<1xi32> {llvm.noalias}, %n: index) {
  %ones = arith.constant -1 : i32
  %mask = arith.constant 255 : i32
  %eight = arith.constant 8 : i32
  %last = affine.for %i = 0 to %n iter_args(%crc = %ones) -> i32 {
    %byte = affine.load %data[%i] : memref<1040xi8>
    %word = arith.extui %byte : i8 to i32
    %mixed = arith.xori %crc, %word : i32
    %low = arith.andi %mixed, %mask : i32
    %at = arith.index_castui %low : i32 to index
    %entry = memref.load %table[%at] : memref<256xi32>
    %rest = arith.shrui %crc, %eight : i32
    %next = arith.xori %entry, %rest : i32
    affine.yield %next : i32
  }
  %result = arith.xori %last, %ones : i32
  affine.store %result, %out[0] : memref<1xi32>
  return
}
