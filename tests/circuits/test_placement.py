"""The search for where to bootstrap, against trying every set of places."""

from itertools import combinations

import numpy as np

from ren.circuits.evaluation import evaluate
from ren.circuits.graph import Graph, Value
from ren.circuits.placement import cheapest_places, with_bootstraps
from ren.circuits.types import Kind, Vector

ARGS = tuple(Value.argument(position, Vector(2)) for position in range(16))


def random_graph(rng):
    """Each op takes recent values, and what nothing takes is a result: so paths part and meet."""
    values = list(args := ARGS[: rng.integers(1, 3)])
    for _ in range(rng.integers(6, 14)):
        x, y = (values[-min(back, len(values))] for back in rng.geometric(0.5, 2))
        ops = [
            x * y,
            x + y,
            x.times(rng.random()),
            x.apply(Kind.ROTATE, 1),
            x.apply(Kind.BOOTSTRAP),
        ]
        values.append(ops[rng.choice(5, p=[0.5, 0.25, 0.15, 0.07, 0.03])])
    used = {source for value in values for source in value.src}
    return Graph("f", args, tuple(dict.fromkeys(v for v in values if v not in used or v is x)))


def long_paths(graph, levels):
    """The inner values of each path that spends a level too many. One must be bootstrapped."""
    paths, found = [(v, v.spent, frozenset()) for v in graph.values if v.spent], set()
    for value, spent, inner in paths:
        if spent > levels:
            found.add(inner)
        elif value.kind is not Kind.BOOTSTRAP:
            paths += [(x, spent + x.spent, inner | {x}) for x in set(value.src)]
    return found


def least_cost(graph, levels, costs):
    paths = long_paths(graph, levels)
    values = frozenset().union(*paths)
    sets = (each for size in range(len(values) + 1) for each in combinations(values, size))
    enough = (each for each in sets if not any(path.isdisjoint(each) for path in paths))
    return min(sum(map(costs.get, each)) for each in enough)


def test_placement_equals_brute_force_on_500_programs():
    rng, joins, several = np.random.default_rng(0), 0, 0
    for case in range(500):
        while (graph := random_graph(rng)).depth < 2:
            pass
        levels = int(rng.integers(1, min(graph.depth, 5)))
        costs = {value: int(rng.integers(2, 6)) if case % 2 else 1 for value in graph.values}
        places = cheapest_places(graph, levels, costs.get)
        costs |= (shared := {each.src[0]: 0 for each in graph.bootstraps})
        assert sum(map(costs.get, places)) == least_cost(graph, levels, costs), case
        placed = with_bootstraps(graph, places, levels, lambda _: 1.0)
        assert placed.depth <= levels
        assert len(placed.bootstraps) == len(places | set(shared))
        arguments = rng.uniform(-1, 1, (len(graph.args), 2))
        np.testing.assert_array_equal(evaluate(placed, arguments), evaluate(graph, arguments))
        joins += any(len({x for x in value.src if x.src}) == 2 for value in graph.values)
        several += len(places) > 1
    assert joins > 450 and several > 200


def test_a_wide_graph_is_bootstrapped_where_it_is_narrow():
    """Like training: 16 weights meet in one value at each of 20 steps, which takes five levels."""
    weights = ARGS
    for _ in range(20):
        first, *rest = map(Value.__mul__, weights, ARGS)
        z = sum(rest, first)
        for _ in range(3):
            z = z * z + z
        weights = tuple(w + z * x for w, x in zip(weights, ARGS, strict=True))
    assert len(cheapest_places(Graph("train", ARGS, weights), 5, lambda _: 1)) == 20


def test_a_user_that_needs_no_levels_is_spared_the_noise():
    y = ARGS[0] * ARGS[0]
    placed = with_bootstraps(Graph("f", ARGS[:1], (y, y * y + y)), {y}, 1, lambda _: 4.0)
    fresh = y.apply(Kind.BOOTSTRAP, 4.0)
    assert placed.results == (y, fresh * fresh + y)
