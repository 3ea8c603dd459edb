"""`inline`, `symbol-dce`, `sccp` and `dce` keep results, effects and traps.

REN_TEST_SEEDS=500 tries more programs.
"""

import os
from functools import cache
from random import Random

import pytest
from xdsl.dialects.builtin import StringAttr

import ren
from ren import driver
from ren.backends.low_interpreter import Interpreter
from ren.dialects.low import ops
from ren.dialects.low.builder import Builder
from support import branching_programs, low_programs, trapping_programs
from support.mlir import mlir_run
from support.ring_text import after, run_text

SEEDS = range(int(os.environ.get("REN_TEST_SEEDS", "12")))
ALL = "inline,sccp,canonicalize,cse,dce,symbol-dce"
SHOW = """
llvm.func @printf(!llvm.ptr, ...) -> i32
llvm.mlir.global internal constant @format("%ld\\0A\\00")
func.func private @show(%x: i64) {
  %format = llvm.mlir.addressof @format : !llvm.ptr
  %n = llvm.call @printf(%format, %x) vararg(!llvm.func<i32 (ptr, ...)>) : (!llvm.ptr, i64) -> i32
  return
}"""
DECLARATION = "func.func private @show(i64) -> ()"


def transformed(module, pipeline):
    """After a trip through text, which has rules of its own."""
    module = module.clone()
    driver.run_pipeline(module, pipeline)
    return driver.parse(driver.print_ir(module))


@cache
def standard_programs():
    runs = "".join(f"func.call @run{seed}() : () -> ()\n" for seed in SEEDS)
    main = f"func.func @main() attributes {{no_inline}} {{\n{runs}return\n}}"
    return driver.parse("\n".join([DECLARATION, *map(branching_programs.program, SEEDS), main]))


@cache
def printed_after(pipeline):
    module = standard_programs().clone()
    driver.run_pipeline(module, pipeline.split(",") if pipeline else [])
    text = driver.print_ir(module)
    return text, mlir_run(text.replace(DECLARATION, SHOW))


@pytest.mark.parametrize(
    ("pipeline", "fewer"),
    [
        ("inline", "func.func private"),
        ("symbol-dce", "func.func"),
        ("sccp", "arith.cmpi"),
        ("dce", "arith.constant"),
        (ALL, "scf.if"),
    ],
)
def test_standard_programs_print_the_same(pipeline, fewer):
    (old, expected), (new, found) = printed_after(""), printed_after(pipeline)
    assert len(set(expected.split())) > 10
    assert found == expected
    assert new.count(fewer) < old.count(fewer)


def interpreted(module, seed):
    interpreter = Interpreter(module)
    found = []
    for given in low_programs.arguments(seed):
        try:
            found.append(repr(interpreter.call("main", *(each % 2**32 for each in given))))
        except ren.RenError as error:
            found.append(error.diagnostics[0].message)
    return found


class _Caller(low_programs.ProgramWriter):
    """Its callees have ties, blocks and callees of their own, and are called from anywhere."""

    def module(self):
        for name, size in (("unused", 2), ("inner", 4), ("outer", 4), ("main", 8)):
            self.function(name, size)
            self.helper = None if name == "unused" else name
        return self.builder.module

    def statements(self, count, depth):
        if self.helper and self.rng.random() < (0.3 if depth else 1):
            self.offer(self.builder.call(self.helper, *(self.pick(self.word) for _ in "abc")))
        super().statements(count, depth)


@pytest.mark.parametrize("seed", SEEDS)
def test_low_programs_return_the_same(seed):
    module = _Caller(Random(seed), low_programs.SETS[seed % len(low_programs.SETS)]).module()
    expected = interpreted(module, seed)
    for pipeline in ("inline", "sccp", "dce", "symbol-dce", f"scf-to-cf,{ALL}"):
        result = transformed(module, pipeline)
        assert interpreted(result, seed) == expected, pipeline
        assert (ops.lookup_symbol(result, "unused") is None) == ("symbol-dce" in pipeline)
    # Only a callee with several blocks is left, where it is called inside a region.
    for call in (op for op in result.walk() if isinstance(op, ops.CallOp)):
        assert len(call.callee.body.blocks) > 1
        assert not isinstance(call.parent_op(), ops.FuncOp)


