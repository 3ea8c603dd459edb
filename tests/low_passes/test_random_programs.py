"""Properties of random `low` programs. REN_TEST_SEEDS=1000 tries more of them."""

import os
import subprocess
from collections import Counter
from functools import cache

import pytest

from ren.backends.llvm.isolated import IsolatedFunction
from ren.backends.llvm.target import Target
from ren.backends.low_interpreter import Interpreter
from ren.dialects.low import ops
from ren.dialects.low.interfaces import LoopLike
from ren.driver import parse, print_ir, run_pipeline, verify
from ren.errors import RenError
from support.low_programs import SETS, arguments, program
from support.tools import require

SEEDS = range(int(os.environ.get("REN_TEST_SEEDS", "24")))
SINGLE_PASSES = [
    "canonicalize",
    "cse",
    "licm",
    "unroll-loops",
    "unroll-loops{max-trips=0 factor=2}",
    "for-to-while",
    "while-to-for",
    "scf-to-cf",
]
LONG_PIPELINE = "for-to-while,cse,while-to-for,licm,unroll-loops,scf-to-cf,cse,canonicalize"


def outcomes(call, seed):
    """What each call returns, as text so that NaN equals NaN and 0.0 is not -0.0, or its trap."""
    found = []
    for given in arguments(seed):
        try:
            found.append(repr(call([each % 2**32 for each in given])))
        except RenError as error:
            found.append(error.diagnostics[0].message)
    return found


def interpreted(module, seed):
    interpreter = Interpreter(module)
    return outcomes(lambda given: interpreter.call("main", *given), seed)


@cache
def text_of(seed):
    module = program(seed)
    verify(module)
    return print_ir(module)


def facts(module):
    return [
        (op.name, op.properties, op.attributes, op.result_types, op.location)
        for op in module.walk()
    ]


def test_the_programs_are_varied():
    seen = Counter()
    for seed in SEEDS:
        module = program(seed)
        seen.update({op.name for op in module.walk()})
        seen[module.body.block.last_op.descriptor_set.name] += 1
        seen["returns"] += interpreted(module, seed)[0].startswith("[")
        for op in module.walk():
            if isinstance(op, ops.WhileOp) and isinstance(op.parent_op(), LoopLike):
                seen["nested, tuples differ"] += op.operand_types != op.result_types
    assert all(seen[name] for name in (*SETS, "low.move", "low.br", "low.spill", "low.func.call"))
    assert seen["nested, tuples differ"] >= 10
    assert seen["returns"] >= 0.9 * len(SEEDS)


@pytest.mark.parametrize("seed", SEEDS)
def test_text_is_stable_in_both_forms(seed):
    module = parse("// A comment.\n" + text_of(seed), "p.loom")
    assert print_ir(module) == "// A comment.\n" + text_of(seed)
    assert interpreted(module, seed) == interpreted(program(seed), seed)
    again = parse(print_ir(module, generic=True, locations=True))
    assert facts(again)[1:] == facts(module)[1:]
    assert print_ir(again) == print_ir(module)


def test_mlir_opt_reads_the_generic_form_and_we_read_its_output():
    chunks = [print_ir(program(seed), generic=True) for seed in SEEDS]
    flags = ["--allow-unregistered-dialect", "--split-input-file", "--mlir-print-op-generic"]
    run = subprocess.run(
        [require("mlir-opt", "mlir-opt-19"), *flags],
        input="// -----\n".join(chunks),
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stderr[:2000]
    for seed, chunk in zip(SEEDS, run.stdout.split("// -----\n"), strict=True):
        if seed % 3 == 0:
            assert interpreted(parse(chunk), seed) == interpreted(program(seed), seed)


@pytest.mark.parametrize("seed", SEEDS)
def test_each_pass_keeps_the_results(seed):
    original = parse(text_of(seed))
    expected = interpreted(original, seed)
    for pipeline in [*SINGLE_PASSES, LONG_PIPELINE]:
        module = original.clone()
        run_pipeline(module, pipeline)
        assert interpreted(module, seed) == expected, pipeline
        unlocated = [op.name for op in module.walk() if op.location.name != "file_line_loc"]
        assert unlocated in ([], ["builtin.module"]), pipeline
    text = print_ir(module)
    assert print_ir(parse(text)) == text


@pytest.mark.parametrize("seed", SEEDS)
def test_a_second_run_finds_nothing_more(seed):
    module = program(seed)
    for name in ("canonicalize", "cse", "licm"):
        run_pipeline(module, name, verify_each=False)
        once = print_ir(module)
        run_pipeline(module, name, verify_each=False)
        assert print_ir(module) == once, name


@pytest.mark.parametrize("seed", SEEDS)
def test_native_code_agrees_with_the_interpreter(seed):
    module = program(seed)
    expected = interpreted(module, seed)
    if seed % 3 == 0:
        run_pipeline(module, LONG_PIPELINE)
    native = IsolatedFunction(ops.lookup_symbol(module, "main"), Target.default())
    assert outcomes(native, seed) == expected
