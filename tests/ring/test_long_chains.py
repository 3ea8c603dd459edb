"""Graphs far deeper than Python's stack. RING_CHAIN=20000 makes every shape that long."""

import os

import pytest

import ren
from ren import Domain
from ren.engine.programs import Outline
from ren.engine.schedule import schedule
from ren.ir import Node, Op
from support.exact import Exact
from support.ring_text import run_plan, run_text
from support.small_ring import RING, F, Z, poly

LENGTH = int(os.environ.get("RING_CHAIN", 2_400))
LINKS = {
    "products and sums": (2, lambda x, y: x * y + y),
    "constants": (4, lambda x, y: (3 - x) * 5 + y + 1),
    "conversions": (4, lambda x, y: (x.automorphism(3).ntt() - y).intt()),
}


def chain(shape, operations):
    size, link = LINKS[shape]

    def function(x, y):
        for _ in range(operations // size):
            x = link(x, y)
        return x

    return function, function(Exact.of(F, RING), Exact.of(Z, RING)).tolist()


@pytest.mark.parametrize("shape", LINKS)
def test_a_chain_schedules_and_runs(shape):
    function, expected = chain(shape, LENGTH)
    result = function(poly(F), poly(Z))
    items, _ = schedule(Node.sink(result.node))
    sizes = [sum(node.op in (Op.ADD, Op.MUL) for node in item.ast.toposort()) for item in items]
    assert 0 < max(sizes) <= 500
    assert len(repr(result.node)) < 100
    assert result.tolist() == expected


def test_20000_operations_print_and_run_natively():
    function, expected = chain("products and sums", 20_000)
    polys = poly(F, Domain.NTT), poly(Z, Domain.NTT)
    assert run_text(ren.export(function, *polys), polys, "cpu") == [expected]


@pytest.mark.parametrize("shape", LINKS)
def test_the_optimizer_needs_no_recursion(shape):
    function, expected = chain(shape, LENGTH)
    polys = poly(F), poly(Z)
    assert run_plan(Outline.of([function(*polys).node]).function("chain"), polys) == [expected]
