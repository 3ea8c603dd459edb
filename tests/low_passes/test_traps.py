"""Passes keep which op traps and the memory at that moment, and --check-each notices if not."""

import numpy as np
import pytest

from fuzz.traps import TrappingPrograms
from ren.backends.low_interpreter import Interpreter, Trapped
from ren.backends.run_low import run_low
from ren.dialects.low.descriptors import DescriptorSet
from ren.dialects.low.semantics import Opcode
from ren.driver import parse, print_ir, run_pipeline
from ren.driver.check_each import CheckEach
from ren.errors import RenError
from ren.passes.loop.dependences import LoopModel
from ren.passes.low.counters import Counter
from support.trapping_programs import Address, Call, after, outcomes

PIPELINE = "modulo-schedule,pipeline-loops{force}"
LOOP = """
low.func.def target<ren.portable> @main(%limits: reg<ren.ptr>, %a: reg<ren.ptr>) asm {{
  %zero = const.i64 0
  %one = const.i64 1
  %four = const.i64 4
  %twenty = const.i64 20
  low.scf.for signed [%zero to %twenty step %one] do(%i: reg<ren.s : i64>) {{
    %word = load.i64 %limits, %zero {{stream = 1}}
    %slow = mul.i64 %word, %zero
    %limit = add.i64 %slow, %four
    %inside = cmp.slt.i64 %i, %limit
    {}
  }}
  return
}}
"""
GUARD, STORE = "assert.i1 %inside\n", "store.i64 %i, %a, %i {stream = 2}\n"
BODIES = {
    "a store after its guard": GUARD + STORE,
    "a load after its guard": GUARD + "%x = load.i64 %a, %i {stream = 2}",
    "a guard inside an if": "low.scf.if %inside {\n} else {\n" + GUARD + "}\n" + STORE,
    "a quick trap after a slow one": GUARD + "%quick = cmp.slt.i64 %i, %four\nassert.i1 %quick",
    "a quick trap after a slow store": "%quick = cmp.slt.i64 %i, %four\nassert.i1 %quick\n"
    "store.i64 %limit, %a, %i {stream = 2}",
}
FOUR_WORDS = [Call([8, 32], [Address(0), Address(1)])]


@pytest.fixture
def careless_pipeliner(monkeypatch):
    monkeypatch.setattr(LoopModel, "_trap_edges", lambda self: ())


@pytest.mark.parametrize("device", ["python", "cpu"])
@pytest.mark.parametrize("body", BODIES)
def test_pipelining_keeps_the_trap(body, device):
    module = parse(LOOP.format(BODIES[body]))
    (expected,) = outcomes(module, FOUR_WORDS)
    assert expected.stopped_at and not expected.fault
    pipelined = after(module, PIPELINE)
    assert print_ir(pipelined).count("mul.i64") > 1
    assert outcomes(pipelined, FOUR_WORDS, device) == [expected]


def test_the_word_past_the_limit_is_untouched():
    words = np.full(20, 99, np.int64)
    with pytest.raises(Trapped, match="asserts something that is false"):
        Interpreter(after(parse(LOOP.format(GUARD + STORE)), PIPELINE)).call(
            "main", bytes(8), words
        )
    assert words.tolist() == [0, 1, 2, 3] + [99] * 16


def test_a_stored_schedule_that_passes_a_guard_is_refused(monkeypatch, careless_pipeliner):
    module = after(parse(LOOP.format(GUARD + STORE)), "modulo-schedule")
    monkeypatch.undo()
    with pytest.raises(RenError, match="the schedule does not fit this loop"):
        run_pipeline(module, "pipeline-loops{force}")


@pytest.mark.parametrize(
    ("body", "note"),
    [
        ("a store after its guard", "at the trap, entry 4 of %a was"),
        ("a quick trap after a slow store", "at the trap, entry"),
        (
            "a quick trap after a slow one",
            r"(?s):12:\d+: note: it trapped.*:14:\d+: note: now it traps",
        ),
    ],
)
def test_check_each_compares_traps(careless_pipeliner, body, note):
    with pytest.raises(RenError, match=note):
        run_pipeline(parse(LOOP.format(BODIES[body])), PIPELINE, instrumentations=[CheckEach()])


def test_the_fuzzer_compares_traps(careless_pipeliner):
    kind = TrappingPrograms("python")
    with pytest.raises(AssertionError, match=r"wrong (ending|memory)"):
        for seed in range(20):
            kind.check(kind.make(seed))


