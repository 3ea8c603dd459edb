// RUN: ren-opt %s --bufferize | filecheck %s
!c = !ring.poly<8, [17, 97], coeff>
!e = !ring.poly<8, [17, 97], ntt>

// A conversion reads and writes whole buffers. The argument has one, and the constant needs none.
// CHECK-LABEL: func.func @around_a_transform
// CHECK-NEXT:    %[[S:.+]] = ring.add %x, %y :
// CHECK-NEXT:    %[[BS:.+]] = ring.bufferize %[[S]] :
// CHECK-NEXT:    %[[E:.+]] = ring.ntt %[[BS]] :
// CHECK-NEXT:    %[[BE:.+]] = ring.bufferize %[[E]] :
// CHECK-NEXT:    %[[C:.+]] = ring.constant 2 :
// CHECK-NEXT:    %[[M:.+]] = ring.mul %[[BE]], %[[C]] :
// CHECK-NEXT:    %[[BM:.+]] = ring.bufferize %[[M]] :
// CHECK-NEXT:    func.return %[[BM]], %x :
func.func @around_a_transform(%x: !c, %y: !c) -> (!e, !c) {
  %s = ring.add %x, %y : !c
  %e = ring.ntt %s : !c -> !e
  %two = ring.constant 2 : !e
  %m = ring.mul %e, %two : !e
  func.return %m, %x : !e, !c
}

// Two users are no reason for a buffer; a request is.
// CHECK-LABEL: func.func @shared_and_requested
// CHECK-NEXT:    %[[S:.+]] = ring.add %u, %v :
// CHECK-NEXT:    %[[M:.+]] = ring.mul %[[S]], %[[S]] :
// CHECK-NEXT:    %[[C:.+]] = ring.contiguous %[[M]] :
// CHECK-NEXT:    %[[B:.+]] = ring.bufferize %[[C]] :
// CHECK-NEXT:    ring.sub %[[B]], %[[S]] :
func.func @shared_and_requested(%u: !e, %v: !e) -> !e {
  %s = ring.add %u, %v : !e
  %m = ring.mul %s, %s : !e
  %c = ring.contiguous %m : !e
  %r = ring.sub %c, %s : !e
  func.return %r : !e
}
