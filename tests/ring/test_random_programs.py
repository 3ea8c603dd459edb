"""Seeded programs against big integers, after every step. RING_SEEDS=first:end runs others."""

import os

import pytest

import ren
from ren.driver.entry import read_entry
from ren.engine.programs import Outline
from ren.ir import Node, Op
from ren.ir.check import memory_fault
from ren.ir.stages import first_unready
from ren.passes.manager import step_named
from ren.passes.pipelines import OPTIMIZED_STEPS, RING_PIPELINES, TWELVE_STEPS
from support.ring_programs import RandomProgram
from support.ring_text import after, dumps, run_plan, run_text, values


def seeds(first, count):
    chosen = os.environ.get("RING_SEEDS")
    return range(*map(int, chosen.split(":"))) if chosen else range(first, first + count)


def exported(seed, **options):
    program = RandomProgram.make(seed, **options)
    polys = program.polys("python")
    return ren.export(program.function, *polys), polys, program.expected()


@pytest.mark.parametrize("seed", seeds(0, 60))
def test_every_step_keeps_the_values(seed):
    text, polys, expected = exported(seed)
    source = read_entry(ren.parse(text), None)
    declared = [output.facts.decided for output in source.root.src]
    for steps in (TWELVE_STEPS, OPTIMIZED_STEPS):
        function = source
        for step in map(step_named, steps):
            assert not (step.needs and first_unready(function.root, step.needs)), step.name
            before, function = function, function.rewritten(step.run)
            if function.root is not before.root:
                assert memory_fault(function.root) is None, step.name
                assert values(ren.Program(function, "python")(*polys)) == expected, step.name
        for domain, output in zip(declared, function.root.src, strict=True):
            assert domain in (None, output.domain)
        assert run_plan(function, polys, optimize=steps is OPTIMIZED_STEPS) == expected


@pytest.mark.parametrize("seed", seeds(200, 30))
def test_lazy_polys_give_the_values(seed):
    program = RandomProgram.make(seed)
    assert values(program.function(*program.polys("python"))) == program.expected()


@pytest.mark.parametrize("seed", seeds(300, 50))
def test_simplify_ends_where_no_rule_applies(seed):
    program = RandomProgram.make(seed, n=4, length=40)
    on_buffers = Node.sink(*[poly.node for poly in program.function(*program.polys("python"))])
    on_arguments = Outline.of(on_buffers.src).function("f").root
    simplify = step_named("simplify").run
    once = simplify(on_buffers if seed % 2 else on_arguments, None)
    assert simplify(once, None) is once
    for node in once.toposort():
        if node.op in (Op.ADD, Op.MUL):
            assert node.src[0].const_val is None
            assert node.src[1].const_val not in (0, 1 if node.op is Op.MUL else 0)


@pytest.mark.parametrize("pipeline", RING_PIPELINES)
@pytest.mark.parametrize("seed", seeds(403, 1))
def test_the_text_is_the_whole_state(seed, pipeline):
    text, polys, expected = exported(seed, n=8, length=6)
    together = after(text, pipeline)
    seen = set()
    for name, dump in dumps(text, pipeline):
        if dump in seen:
            continue
        seen.add(dump)
        assert ren.print_ir(ren.parse(ren.print_ir(ren.parse(dump), generic=True))) == dump, name
        assert run_text(dump, polys) == expected, name
        assert run_plan(read_entry(ren.parse(dump), None), polys) == expected, name
        assert run_text(after(dump, "cse,canonicalize"), polys) == expected, name
        assert run_text(after(dump, pipeline), polys) == expected, name
    assert dump == together


@pytest.mark.parametrize("pipeline", RING_PIPELINES)
@pytest.mark.parametrize("seed", seeds(500, 1))
def test_every_dump_runs_natively(seed, pipeline):
    text, polys, expected = exported(seed, n=8, length=6)
    for dump in dict.fromkeys(dump for _, dump in dumps(text, pipeline)):
        assert run_text(dump, polys, "cpu") == expected, dump


@pytest.mark.parametrize("seed", seeds(600, 2))
def test_native_code_gives_the_values(seed):
    text, polys, expected = exported(seed)
    assert run_text(text, polys, "cpu", optimize=seed % 4 != 0) == expected
