"""Roughly how long a circuit takes, so that ways to compile one function can be compared."""

from __future__ import annotations

from functools import lru_cache

from ren.circuits.graph import Graph, Value
from ren.circuits.keys import switches
from ren.circuits.types import Kind, Vector
from ren.scheme.bootstrapping import has_room_for_both
from ren.scheme.params import Params

_RESCALE = 0.25
"""In key switches."""
_SECOND_SINE = 0.5
"""In bootstraps of real values."""


def bootstrap_weight(vector: Vector, n: int, slots: int) -> float:
    return 1 + _SECOND_SINE * (vector.is_complex and not has_room_for_both(n, slots))


def cost_of(graph: Graph) -> float:
    """Of a graph with parameters but no levels, in the units of `Params.switch_cost`."""
    params, needs = graph.params, graph.needs(0)
    assert params is not None
    work = sum(
        switches_in(value) * switch_cost(params, needs[value] + value.spent)
        for value in graph.values
        if value.kind is not Kind.BOOTSTRAP
    )
    slots = params.bootstrap_slots
    weight = sum(bootstrap_weight(each.type, params.n, slots) for each in graph.bootstraps)
    return work + weight * params.bootstrap_cost if weight else work


def switches_in(value: Value) -> float:
    return len(switches(value)) + (value.kind is Kind.MUL) + _RESCALE * value.spent


@lru_cache(maxsize=1024)
def switch_cost(params: Params, level: int) -> float:
    return params.switch_cost * _transforms(params, level) / _transforms(params, params.depth)


def _transforms(params: Params, level: int) -> int:
    """Of a key switch: each digit, and then both results, on every limb."""
    limbs = len(params.moduli) - params.depth + level
    return (-(-limbs // params.digit) + 2) * (limbs + len(params.special))