@pytest.mark.parametrize("seed", SEEDS)
def test_low_programs_trap_at_the_same_op_with_the_same_memory(seed):
    module, calls = trapping_programs.trapping_program(seed * 5 + seed % 2)
    expected = trapping_programs.outcomes(module, calls)
    callee = ops.lookup_symbol(module, "main")
    builder = Builder(callee.descriptor_set.name)
    callee.properties["sym_name"] = StringAttr("callee")
    builder.module.body.block.add_ops([op.clone() for op in module.ops])
    parameters = {f"p{index}": type_ for index, type_ in enumerate(callee.parameter_types)}
    with builder.function("main", parameters, callee.return_types) as arguments:
        builder.return_(*builder.call("callee", *arguments))
    for pipeline in ("inline", "sccp", "dce", "inline,sccp,dce,symbol-dce"):
        result = trapping_programs.after(builder.module, pipeline)
        assert trapping_programs.outcomes(result, calls) == expected, pipeline


def test_sccp_sees_around_a_low_loop():
    word = "reg<ren.s : i64>"
    text = f"""low.func.def target<ren.portable> @main(%n: {word}) -> ({word}) asm {{
      %one = const.i64 1
      %r = low.scf.for [%one to %n step %one] iter_args(%one : {word}) -> ({word})
          do(%i: {word}, %k: {word}) {{
        %square = mul.i64 %k, %k
        low.scf.yield %square : {word}
      }}
      %twice = add.i64 %r, %r
      return %twice
    }}"""
    printed = after(text, "sccp,dce")
    assert "const.i64 2" in printed and "for" not in printed


def ring_program(seed):
    rng = Random(seed)
    lines = ["!p = !ring.poly<8, [17, 97], coeff>"]
    for name in ("f0", "f1", "f2", "main"):
        lines.append(f"func.func {'private' * (name != 'main')} @{name}(%v0: !p, %v1: !p) -> !p {{")
        callees = [each for each in ("f0", "f1", "f2") if each < name]
        for k in range(2, 8):
            a, b = (f"%v{rng.randrange(k)}" for _ in "ab")
            choices = [f"ring.{op} {a}, {b} : !p" for op in ("add", "sub", "mul")]
            choices += [f"ring.constant {k} : !p"]
            choices += [f"func.call @{callee}({a}, {b}) : (!p, !p) -> !p" for callee in callees]
            lines.append(f"%v{k} = {rng.choice(choices)}")
        lines.append("return %v7 : !p\n}")
    return "\n".join(lines)


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_ring_programs_return_the_same(seed):
    text, rng, ring = ring_program(seed), Random(seed), ren.RingSpec(8, [17, 97])
    polys = [ren.Poly([rng.randrange(999) for _ in range(8)], ring, "python") for _ in "xy"]
    expected = run_text(text, polys)
    for pipeline in ("inline", "sccp", "dce", "symbol-dce", ALL):
        assert run_text(after(text, pipeline), polys) == expected, pipeline
    assert "call" not in after(text, "inline")
    if not seed:
        assert run_text(after(text, f"ren-optimize,ring-to-low,{ALL}"), polys) == expected


def test_inlining_without_bound_is_refused_before_it_starts():
    call = "func.call @f{}() : () -> ()\n"
    doubling = (f"func.func @f{k + 1}() {{ {call.format(k) * 2} return }}" for k in range(40))
    module = driver.parse("\n".join(["func.func @f0() { return }", *doubling]))
    before = driver.print_ir(module)
    with pytest.raises(ren.RenError, match="inlining would give more than 2000000 ops"):
        driver.run_pipeline(module, "inline")
    assert driver.print_ir(module) == before


def test_inlining_stops_where_the_text_could_not_be_read_again():
    text = "func.func private @f0(%c: i1) { return }" + "".join(
        f"""func.func {"private" * (k < 70)} @f{k}(%c: i1) {{
          scf.if %c {{ func.call @f{k - 1}(%c) : (i1) -> () }}
          return
        }}"""
        for k in range(1, 71)
    )
    result = driver.print_ir(transformed(driver.parse(text), "inline"))
    assert (result.count("scf.if"), result.count("func.func")) == (70, 2)
