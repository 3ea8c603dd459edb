// RUN: ren-opt %s --split-input-file --verify-diagnostics
// Malformed IR that only generic form, or a program, can make.

// W5: the initial values are too few.
!t = !low.reg<test.i32>
"low.fragment"() <{descriptor_set = "test.low.core"}> ({
^bb0(%a: !t):
  // expected-error @below {{has 0 initial values, but 'before' takes 1}}
  "low.scf.while"() ({
  ^bb0(%n: !t):
    "low.scf.condition"(%n) : (!t) -> ()
  }, {
    "low.scf.yield"(%a) : (!t) -> ()
  }) : () -> ()
}) : () -> ()

// -----

// W15
// expected-error @below {{must be inside a low function or kernel}}
"low.scf.while"() ({
}, {
}) : () -> ()

// -----

!t = !low.reg<test.i32>
"low.fragment"() <{descriptor_set = "test.low.core"}> ({
^bb0(%a: !t):
  // expected-error @below {{needs 2 regions, but has 1}}
  "low.scf.while"() ({
  }) : () -> ()
}) : () -> ()

// -----

!t = !low.reg<test.i32>
"low.fragment"() <{descriptor_set = "test.low.core"}> ({
^bb0(%a: !t):
  "low.scf.while"() ({
    // expected-error @below {{needs a condition}}
    "low.scf.condition"() : () -> ()
  }, {
    "low.scf.yield"() : () -> ()
  }) : () -> ()
}) : () -> ()

// -----

!t = !low.reg<test.i32>
"low.fragment"() <{descriptor_set = "test.low.core"}> ({
^bb0(%a: !t):
  // expected-error @below {{'then' region cannot have arguments}}
  "low.scf.if"(%a) ({
  ^bb0(%x: !t):
    "low.scf.yield"() : () -> ()
  }, {
  }) : (!t) -> ()
}) : () -> ()

// -----

!t = !low.reg<test.i32>
"low.fragment"() <{descriptor_set = "test.low.core"}> ({
^bb0(%a: !t):
  // expected-error @below {{needs at least 3 operands, but has 1}}
  "low.scf.for"(%a) ({
  }) : (!t) -> ()
}) : () -> ()

// -----

!t = !low.reg<test.i32>
"low.fragment"() <{descriptor_set = "test.low.core"}> ({
^bb0(%a: !t):
  // expected-error @below {{must be 'signed' or 'unsigned', but is 'mixed'}}
  "low.scf.for"(%a, %a, %a) <{signedness = "mixed"}> ({
  }) : (!t, !t, !t) -> ()
}) : () -> ()

// -----

!t = !low.reg<test.i32>
"low.fragment"() <{descriptor_set = "test.low.core"}> ({
^bb0(%a: !t):
  // expected-error @below {{needs 1 result, but has 0}}
  "low.copy"(%a) : (!t) -> ()
}) : () -> ()

// -----

!t = !low.reg<test.i32>
"low.fragment"() <{descriptor_set = "test.low.core"}> ({
^bb0(%a: !t):
  // expected-error @below {{needs a property 'key' of kind string}}
  "low.op"() : () -> ()
}) : () -> ()

// -----

!t = !low.reg<test.i32>
"low.fragment"() <{descriptor_set = "test.low.core"}> ({
^bb0(%a: !t):
  // expected-error @below {{unknown descriptor key 'test.ad.i32'; did you mean 'test.add.i32'?}}
  "low.op"() <{key = "test.ad.i32"}> : () -> ()
}) : () -> ()

// -----

!t = !low.reg<test.i32>
"low.fragment"() <{descriptor_set = "test.low.core"}> ({
^bb0(%a: !t):
  // expected-error @below {{'ren.yield' is not in descriptor set test.low.core}}
  "low.op"() <{key = "ren.yield"}> : () -> ()
}) : () -> ()

// -----

!t = !low.reg<test.i32>
"low.fragment"() <{descriptor_set = "test.low.core"}> ({
^bb0(%a: !t):
  // expected-error @below {{has no property 'tie'; did you mean 'ties'?}}
  %x = "low.op"(%a) <{key = "test.tied.any", tie = []}> : (!t) -> !t
}) : () -> ()

// -----

!t = !low.reg<test.i32>
"low.fragment"() <{descriptor_set = "test.low.core"}> ({
^bb0(%a: !t):
  // expected-error @below {{needs 'ties' to hold pairs}}
  %x = "low.op"(%a) <{key = "test.tied.any", ties = [0]}> : (!t) -> !t
}) : () -> ()

// -----

!t = !low.reg<test.i32>
"low.fragment"() <{descriptor_set = "test.low.core"}> ({
^bb0(%a: !t):
  // expected-error @below {{cannot tie result 0 to operand 1}}
  %x = "low.op"(%a) <{key = "test.tied.any", ties = [[0, 1]]}> : (!t) -> !t
}) : () -> ()

// -----

!t = !low.reg<test.i32>
"low.fragment"() <{descriptor_set = "test.low.core"}> ({
^bb0(%a: !t):
  // expected-error @below {{needs at least one result}}
  "low.assume"(%a) : (!t) -> ()
}) : () -> ()

// -----

!t = !low.reg<test.i32>
"low.fragment"() <{descriptor_set = "test.low.core"}> ({
^bb0(%a: !t):
  // expected-error @below {{needs each predicate to be a list that starts with its name}}
  %x = "low.assume"(%a) <{predicates = [1]}> : (!t) -> !t
}) : () -> ()

// -----

