// RUN: ren-opt %s --split-input-file --verify-diagnostics --load-plugin %S/Inputs/toy_plugin.py

func.func @use_before_definition(%a: i32) -> i32 {
  // expected-error @below {{'arith.addi' op operand #1 does not dominate this use}}
  %b = arith.addi %a, %c : i32
  // expected-note @below {{operand defined here}}
  %c = arith.addi %a, %a : i32
  return %b : i32
}

// Each function reports a fault of its own.
func.func @own_result(%a: i32) -> i32 {
  // expected-error @+2 {{operand #0 does not dominate this use}}
  // expected-note @+1 {{operand defined here}}
  %b = arith.addi %b, %a : i32
  return %b : i32
}

// -----

func.func @one_arm_only(%c: i1) -> i32 {
  cf.cond_br %c, ^left, ^join
^left:
  %x = arith.constant 1 : i32
  cf.br ^join
^join:
  return %x : i32 // expected-error {{'func.return' op operand #0 does not dominate this use}}
}

func.func @dominated_though_defined_below() -> i32 {
  cf.br ^define
^use:
  return %y : i32
^define:
  %y = arith.constant 1 : i32
  cf.br ^use
^unreachable:
  return %y : i32
}

// -----

%outer = arith.constant 1 : i32
func.func @isolated() -> i32 {
  return %outer : i32
  // expected-error @above {{operand #0 is defined outside the region of 'func.func'}}
}

// -----

func.func @own_counter(%n: index) {
  // expected-error @below {{operand #2 is defined inside the op that uses it}}
  scf.for %i = %n to %n step %i {
  }
  return
}

// -----

func.func @out_of_a_region(%c: i1) -> i32 {
  scf.if %c {
    %inner = arith.constant 1 : i32
  }
  // expected-error @below {{use of undeclared SSA value name '%inner'}}
  return %inner : i32
}

// -----

func.func @no_terminator() {
  // expected-error @below {{'arith.constant' op ends a block of 'func.func' but is not a terminator}}
  %x = arith.constant 1 : i32
}

// expected-error @below {{'func.func' op has an empty block}}
func.func @empty_block() {
  return
^empty:
}

func.func @early_branch() {
  // expected-error @below {{has successors, so it must be the last op of its block}}
  cf.br ^next
  return
^next:
  return
}

// -----

func.func @wrong_argument(%a: i32, %b: i64) {
  call @wrong_argument(%a, %b) : (i32, i64) -> ()
  // expected-error @below {{'func.call' op operand type mismatch}}
  call @wrong_argument(%b, %a) : (i64, i32) -> ()
  return
}

func.func @no_callee() {
  // expected-error @below {{could not be found in symbol table}}
  call @absent() : () -> ()
  return
}

// -----

// expected-note @below {{see existing symbol definition here}}
func.func private @twice()
// expected-error @below {{redefinition of symbol named 'twice'}}
func.func private @twice()

// -----

// expected-error @below {{custom op 'arith.constnt' is unknown; did you mean 'arith.constant'?}}
%x = arith.constnt 1 : i32

// -----

// expected-error @below {{custom op 'fnuc.func' is unknown; did you mean 'func.func'?}}
fnuc.func @f()

// -----

// expected-error-re @below {{unregistered operation 'who.{{[a-z]{5}}}'{{.*}}--allow-unregistered-dialect}}
"who.knows"() : () -> ()

// -----

// expected-error @below {{a box holds at least one thing}}
!empty = !toy.box<0>

// -----

// expected-error @below {{'!toy.bx' is not registered; did you mean '!toy.box'?}}
!box = !toy.bx<1>

// -----

// Chunks share no aliases.
!boxes = !toy.box<1>
// expected-error @below {{undefined symbol alias '!box'; did you mean '!boxes'?}}
func.func private @f(!box)

// -----

!twice = i32
// expected-error @below {{redefinition of alias '!twice'}}
!twice = i64

// -----

func.func @no_such_block() {
  cf.br ^nowhere
// expected-error @+1 {{missing block declarations for block(s) nowhere}}
} func.func private @g()

// -----

// expected-error @below {{integers are at most 65536 bits wide}}
%x = arith.constant 1 : i99999999999

// -----

// expected-error @below {{a dense literal has at most 16777216 elements}}
%x = arith.constant dense<1> : tensor<99999999999xi64>

// -----

// expected-error @below {{expected an operation, found '}'}}
}
