"""Pipelined loops compute what the originals do, and touch the same memory."""

from collections import Counter
from functools import cache
from random import Random

import pytest

from ren.backends.llvm.isolated import IsolatedFunction, SharedBuffer
from ren.backends.llvm.target import Target
from ren.backends.low_interpreter import Interpreter
from ren.backends.low_program import find_entry
from ren.backends.run_low import run_low
from ren.dialects.low.attributes import to_attribute
from ren.driver import parse, print_ir, run_pipeline
from ren.errors import RenError
from ren.loops.machine import shipped_machines
from ren.passes.loop import gain
from ren.passes.loop.finding import low_loops
from support import low_programs
from support.array_loops import MOST_TRIPS, REACH, array_loop

SEEDS = range(48)
ELEMENTS = 2 * REACH + 8


def pipeline(module, options, unroll=None):
    """A pipelined copy, and for each loop the trips that reach the end of its kernel."""
    module = module.clone()
    run_pipeline(module, f"modulo-schedule{{{options}}}")
    stages = []
    for loop in low_loops(module):
        if record := loop.dictionary("schedule"):
            record["unroll"] = unroll or record.get("unroll", 1)
            loop.properties["schedule"] = to_attribute(record)
            stages.append(max(record["start"]) // record["ii"] + record["unroll"])
    run_pipeline(module, "pipeline-loops{force}")
    assert not any(loop.dictionary("schedule") for loop in low_loops(module))
    return module, stages


@cache
def pipelined(seed):
    loop, random = array_loop(seed), Random(seed)
    options = (
        f"machine={random.choice(shipped_machines())} max-stages={random.choice((2, 3, 5, 8))}"
    )
    budget = 20_000 if seed % 8 < 2 else 0
    options += " register-limit=200"
    return loop, *pipeline(
        loop.module, f"{options} budget={budget}", random.choice((None, 1, 2, 3))
    )


def cases(loop, seed, trip_counts):
    """Bounds, some at the edges of the counter's range, and how far apart x and y are."""
    random = Random(seed)
    least = -(2 ** (loop.bits - 1)) if loop.signed else 0
    for trips in trip_counts:
        step = loop.step or random.randint(1, 3)
        highest = least + 2**loop.bits - 1 - step * trips
        lower = random.choice((least, highest, max(least, -3), 5, 2 ** (loop.bits - 1) - 50))
        upper = max(least, lower + step * trips - random.randrange(step if trips else 5))
        yield [each % 2**loop.bits for each in (lower, upper, step)], random.randint(-4, 4)


@cache
def contents(seed):
    return Random(seed).randbytes(8 * ELEMENTS)


def pointers(shared, own, apart):
    middle = 8 * ELEMENTS // 2
    return [shared + middle, shared + middle + 8 * apart, own + middle]


def interpret(interpreter, bounds, apart):
    """The results, the memory, and how often each place was read and written."""
    memory, accesses = interpreter.memory, Counter()
    buffers = [bytearray(contents(each)) for each in (0, 1)]
    shared, own = map(memory.map, buffers)

    def logged(verb):
        def access(address, layout, *value):
            accesses[verb, address - shared, layout] += 1
            return getattr(type(memory), verb)(memory, address, layout, *value)

        return access

    memory.load, memory.store = logged("load"), logged("store")
    return interpreter.call("main", *pointers(shared, own, apart), *bounds), buffers, accesses


@pytest.mark.parametrize("seed", SEEDS)
def test_in_the_interpreter(seed):
    loop, module, (stages,) = pipelined(seed)
    for case in cases(loop, seed, [*range(stages + 3), MOST_TRIPS]):
        expected = interpret(Interpreter(loop.module), *case)
        assert interpret(Interpreter(module), *case) == expected


@pytest.mark.parametrize("seed", SEEDS[:16])
def test_natively(seed):
    loop, module, (stages,) = pipelined(seed)
    native = IsolatedFunction(find_entry(module, "main"), Target.default())
    for bounds, apart in cases(loop, seed, [*range(stages + 2), MOST_TRIPS]):
        results, buffers, _ = interpret(Interpreter(loop.module), bounds, apart)
        shared, own = (SharedBuffer(contents(each)) for each in (0, 1))
        assert native([*pointers(shared.address, own.address, apart), *bounds]) == results
        assert [bytes(shared.data), bytes(own.data)] == buffers


def test_interleaving_keeps_results_and_memory():
    moved = 0
    for seed in SEEDS:
        loop = array_loop(seed)
        module, machine = loop.module.clone(), Random(seed).choice(shipped_machines())
        run_pipeline(module, f"unroll-loops{{factor=2}},interleave{{machine={machine}}}")
        before = loop.module.clone()
        run_pipeline(before, "unroll-loops{factor=2}")
        moved += print_ir(before) != print_ir(module)
        for case in cases(loop, seed, [1, 5]):
            assert interpret(Interpreter(module), *case) == interpret(Interpreter(before), *case)
    assert moved > len(SEEDS) // 2


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_fewer_stages_keep_the_results(seed, monkeypatch):
    monkeypatch.setattr(gain, "_LEAST_GAIN", 0.1)
    monkeypatch.setattr(gain, "_WORTH_A_STAGE", 100)
    loop = array_loop(seed)
    module = loop.module.clone()
    run_pipeline(module, "modulo-schedule{machine=zen5 budget=0}")
    (record,) = (each.dictionary("schedule") for each in low_loops(module))
    run_pipeline(module, "pipeline-loops")
    is_left = any(each.dictionary("schedule") for each in low_loops(module))
    assert is_left == (max(record["start"]) < record["ii"])
    for case in cases(loop, seed, [*range(6), MOST_TRIPS]):
        assert interpret(Interpreter(module), *case) == interpret(Interpreter(loop.module), *case)


def test_the_random_loops_touch_memory_and_overlap():
    assert interpret(Interpreter(pipelined(0)[1]), [0, 9, 1], 0)[2]
    for parity in (0, 1):
        runs = [pipelined(seed) for seed in SEEDS[parity::2]]
        sizes = [(len(list(loop.module.walk())), len(list(new.walk()))) for loop, new, _ in runs]
        assert sum(after > 1.5 * before for before, after in sizes) >= 12
        assert max(trips for _, _, (trips,) in runs) >= 5


def outcome(module, arguments):
    try:
        return repr(Interpreter(module).call("main", *arguments))
    except RenError:
        return "trap"


@pytest.mark.parametrize("seed", range(20))
def test_whole_programs_in_every_descriptor_set(seed):
    original = low_programs.program(seed)
    module, _ = pipeline(original, "machine=sm90 max-stages=3 budget=0")
    for arguments in low_programs.arguments(seed):
        assert outcome(module, arguments) == outcome(original, arguments)


SQUARES = """
low.func.def target<{set}> @main(%lower: {T}, %upper: {T}, %step: {T}) -> ({T}) asm {{
  %sum = low.scf.for {sign} [%lower to %upper step %step] iter_args(%step: {T}) -> ({T})
      do(%i: {T}, %total: {T}) {{
    %square = {mul} %i, %i
    %cube = {mul} %square, %i
    %more = {add} %total, %cube
    low.scf.yield %more : {T}
  }}
  return %sum
}}
"""
SPIRV, BYTE = "spirv.logical.core", "reg<spirv.id : i8>"
COUNTERS = [
    ("test.low.core", "reg<test.i32>", "test.{}.i32", 32),
    ("spirv.logical.core", "reg<spirv.id : i8>", "OpI{}.i8", 8),
    ("spirv.logical.core", "reg<spirv.id : i32>", "OpI{}", 32),
    ("x86.scalar.core", "reg<x86.gpr64>", "{}.gpr64", 64),
]


@pytest.mark.parametrize("stride", [1, 3, 40])
@pytest.mark.parametrize("sign", ["signed", "unsigned"])
def test_an_unrolled_kernel_near_overflow(sign, stride):
    text = SQUARES.format(set=SPIRV, T=BYTE, sign=sign, mul="OpIMul.i8", add="OpIAdd.i8")
    text = text.replace("step %step]", "step %by]")
    original = parse(text.replace("  %sum =", f"  %by = OpConstant.i8 {stride}\n  %sum ="))
    module, _ = pipeline(original, "machine=zen2 max-stages=3 budget=0", unroll=3)
    assert len(low_loops(module)) == 3
    least = -128 if sign == "signed" else 0
    spans = [*range(13 * min(stride, 3)), *range(120, 256, 9)]
    bounds = [(least + 255 - n, least + 255) for n in spans] + [(least, least + n) for n in spans]
    for each in bounds:
        assert outcome(module, (*each, 7)) == outcome(original, (*each, 7)), each


@pytest.mark.parametrize("sign", ["signed", "unsigned"])
@pytest.mark.parametrize(("name", "type_", "mnemonic", "bits"), COUNTERS)
def test_counters_near_overflow(name, type_, mnemonic, bits, sign):
    words = {"te": ("mul", "add"), "sp": ("Mul", "Add"), "x8": ("imul", "add")}[name[:2]]
    mul, add = map(mnemonic.format, words)
    original = parse(SQUARES.format(set=name, T=type_, sign=sign, mul=mul, add=add))
    module, (stages,) = pipeline(original, "machine=zen2 budget=0")
    module = parse(print_ir(module))
    assert stages >= 3
    least, span = -(2 ** (bits - 1)) if sign == "signed" else 0, 2**bits
    top = least + span - 1
    arguments = [(top - gap, top, step) for gap in range(9) for step in (1, 2, 5)]
    arguments += [(least, top, span // parts + 1) for parts in range(2, 9)]
    arguments += [(top, least, 1), (0, 9, 0), (1, 9, span - 1), (least, top, top)]
    for each in arguments:
        assert outcome(module, each) == outcome(original, each), each


def test_a_while_loop_reads_nothing_past_its_sentinel():
    original = parse("""
    low.func.def target<ren.portable> @main(%p: reg<ren.ptr>) -> (reg<ren.s : i64>) asm {
      %zero = const.i64 0
      %one = const.i64 1
      %n, %sum, %last = low.scf.while(%i = %zero : reg<ren.s : i64>, %s = %zero : reg<ren.s : i64>)
          -> (reg<ren.s : i64>, reg<ren.s : i64>, reg<ren.s : i64>) {
        %x = load.i64 %p, %i
        %go = cmp.ne.i64 %x, %zero
        low.scf.condition %go, %i, %s, %x
          : reg<ren.s : i1>, reg<ren.s : i64>, reg<ren.s : i64>, reg<ren.s : i64>
      } do(%j: reg<ren.s : i64>, %t: reg<ren.s : i64>, %y: reg<ren.s : i64>) {
        %y2 = mul.i64 %y, %y
        %y4 = mul.i64 %y2, %y2
        %y8 = mul.i64 %y4, %y4
        %y9 = mul.i64 %y8, %y
        %more = add.i64 %t, %y9
        %k = add.i64 %j, %one
        low.scf.yield %k, %more : reg<ren.s : i64>, reg<ren.s : i64>
      }
      return %sum
    }""")
    module, (stages,) = pipeline(original, "machine=zen2")
    assert stages > 1
    native = IsolatedFunction(find_entry(module, "main"), Target.default())
    for length in range(stages + 3):
        text = b"".join(n.to_bytes(8, "little") for n in range(length, -1, -1))
        expected = [sum(n**9 for n in range(length + 1))]
        guarded = SharedBuffer(text)
        assert Interpreter(module).call("main", text) == native([guarded.address]) == expected


def test_a_tie_on_a_result_does_not_consume_what_the_loop_passed_through():
    module = parse("""
    low.func.def target<test.low.core> @main(%a: reg<test.i32>) -> (reg<test.i32>) asm {
      %one = test.const.i32 1
      %nine = test.const.i32 9
      %last = low.scf.for signed [%one to %nine step %one] iter_args(%one: reg<test.i32>)
          -> (reg<test.i32>) schedule({ii = 4, start = [0, 4]})
          do(%i: reg<test.i32>, %old: reg<test.i32>) {
        %square = test.mul.i32 %i, %i
        %more = test.add.i32 %square, %i
        low.scf.yield %a : reg<test.i32>
      }
      %tied = test.tied.any %last
      %sum = test.add.i32 %tied, %a
      return %sum
    }""")
    run_pipeline(module, "pipeline-loops")
    assert print_ir(module).count("test.mul.i32") == 2
    assert run_low(module, "main", ["21"], "python") == ["42"]