!t = !low.reg<test.i32>
"low.fragment"() <{descriptor_set = "test.low.core"}> ({
^bb0(%a: !t):
  // expected-error @below {{cannot be inside a low function}}
  %x = "builtin.unrealized_conversion_cast"(%a) : (!t) -> !t
}) : () -> ()

// -----

!t = !low.reg<test.i32>
"low.fragment"() <{descriptor_set = "test.low.core"}> ({
^bb0(%a: !t):
  // expected-error @below {{must be at the top level of a file}}
  "low.target"() <{sym_name = "t", family = "test", kind = "low_core"}> : () -> ()
}) : () -> ()

// -----

// expected-error @below {{needs a body with at least one block}}
"low.fragment"() <{descriptor_set = "test.low.core"}> ({
}) : () -> ()

// -----

// expected-error @below {{has an unknown descriptor set 'z80'}}
"low.fragment"() <{descriptor_set = "z80"}> ({
}) : () -> ()

// -----

// expected-error @below {{a symbol must be a word}}
"low.func.decl"() <{sym_name = "a.b", descriptor_set = "test.low.core", function_type = () -> ()}> : () -> ()

// -----

// expected-error @below {{property 'abi_layout' holds a value that low text cannot express}}
"low.func.decl"() <{sym_name = "f", descriptor_set = "test.low.core", function_type = () -> (), abi_layout = [{size = unit}]}> : () -> ()

// -----

// expected-error @below {{has 1 entry block argument, but its signature takes 0}}
"low.func.def"() <{sym_name = "f", descriptor_set = "test.low.core", function_type = () -> ()}> ({
^bb0(%a: !low.reg<test.i32>):
  "low.return"() : () -> ()
}) : () -> ()

// -----

"low.func.decl"() <{sym_name = "f", descriptor_set = "test.low.core", function_type = () -> ()}> : () -> ()
func.func @caller(%a: i32) {
  // expected-error @below {{needs 0 operands, but has 1}}
  "low.invoke"(%a) <{callee = @f}> : (i32) -> ()
  func.return
}

// -----

// expected-error @below {{expected a unit count such as x4}}
!t = !low.reg<test.i32 y2>

// -----

// expected-error @below {{unknown value type 'i7'}}
!t = !low.reg<test.i32 : i7>

// -----

// expected-error @below {{expected a storage space}}
!t = !low.storage<heap>

// -----

// The definition dominates the use, but stands after it.
!t = !low.reg<test.i32>
"low.fragment"() <{descriptor_set = "test.low.core"}> ({
^bb0(%a: !t):
  "low.br"()[^late] : () -> ()
^early:
  // expected-error @below {{uses %b, before its definition}}
  "low.return"(%b) : (!t) -> ()
^late:
  // expected-note @below {{%b is defined here}}
  %b = "low.copy"(%a) : (!t) -> !t
  "low.br"()[^early] : () -> ()
}) : () -> ()

// -----

!t = !low.reg<test.i32>
"low.fragment"() <{descriptor_set = "test.low.core"}> ({
^bb0(%a: !t):
  // expected-error @below {{needs 1 operand, but has 2}}
  %b = "low.copy"(%a, %a) : (!t, !t) -> !t
}) : () -> ()

// -----

!t = !low.reg<test.i32>
"low.fragment"() <{descriptor_set = "test.low.core"}> ({
^bb0(%a: !t):
  // expected-error @below {{needs 1 successor, but has 0}}
  "low.br"() : () -> ()
}) : () -> ()

// -----

!t = !low.reg<test.i32>
"low.fragment"() <{descriptor_set = "test.low.core"}> ({
^bb0(%a: !t):
  // expected-error @below {{result 0 has type reg<test.i64>, but its operands give reg<test.i32>}}
  %b = "low.assume"(%a) : (!t) -> !low.reg<test.i64>
}) : () -> ()

// -----

!t = !low.reg<test.i32>
"low.fragment"() <{descriptor_set = "test.low.core"}> ({
^bb0(%a: !t):
  // expected-error @below {{needs 1 operand, but has 2}}
  %b = "low.resource"(%a, %a) <{key = "hal_binding"}> : (!t, !t) -> !t
}) : () -> ()

// -----

!t = !low.reg<test.i32>
"low.fragment"() <{descriptor_set = "test.low.core"}> ({
^bb0(%a: !t):
  // expected-error @below {{property 'entries' holds a value that low text cannot express}}
  %b = "low.live_in"() <{key = "a.b", entries = {size = unit}}> : () -> !t
}) : () -> ()

// -----

!t = !low.reg<test.i32>
"low.fragment"() <{descriptor_set = "test.low.core"}> ({
^bb0(%a: !t):
  // expected-error @below {{property 'schedule' holds a value that low text cannot express}}
  "low.scf.while"() <{schedule = {ii = unit}}> ({
  }, {
  }) : () -> ()
}) : () -> ()

// -----

!t = !low.reg<test.i32>
"low.fragment"() <{descriptor_set = "test.low.core"}> ({
^bb0(%a: !t):
  // expected-error @below {{property 'schedule' holds a value that low text cannot express}}
  "low.scf.for"(%a, %a, %a) <{schedule = {ii = unit}}> ({
  }) : (!t, !t, !t) -> ()
}) : () -> ()

// -----

// expected-error @below {{property 'overrides' holds a value that low text cannot express}}
"low.target"() <{sym_name = "t", family = "test", kind = "low_core", overrides = {size = unit}}> : () -> ()

// -----

"low.func.decl"() <{sym_name = "f", descriptor_set = "test.low.core", function_type = () -> ()}> : () -> ()
func.func @caller() {
  // expected-error @below {{needs 0 results, but has 1}}
  %r = "low.invoke"() <{callee = @f}> : () -> i32
  func.return
}
