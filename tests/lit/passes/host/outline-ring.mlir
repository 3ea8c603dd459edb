// RUN: ren-opt %s --split-input-file --verify-diagnostics --outline-ring | filecheck %s
// RUN: ren-opt %s --split-input-file --verify-diagnostics -p outline-ring,ren-optimize,ring-to-low \
// RUN:   | filecheck %s --check-prefix=LOW

!c = !ring.poly<2, [17], coeff>
!p = !ring.poly<2, [17]>

// A name that is taken is skipped. A poly that later ring ops use is passed as its NTT.
// CHECK:       func.func private @loop_ring0()
// CHECK-LABEL: func.func private @loop_ring1(%x: !coeff) -> !ntt attributes {no_inline}
// CHECK-NEXT:    %step = ring.neg %x
// CHECK-NEXT:    %[[HELD:.*]] = ring.ntt %step
// CHECK-NEXT:    func.return %[[HELD]]
// CHECK-LABEL: func.func private @loop_ring2(%acc: !coeff, %step: !ntt) -> !coeff
// CHECK-NEXT:    ring.mul %acc, %step
// CHECK-LABEL: func.func @loop(%x: !coeff, %n: index) -> !coeff
// CHECK-NEXT:    %step = func.call @loop_ring1(%x)
// CHECK-NEXT:    scf.for
// CHECK-NEXT:      "test.op"(%i)
// CHECK-NEXT:      %next = func.call @loop_ring2(%acc, %step)
// CHECK-NEXT:      scf.yield %next

// LOW:       "low.func.decl"() <{sym_name = "loop_ring2$polys"
// LOW-LABEL: func.func @loop(
// LOW-NEXT:    %[[STEP:.*]] = "low.invoke"(%x) <{callee = @loop_ring1$polys}>
// LOW-NEXT:    scf.for
// LOW-NEXT:      "test.op"(%i)
// LOW-NEXT:      "low.invoke"(%acc, %[[STEP]]) <{callee = @loop_ring2$polys}>
// LOW:       "low.func.def"() <{{.*}}sym_name = "loop_ring2",
func.func private @loop_ring0()
func.func @loop(%x: !c, %n: index) -> !c {
  %step = ring.neg %x : !c -> !p
  %last = scf.for %i = %n to %n step %n iter_args(%acc = %x) -> (!c) {
    %product = ring.mul %acc, %step : !c, !p -> !p
    "test.op"(%i) : (index) -> ()
    %next = ring.intt %product : !p -> !c
    scf.yield %next : !c
  }
  func.return %last : !c
}

// -----

// A function of ring ops alone stays whole.
// CHECK-NOT:   _ring0
// CHECK-LABEL: func.func @plain
// CHECK-NEXT:    ring.neg
func.func @plain(%x: !ring.poly<2, [17]>) -> !ring.poly<2, [17]> {
  %y = ring.neg %x : !ring.poly<2, [17]>
  func.return %y : !ring.poly<2, [17]>
}

// -----

func.func @gives_no_domain() -> !ring.poly<2, [17]> {
  %x = "test.op"() : () -> !ring.poly<2, [17]>
  // expected-error @below {{a poly from another op needs a domain in its type}}
  %y = ring.neg %x : !ring.poly<2, [17]>
  func.return %y : !ring.poly<2, [17]>
}

// -----

func.func @takes_no_domain(%x: !ring.poly<2, [17]>) {
  %y = ring.neg %x : !ring.poly<2, [17]>
  // expected-error @below {{a poly that test.op takes needs a domain in its type}}
  "test.op"(%y) : (!ring.poly<2, [17]>) -> ()
  func.return
}

// -----

// expected-error @below {{ring ops belong in a function}}
%x = ring.constant 1 : !ring.poly<2, [17]>