COUNT = """
low.func.def target<{set}> @main(%zero: {T}, %ten: {T}, %step: {T}) -> ({T}) asm {{
  %last = low.scf.for {sign} [%zero to %ten step %step] iter_args(%zero: {T}) -> ({T})
      do(%i: {T}, %old: {T}) {{
    %sum = {add} %old, %i
    low.scf.yield %sum : {T}
  }}
  return %last
}}
"""
SETS = [
    ("ren.portable", "reg<ren.s : i64>", "add.i64"),
    ("x86.scalar.core", "reg<x86.gpr64>", "add.gpr64"),
    ("spirv.logical.core", "reg<spirv.id : i32>", "OpIAdd"),
]


def counting(name, type_, add, sign="signed"):
    return parse(COUNT.format(set=name, T=type_, add=add, sign=sign))


@pytest.mark.parametrize("sign", ["signed", "unsigned"])
@pytest.mark.parametrize("target", SETS, ids=lambda target: target[0])
def test_a_step_that_is_not_positive_still_traps(target, sign):
    module = counting(*target, sign)
    steps = [0, 3, 2 ** (64 if "64" in target[1] else 32) - 1]
    calls = [Call([1], [0, upper, step]) for upper in (0, 10) for step in steps]
    expected = outcomes(module, calls)
    by_minus_one = None if sign == "signed" else "[0]"
    assert [each.results for each in expected[3:]] == [None, "[18]", by_minus_one]
    for pipeline in ("for-to-while", "scf-to-cf", "unroll-loops{factor=2}", PIPELINE):
        assert outcomes(after(module, pipeline), calls) == expected, pipeline
    converted = after(module, "for-to-while,scf-to-cf,canonicalize")
    assert "low.scf.for" not in print_ir(converted)
    assert outcomes(converted, calls, "cpu") == expected


def test_a_set_with_no_assertion_keeps_the_loop(monkeypatch):
    find = DescriptorSet.find

    def without_assertions(self, opcode, *rest):
        return None if opcode is Opcode.ASSERT else find(self, opcode, *rest)

    monkeypatch.setattr(DescriptorSet, "find", without_assertions)
    assert "low.scf.for" in print_ir(after(counting(*SETS[1]), "for-to-while"))


def test_check_each_notices_a_lost_trap(monkeypatch):
    monkeypatch.setattr(Counter, "require_positive", lambda *_: None)
    with pytest.raises(RenError, match=r"it trapped: 'low\.scf\.for' has a step that is not"):
        run_pipeline(counting(*SETS[0]), "for-to-while", instrumentations=[CheckEach()])


PURE_READER = """
low.func.def pure target<ren.portable> @peek(%p: reg<ren.ptr>) -> (reg<ren.s : i64>) asm {
  %zero = const.i64 0
  %word = load.i64 %p, %zero
  return %word
}
low.func.def target<ren.portable> @main(%p: reg<ren.ptr>) asm {
  %zero = const.i64 0
  %one = const.i64 1
  %nine = const.i64 9
  %first = low.func.call pure @peek(%p) : (reg<ren.ptr>) -> (reg<ren.s : i64>)
  low.scf.for signed [%zero to %nine step %one] do(%i: reg<ren.s : i64>) {
    %old = low.func.call pure @peek(%p) : (reg<ren.ptr>) -> (reg<ren.s : i64>)
    %new = add.i64 %old, %first
    store.i64 %new, %p, %zero
  }
  return
}
"""


@pytest.mark.parametrize("pipeline", ["cse", "licm", PIPELINE])
def test_a_pure_call_sees_earlier_stores(pipeline):
    module = after(parse(PURE_READER), pipeline)
    assert run_low(module, "main", ["i64:1"], "python") == ["%p = [10]"]


@pytest.mark.parametrize(("offset", "overlaps"), [(14, False), (15, True), (17, True), (18, False)])
def test_streams_are_compared_byte_by_byte(offset, overlaps):
    module = parse(f"""
    low.func.def target<ren.portable> @main(%p: reg<ren.ptr>) asm {{
      %zero = const.i64 0
      %sixty_two = const.i64 62
      %q = ptr_add %p, %sixty_two
      store.i64 %zero, %q, %zero {{stream = 1}}
      %x = load.i32 %p, %zero {{offset = {offset}, stream = 2}}
      return
    }}""")
    if overlaps:
        with pytest.raises(RenError, match="overlaps an access of another stream"):
            Interpreter(module).call("main", bytearray(128))
    else:
        assert Interpreter(module).call("main", bytearray(128)) == []
