// RUN: ren-opt %s --split-input-file --verify-diagnostics -p plan-arena | filecheck %s
!c = !ring.poly<8, [17], coeff>
!l = !ring.poly<8, [17]>

// %a's place is used again, after a rest of six launches. %b lives to the end and keeps its own.
// The result lies in the caller's buffer.
// CHECK:      limb.launch {offsets = array<i64: 0>}
// CHECK:      limb.launch {offsets = array<i64: 64>}
// CHECK:      limb.launch {offsets = array<i64: 128>}
// CHECK:      limb.launch {offsets = array<i64: 192>}
// CHECK:      limb.launch {offsets = array<i64: 256>}
// CHECK:      limb.launch {offsets = array<i64: 320>}
// CHECK:      limb.launch {offsets = array<i64: 384>}
// CHECK:      limb.launch {offsets = array<i64: 448>}
// CHECK:      limb.launch {offsets = array<i64: 0>}
// CHECK:      limb.launch :
func.func @chain(%x: !c) -> !c {
  %row = limb.row %x, 0 : !c -> !l
  %a = limb.launch : !l {
    %0 = limb.substitute %row, 3 : !l -> !ring.int
    limb.yield %0 : !ring.int
  }
  %b = limb.launch : !l {
    %0 = limb.substitute %a, 3 : !l -> !ring.int
    limb.yield %0 : !ring.int
  }
  %c = limb.launch : !l {
    %0 = limb.substitute %b, 3 : !l -> !ring.int
    limb.yield %0 : !ring.int
  }
  %d = limb.launch : !l {
    %0 = limb.substitute %c, 3 : !l -> !ring.int
    limb.yield %0 : !ring.int
  }
  %e = limb.launch : !l {
    %0 = limb.substitute %d, 3 : !l -> !ring.int
    limb.yield %0 : !ring.int
  }
  %f = limb.launch : !l {
    %0 = limb.substitute %e, 3 : !l -> !ring.int
    limb.yield %0 : !ring.int
  }
  %g = limb.launch : !l {
    %0 = limb.substitute %f, 3 : !l -> !ring.int
    limb.yield %0 : !ring.int
  }
  %h = limb.launch : !l {
    %0 = limb.substitute %g, 3 : !l -> !ring.int
    limb.yield %0 : !ring.int
  }
  %i = limb.launch : !l {
    %0 = limb.substitute %h, 3 : !l -> !ring.int
    limb.yield %0 : !ring.int
  }
  %sum = limb.launch : !l {
    %0 = limb.read %b : !l -> !ring.int
    %1 = limb.read %i : !l -> !ring.int
    %2 = limb.add %0, %1 : !ring.int
    limb.yield %2 : !ring.int
  }
  %result = limb.assemble %sum : !l -> !c
  func.return %result : !c
}

// -----

!c = !ring.poly<8, [17], coeff>
!l = !ring.poly<8, [17]>

// The first transform takes the place of %a. The second permutes its operand, so it cannot.
// CHECK-LABEL: func.func @in_place
// CHECK:       limb.launch {offsets = array<i64: 0>}
// CHECK:       limb.launch {offsets = array<i64: 0>}
// CHECK:       limb.launch {offsets = array<i64: 64>}
// CHECK:       limb.launch :
func.func @in_place(%x: !c) -> !c {
  %row = limb.row %x, 0 : !c -> !l
  %a = limb.launch : !l {
    %0 = limb.substitute %row, 3 : !l -> !ring.int
    limb.yield %0 : !ring.int
  }
  %b = limb.launch : !l {
    %0 = limb.read %a : !l -> !ring.int
    %1 = limb.ntt %0 : !ring.int
    limb.yield %1 : !ring.int
  }
  %c = limb.launch : !l {
    %0 = limb.permute %b, 3 : !l -> !ring.int
    %1 = limb.intt %0 : !ring.int
    limb.yield %1 : !ring.int
  }
  %d = limb.launch : !l {
    %0 = limb.substitute %c, 3 : !l -> !ring.int
    limb.yield %0 : !ring.int
  }
  %result = limb.assemble %d : !l -> !c
  func.return %result : !c
}

// -----

!c = !ring.poly<8, [17], coeff>
// expected-error @below {{'plan-arena' needs 'split-limbs' to run first}}
func.func @too_early(%x: !c) -> !c {
  func.return %x : !c
}
