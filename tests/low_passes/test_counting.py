"""Loops on 8-bit counters, where every way to wrap around is a few steps off."""

import operator
from itertools import product

import pytest

from ren.backends.low_interpreter import Interpreter
from ren.driver import parse, print_ir, run_pipeline
from ren.errors import RenError

BYTE, WORD = "reg<spirv.id : i8>", "reg<spirv.id : i32>"
EDGES = (-128, -126, -2, 0, 5, 125, 127)
TESTS = {
    "OpSLessThan": operator.lt,
    "OpSLessThanEqual": operator.le,
    "OpSGreaterThan": operator.gt,
    "OpSGreaterThanEqual": operator.ge,
    "OpINotEqual": operator.ne,
}
FOLD_IN = """
      %wide = OpSConvert.i8.i32 %j
      %mixed = OpIMulAdd %hash, %three, %wide"""


def wrap(number):
    return (number + 128) % 256 - 128


def digest(counters):
    total = 3
    for counter in counters:
        total = (total * 3 + wrap(counter)) % 2**32
    return total


def function(loop, step, start=None, limit=None):
    """`%start` and `%limit` are constants if they are given, and parameters if not."""
    bounds = {"start": start, "limit": limit}
    parameters = [f"%{name}{'' if n is None else '_unused'}: {BYTE}" for name, n in bounds.items()]
    constants = [f"%{name} = OpConstant.i8 {n}\n" for name, n in bounds.items() if n is not None]
    return parse(
        f"""low.func.def target<spirv.logical.core> @f({", ".join(parameters)}) -> ({WORD}) asm {{
        {"".join(constants)}
        %step = OpConstant.i8 {step}
        %three = OpConstant.i32 3
        {loop}
        return %result
        }}"""
    )


def for_loop(sign):
    return f"""%result = low.scf.for {sign} [%start to %limit step %step]
        iter_args(%three: {WORD}) -> ({WORD}) do(%j: {BYTE}, %hash: {WORD}) {{{FOLD_IN}
      low.scf.yield %mixed : {WORD}
    }}"""


def while_loop(test, tested):
    return f"""%result, %end, %after = low.scf.while(%i = %start : {BYTE}, %h = %three : {WORD})
        -> ({WORD}, {BYTE}, {BYTE}) {{
      %next = OpIAdd.i8 %i, %step
      %go = {test}.i8 {tested}, %limit
      low.scf.condition %go, %h, %i, %next : reg<spirv.id : i1>, {WORD}, {BYTE}, {BYTE}
    }} do(%hash: {WORD}, %j: {BYTE}, %k: {BYTE}) {{{FOLD_IN}
      low.scf.yield %k, %mixed : {BYTE}, {WORD}
    }}"""


def cases(index):
    """Bounds that are parameters, constants, or one of each; each with the values to try."""
    yield None, None, list(product(EDGES, EDGES))
    for position, edge in enumerate(EDGES):
        other = EDGES[(position + index) % len(EDGES)]
        yield None, edge, [(start, edge) for start in EDGES]
        yield other, edge, [(other, edge)]
    yield -128, None, [(-128, limit) for limit in EDGES]


@pytest.mark.parametrize(("sign", "step"), list(product(["signed", "unsigned"], [1, 3, 60])))
def test_for_loops_keep_their_counters(sign, step):
    pipelines = ["for-to-while", "while-to-for", "unroll-loops{max-trips=0 factor=2}"]
    for start, limit, pairs in cases(step):
        module = function(for_loop(sign), step, start, limit)
        for pipeline in pipelines:
            run_pipeline(module, pipeline)
            assert ("low.scf.while" in print_ir(module)) == (pipeline == "for-to-while")
            interpreter = Interpreter(module)
            for pair in pairs:
                bounds = pair if sign == "signed" else [each % 256 for each in pair]
                assert interpreter.call("f", *pair) == [digest(range(*bounds, step))], pipeline


@pytest.mark.parametrize(("test", "step"), list(product(TESTS, [1, -1, 3, -4])))
def test_only_while_loops_that_cannot_wrap_become_counted(test, step):
    converted = 0
    for number, (start, limit, pairs) in enumerate(cases(step)):
        early = (number + step) // 2 % 2
        module = function(while_loop(test, "%next" if early else "%i"), step, start, limit)
        run_pipeline(module, "while-to-for")
        converted += "low.scf.for" in print_ir(module)
        interpreter = Interpreter(module, step_limit=5000)
        for first, last in pairs:
            values = [first + trip * step for trip in range(257)]
            ends = [not TESTS[test](wrap(each + early * step), last) for each in values]
            if any(ends):
                expected = [digest(values[: ends.index(True)])]
                assert interpreter.call("f", first, last) == expected, (start, limit, first, last)
            else:
                with pytest.raises(RenError, match="step limit"):
                    interpreter.call("f", first, last)
    if test != "OpINotEqual" or abs(step) == 1:
        toward_limit = test == "OpINotEqual" or ("Less" in test) == (step > 0)
        assert bool(converted) == toward_limit
