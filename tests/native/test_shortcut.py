"""The shortcut to kernels changes only how long they take to make."""

from dataclasses import replace

import pytest

import ren
from ren import rlwe
from ren.dialects.ring.writer import function_op
from ren.driver.entry import read_entry
from ren.engine.schedule import OPTIMIZED_STEPS, TWELVE_STEPS, step_named
from ren.engine.shortcut import SHORTCUT, STORAGE_STEPS, is_kernelized
from ren.ir import Op
from support.ring_programs import RandomProgram


def through(names, root):
    for name in names:
        root = step_named(name).run(root, None)
    return root


@pytest.mark.parametrize("pipeline", [TWELVE_STEPS, OPTIMIZED_STEPS], ids=["plain", "optimized"])
@pytest.mark.parametrize("seed", range(15))
def test_it_gives_the_same_graph_as_the_steps(seed, pipeline):
    program = RandomProgram.make(seed, length=60)
    function = read_entry(ren.parse(ren.export(program.function, *program.polys("python"))), None)
    placed = through(pipeline[: -len(STORAGE_STEPS)], function.root)
    quick = SHORTCUT.run(placed, None)
    assert all(node.op is not Op.STORE for node in quick.toposort())
    finished = through(STORAGE_STEPS, quick)
    assert finished is quick or not is_kernelized(quick)
    texts = [
        ren.print_ir(function_op(replace(function, root=root)))
        for root in (finished, through(STORAGE_STEPS, placed))
    ]
    assert texts[0] == texts[1]


def test_it_leaves_the_steps_nothing_to_do_in_a_multiply():
    ring = ren.RingSpec(16, ren.ntt_primes(16, [30] * 4))
    part, half = (ren.Poly(range(16), each, device="python") for each in (ring[:-1], ring))
    ct, key = (part, part), rlwe.KeySwitchKey([(half, half)] * 3)
    function = read_entry(ren.parse(ren.export(rlwe.multiply, ct, ct, key)), None)
    quick = SHORTCUT.run(through(OPTIMIZED_STEPS[: -len(STORAGE_STEPS)], function.root), None)
    assert is_kernelized(quick)
    assert through(STORAGE_STEPS, quick) is quick
