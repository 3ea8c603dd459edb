"""The values, depths and costs that the `ckks` passes leave."""

from dataclasses import replace
from math import ceil, log2

import numpy as np
import pytest
from xdsl.dialects.builtin import ModuleOp

import ren
from ren import RenError, ckks
from ren.circuits.evaluation import evaluate
from ren.circuits.keys import switches
from ren.circuits.types import Kind
from ren.ckks.tracing import stacked, traced
from ren.dialects.ckks.reader import read_graph
from ren.dialects.ckks.writer import function_op
from ren.driver.check_each import CheckEach
from ren.passes.ckks import lower_linear
from ren.passes.manager import step_named
from ren.passes.pipelines import CKKS_STEPS
from support.numpy_programs import random_program

RNG = np.random.default_rng(0)
X = RNG.uniform(-1, 1, 8)
M, N = RNG.uniform(-1, 1, (2, 8, 8))


def after(steps, function, x=X):
    """The graph, once its values are known to be the function's."""
    graph = traced(function, stacked([(x,)]))
    for name in steps:
        graph = step_named(name).run(graph, None)
    np.testing.assert_allclose(evaluate(graph, [x])[0], function(x), 1e-9, 1e-9)
    return graph


def count(graph, kind):
    return sum(value.kind is kind for value in graph.values)


def module_of(graph):
    return ModuleOp([function_op(replace(graph, security=None, precision=10))])


@pytest.mark.parametrize(("seed", "deepest"), [*((seed, 12) for seed in range(25)), (1, 30)])
def test_every_dump_parses_again_and_has_the_same_values(seed, deepest):
    program = random_program(seed, 20, deepest)
    module = module_of(traced(program, stacked(program.inputs[:3])))
    for name in CKKS_STEPS:
        ren.run_pipeline(module, name)
        module = ren.parse(text := ren.print_ir(module))
        assert ren.print_ir(module) == text
        found = evaluate(read_graph(next(iter(module.ops))), program.inputs[3])
        for values, expected in zip(found, program(*program.inputs[3]), strict=True):
            np.testing.assert_allclose(values, expected, 1e-8, 1e-8, strict=True)
    assert ("ckks.bootstrap" in text) == (deepest > 12)


@pytest.mark.parametrize(
    ("function", "depth"),
    [
        (lambda x: x * 0.3 * X / 7, 1),
        (lambda x: (M @ (x / 3 + 1) + X) * X / 5, 1),
        (lambda x: np.mean(M @ np.roll(x, 3)), 1),
        (lambda x: N @ (M @ x + 1), 1),
        (lambda x: (M @ x - np.roll(N @ x, 1)) / 3, 1),
        (lambda x: ckks.approximate(np.tanh, M @ x + X, (-5, 4), 7) / 3, 4),
        (lambda x: x * x * x * x * x * x * x * 0.3, 3),
        (lambda x: 0.5 + 0.197 * x - 0.004 * x**3, 2),
        (lambda x: np.real(x * 1j + x) * X, 1),
    ],
)
def test_simplify_saves_levels(function, depth):
    assert after(["ckks-simplify"], function).depth == depth


@pytest.mark.parametrize("degree", [*range(18), 31, 32, 63, 100, 255])
def test_a_series_has_the_least_depth_and_few_products(degree):
    series = np.polynomial.Chebyshev(RNG.uniform(-1, 1, degree + 1))
    graph = after(["ckks-lower-polynomials"], series)
    assert (graph.depth, count(graph, Kind.CHEBYSHEV)) == (ceil(log2(degree + 1)), 0)
    assert count(graph, Kind.MUL) <= 2 * degree**0.5 + log2(degree + 1)


@pytest.mark.parametrize("rows", [1, 2, 3, 8, 13, 64])
@pytest.mark.parametrize("columns", [1, 2, 5, 16, 64])
def test_a_matrix_of_any_shape_takes_one_level_and_few_rotations(rows, columns):
    matrix = RNG.uniform(-1, 1, (rows, columns))
    graph = after(["ckks-lower-linear"], lambda x: matrix @ x, RNG.uniform(-1, 1, columns))
    assert (graph.depth, count(graph, Kind.MATVEC)) == (1, 0)
    rotations = sum(len(switches(value)) for value in graph.values)
    assert rotations <= 3 * min(rows, columns) ** 0.5 + log2(columns)


def test_a_sparse_matrix_costs_its_diagonals():
    matrix = np.eye(512) + np.eye(512, k=1) + np.eye(512, k=-1)
    (result,) = after(["ckks-lower-linear"], lambda x: matrix @ x, np.arange(512.0)).results
    assert (result.arg.offsets, len(switches(result))) == ((0, 1, 511), 2)


def test_a_sum_of_products_is_relinearized_and_rescaled_once():
    def function(x):
        y = np.roll(x, 1)
        return 2 * (x * x + 1) - y * y + x * y + 0.5 * x - X * y + x

    graph = after(CKKS_STEPS[:-1], function)
    assert (count(graph, Kind.RELINEARIZE), count(graph, Kind.RESCALE)) == (1, 1)


def test_the_ring_text_runs_on_a_ciphertext_s_parts_and_the_keys_that_it_names(client):
    def function(x):
        return np.conj(M @ x * 1j + X) * x + np.sum((N[:2, :2] @ (M[:2] @ x) ** 2) ** 2)

    graph = traced(function, stacked([(X,)]))
    module = ModuleOp([function_op(replace(graph, params=client.keys.params))])
    ren.run_pipeline(module, "ckks-pipeline")
    text, keys = ren.print_ir(module), client.keys
    assert "dense_resource" in text and "ring.spread" in text and "!ckks.ct" not in text
    named = {f"rotation {step}": key for step, key in keys.rotations.items()}
    named |= {"relinearization": keys.relinearization, "conjugation": keys.conjugation}
    polys = {name: (poly for pair in key.pairs for poly in pair) for name, key in named.items()}
    wanted = [each.data["ckks.key"].data for each in module.ops.last.arg_attrs.data[2:]]
    x = keys.encrypt(X)
    parts = ren.compile(text)(*x.parts, *(next(polys[name]) for name in wanted))
    client.agrees(replace(x, parts=parts, is_complex=True), function(X))


def test_check_each_finds_a_pass_that_changes_a_value(monkeypatch):
    def check():
        module = module_of(traced(lambda x: np.sum((M @ x) ** 3), stacked([(X,)])))
        ren.run_pipeline(module, CKKS_STEPS, instrumentations=[CheckEach()])

    check()
    monkeypatch.setitem(lower_linear._LOWERINGS, Kind.SUM, lambda value, x: x)
    with pytest.raises(RenError, match="pass 'ckks-lower-linear' changed a result"):
        check()
