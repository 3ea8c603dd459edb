// RUN: ren-opt %s --split-input-file --allow-unregistered-dialect --inline | filecheck %s

// A private callee goes with its last call; a public one stays, as does one that was never called.
// CHECK-NOT:   @square
// CHECK:       func.func private @spare
// CHECK-LABEL: func.func @fourth(%x: i32)
// CHECK-LABEL: func.func @eighth(%x: i32)
// CHECK-NEXT:    %[[A:.*]] = arith.muli %x, %x
// CHECK-NEXT:    %[[B:.*]] = arith.muli %[[A]], %[[A]]
// CHECK-NEXT:    %[[C:.*]] = arith.muli %[[B]], %[[B]]
// CHECK-NEXT:    func.return %[[C]]
func.func private @square(%x: i32) -> i32 {
  %y = arith.muli %x, %x : i32
  return %y : i32
}
func.func private @spare() { return }
func.func @fourth(%x: i32) -> i32 {
  %a = call @square(%x) : (i32) -> i32
  %b = call @square(%a) : (i32) -> i32
  return %b : i32
}
func.func @eighth(%x: i32) -> i32 {
  %a = call @fourth(%x) : (i32) -> i32
  %b = call @square(%a) : (i32) -> i32
  return %b : i32
}

// -----

// Each return becomes a branch. The region of an `scf.if` cannot hold the blocks.
// CHECK:       func.func private @either
// CHECK-LABEL: func.func @blocks(%c: i1, %x: i32, %y: i32)
// CHECK-NEXT:    cf.cond_br %c, ^[[YES:.*]], ^[[NO:.*]]
// CHECK-NEXT:  ^[[YES]]:
// CHECK-NEXT:    cf.br ^[[REST:.*]](%x : i32)
// CHECK-NEXT:  ^[[NO]]:
// CHECK-NEXT:    cf.br ^[[REST]](%y : i32)
// CHECK-NEXT:  ^[[REST]](%r: i32):
// CHECK-NEXT:    scf.if
// CHECK-NEXT:      func.call @either(%c, %r, %y)
func.func private @either(%c: i1, %x: i32, %y: i32) -> i32 {
  cf.cond_br %c, ^yes, ^no
^yes:
  return %x : i32
^no:
  return %y : i32
}
func.func @blocks(%c: i1, %x: i32, %y: i32) -> i32 {
  %r = call @either(%c, %x, %y) : (i1, i32, i32) -> i32
  scf.if %c { %s = func.call @either(%c, %r, %y) : (i1, i32, i32) -> i32 }
  return %r : i32
}

// -----

// These calls stay. A recursive function still gets its own callees.
// CHECK-LABEL: func.func private @named
// CHECK-LABEL: func.func private @ping
// CHECK-NEXT:    "foo.effect"
// CHECK-NEXT:    func.call @pong
// CHECK-LABEL: func.func @kept
// CHECK-NEXT:    func.call @ping
// CHECK-NEXT:    func.call @declared
// CHECK-NEXT:    func.call @marked
// CHECK-NEXT:    func.call @named() {no_inline}
// CHECK-NEXT:    func.call @on_the_stack
func.func private @named() {
  "foo.effect"() : () -> ()
  return
}
func.func private @ping() {
  call @named() : () -> ()
  call @pong() : () -> ()
  return
}
func.func private @pong() {
  call @ping() : () -> ()
  return
}
func.func private @declared()
func.func private @marked() attributes {no_inline} { return }
func.func private @on_the_stack() {
  %m = memref.alloca() : memref<4096xi8>
  return
}
func.func @kept() {
  call @ping() : () -> ()
  call @declared() : () -> ()
  call @marked() : () -> ()
  call @named() {no_inline} : () -> ()
  call @on_the_stack() : () -> ()
  return
}

// -----

// A callee that something else names stays.
// CHECK:       func.func private @negate
// CHECK-LABEL: func.func @polys(%x: !coeff)
// CHECK-NEXT:    %[[Y:.*]] = ring.neg %x
// CHECK-NEXT:    func.return %[[Y]]
!p = !ring.poly<8, [17], coeff>
func.func private @negate(%x: !p) -> !p {
  %y = ring.neg %x : !p
  return %y : !p
}
func.func @polys(%x: !p) -> !p attributes {foo.table = [{inverse = @negate}]} {
  %y = call @negate(%x) : (!p) -> !p
  return %y : !p
}
