// RUN: ren-opt %s --inject-domains --simplify-domains | filecheck %s
!c = !ring.poly<8, [17, 97], coeff>
!e = !ring.poly<8, [17, 97], ntt>
!p = !ring.poly<8, [17, 97]>

// A call that leaves a domain open is inlined, so the round trip across it goes. The private
// callee goes too.
// CHECK-NOT:   @forward
// CHECK-LABEL: func.func @call
// CHECK-NEXT:    func.return %x :
func.func private @forward(%x: !c) -> !p {
  %e = ring.ntt %x : !c -> !p
  func.return %e : !p
}
func.func @call(%x: !c) -> !c {
  %e = func.call @forward(%x) : (!c) -> !p
  %r = ring.intt %e : !p -> !c
  func.return %r : !c
}

// Each block is a graph of its own. What leaves it keeps the domain in its type.
// CHECK-LABEL: func.func @loop
// CHECK-NEXT:    %[[N:.+]] = ring.neg %x :
// CHECK-NEXT:    %[[R:.+]] = scf.for {{.*}} iter_args(%[[A:.+]] = %x)
// CHECK-NEXT:      %[[EA:.+]] = ring.ntt %[[A]] :
// CHECK-NEXT:      %[[EN:.+]] = ring.ntt %[[N]] :
// CHECK-NEXT:      %[[M:.+]] = ring.mul %[[EA]], %[[EN]] :
// CHECK-NEXT:      %[[B:.+]] = ring.intt %[[M]] :
// CHECK-NEXT:      scf.yield %[[B]] : !coeff
// CHECK-NEXT:    }
// CHECK-NEXT:    %[[S:.+]] = ring.add %[[R]], %[[N]] : !coeff
// CHECK-NEXT:    func.return %[[S]] :
func.func @loop(%x: !c, %first: index, %end: index, %step: index) -> !p {
  %n = ring.neg %x : !c
  %r = scf.for %i = %first to %end step %step iter_args(%a = %x) -> (!c) {
    %m = ring.mul %a, %n : !c
    scf.yield %m : !c
  }
  %s = ring.add %r, %n : !c -> !p
  func.return %s : !p
}
