"""Lowering a repeated store from a template changes only how long it takes."""

import pytest

import ren
from ren.driver.entry import read_entry
from ren.engine.compilation import STORE_BY_STORE
from ren.engine.repeats import kernels_from_templates
from ren.engine.schedule import OPTIMIZED_STEPS, TWELVE_STEPS, step_named
from ren.ir import Op
from support.ring_programs import RandomProgram


def through(names, root):
    for name in names:
        root = step_named(name).run(root, None)
    return root


@pytest.mark.parametrize("pipeline", [TWELVE_STEPS, OPTIMIZED_STEPS], ids=["plain", "optimized"])
@pytest.mark.parametrize("seed", range(15))
def test_templates_give_the_same_graph_as_the_steps(seed, pipeline):
    program = RandomProgram.make(seed, length=60)
    function = read_entry(ren.parse(ren.export(program.function, *program.polys("python"))), None)
    stored = through(pipeline[: -len(STORE_BY_STORE)], function.root)
    quick = kernels_from_templates(stored, None, list(map(step_named, STORE_BY_STORE)))
    assert all(node.op is not Op.STORE for node in quick.toposort())
    assert through(STORE_BY_STORE, quick) is through(STORE_BY_STORE, stored)
