"""The driver as a library, and plug-ins."""

import gc
import os
import random
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from xdsl.dialects import test
from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Block, Dialect, Region
from xdsl.passes import ModulePass
from xdsl.utils.lexer import Input
from xdsl.utils.mlir_lexer import MLIRLexer

from ren import driver
from ren.dialects.dominance import dominator_walk, successors
from ren.driver.mlir_lexer import Lexer
from ren.errors import Location, RenError

TEXT = """func.func @f(%a: i32) -> i32 {
  %b = arith.addi %a, %a : i32
  return %b : i32
}"""


@dataclass(frozen=True)
class Rename(ModulePass):
    name = "rename"

    def apply(self, ctx, op):
        op.body.op.properties["sym_name"] = StringAttr("g")


def test_a_pipeline_mixes_names_and_pass_objects(toy_plugin):
    events = []

    class Log(driver.Instrumentation):
        def before_pass(self, step, op):
            events.append(f"before {step} on {op.name}")

        def after_pass(self, step, op):
            events.append(f"after {step.name}")

        def after_failed_pass(self, step, op):
            events.append(f"failed {step.name}")

    module = driver.parse(TEXT, "f.mlir")
    pipeline = [Rename(), "func.func(toy-act{how=refuse})", "toy-tag"]
    with pytest.raises(RenError) as caught:
        driver.run_pipeline(module, pipeline, instrumentations=[Log()])
    assert caught.value.diagnostics[0].location == Location("f.mlir", 1, 1)
    assert events == [
        "before rename on builtin.module",
        "after rename",
        "before toy-act{how=refuse} on func.func",
        "failed toy-act",
    ]
    assert "func.func @g(" in driver.print_ir(module)
    assert gc.isenabled()


def test_verify_finds_a_value_whose_op_was_taken_out():
    module = driver.parse(TEXT)
    module.body.op.body.block.first_op.detach()
    with pytest.raises(RenError, match=r"3:3: error: 'func.return' op operand #0 is not defined"):
        driver.verify(module)


def test_verify_finds_a_branch_out_of_its_region():
    module = driver.parse("func.func @f() {\n  cf.br ^b\n^b:\n  return\n}")
    module.body.op.body.first_block.last_op.successors = [module.body.block]
    with pytest.raises(RenError, match="branches to a block of another region"):
        driver.verify(module)


@pytest.mark.parametrize("seed", range(40))
def test_dominators_are_the_blocks_that_cannot_be_avoided(seed):
    rng = random.Random(seed)
    blocks = [Block() for _ in range(12)]
    for block in blocks:
        block.add_op(test.TestTermOp(successors=rng.sample(blocks, rng.choice([1, 2, 2]))))

    def reachable(avoiding):
        found = [blocks[0]] if avoiding is not blocks[0] else []
        for block in found:
            found += [b for b in successors(block) if b not in found and b is not avoiding]
        return set(found)

    path, walked = set(), {}
    for block, entering in dominator_walk(Region(blocks)):
        path ^= {block}
        if entering:
            walked[block] = set(path)
    assert walked == {b: {d for d in blocks if b not in reachable(d)} for b in reachable(None)}


def test_names_cannot_be_taken_twice():
    with pytest.raises(RenError, match="already a dialect named 'low'"):
        driver.register_dialect(Dialect("low"))
    with pytest.raises(RenError, match="already a pass named 'simplify'"):
        driver.register_pass(type("Clash", (Rename,), {"name": "simplify"}))


def run_python(code, **environment):
    run = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | environment, capture_output=True, text=True
    )
    assert (run.returncode, run.stderr) == (0, "")
    return run.stdout


@pytest.mark.parametrize(
    "use",
    [
        "parse('func.func private @f(!toy.box<1>)')",
        "run_pipeline(module, 'toy-tag')",
        "parse('toy.target<tiny> @t')",
    ],
)
def test_an_installed_plug_in_is_loaded_when_a_name_is_missing(use, toy_plugin, tmp_path):
    metadata = tmp_path / "toy-1.0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: toy\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text("[ren.plugins]\na = toy_plugin\nb = toy_set\n")
    (tmp_path / "toy_set.py").write_text(
        "from ren.dialects.low.descriptors import DescriptorSet, register_descriptor_set as add\n"
        "add('toy.core', 'toy', 'tiny', lambda: DescriptorSet('toy.core', {}, []))"
    )
    code = (
        "import sys; from ren.driver import *\n"
        f"module = parse({TEXT!r}); print('toy_plugin' in sys.modules)\n"
        f"{use}; print('toy_plugin' in sys.modules)"
    )
    path = os.pathsep.join([str(tmp_path), str(Path(toy_plugin).parent)])
    assert run_python(code, PYTHONPATH=path).split() == ["False", "True"]


def test_only_what_is_needed_is_imported():
    code = f"""import gc, sys
thresholds = gc.get_threshold()
import ren.tools.opt
ren.tools.opt.passes_by_level()
assert "xdsl" not in sys.modules
from ren.driver import parse, print_ir
print_ir(parse({TEXT!r}))
assert gc.get_threshold() == thresholds
print([name for name in sys.modules if name in ("lark", "numpy", "llvmlite", "ren.ir")])"""
    assert run_python(code) == "[]\n"


def test_our_lexer_gives_xdsls_tokens():
    def tokens(lexer):
        found = [lexer.lex()]
        while found[-1].text:
            found.append(lexer.lex())
        return [(token.kind, token.span.start, token.text) for token in found]

    pieces = ["a", "_b.c$", "%0", "%x-1", "!t", "#a", "7", " 1.5e3", '"s"', "->", "// c\n", "\t"]
    text = "".join(random.Random(0).choices([*pieces, *"[]:,()<>={} \n*"], k=3000))
    assert tokens(Lexer(Input(text, ""))) == tokens(MLIRLexer(Input(text, "")))
