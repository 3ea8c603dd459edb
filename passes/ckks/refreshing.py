"""A function's bootstraps for given parameters: their places, their bounds and their rounds."""

from __future__ import annotations

from dataclasses import replace
from functools import cache, partial
from math import ceil, log2, sqrt
from typing import NamedTuple

from ren.circuits.cases import cases_of
from ren.circuits.costs import bootstrap_weight
from ren.circuits.graph import Graph, Value
from ren.circuits.noise import bootstraps_deviation, worst_error
from ren.circuits.placement import cheapest_places, with_bootstraps
from ren.circuits.precision import BOUND_MARGIN, check_bounds, estimated
from ren.circuits.types import Kind
from ren.passes.ckks.manage_levels import ckks_manage_levels
from ren.scheme.bootstrapping import MAX_BOUND, USUAL_BOUND_BITS
from ren.scheme.noise import BOOTSTRAP_TAIL, bootstrap_deviation
from ren.scheme.params import Params

_FORBIDDEN = 1e6


class _Effort(NamedTuple):
    least_bound: float
    """Small values are given room to be unlike the samples, while the precision allows it."""
    rounds: int


_EFFORTS = (_Effort(1, 1), _Effort(2**-12, 1), _Effort(2**-24, 1), _Effort(1, 2), _Effort(1, 3))


class _Shape(NamedTuple):
    """What places and efforts depend on. Parameters of several scales share it."""

    n: int
    levels: int
    slots: int
    largest_bound: float

    @staticmethod
    def of(params: Params) -> _Shape:
        return _Shape(params.n, params.depth, params.bootstrap_slots, params.largest_bound)


def can_repeat(params: Params) -> bool:
    """A bootstrap of fewer slots leaves errors among the copies, which another cannot see."""
    return params.bootstrap_slots == params.slots


class Refresher:
    def __init__(self, graph: Graph) -> None:
        self.graph, self.cases = graph, cases_of(graph)
        check_bounds(graph.name, (each for each in graph.bootstraps if each.arg), self.cases)
        self._places, self._bounded = cache(self._find_places), cache(self._with_bounds)
        self._efforts: dict[_Shape, _Effort | None] = {}

    def fitted(self, params: Params) -> Graph:
        """With these parameters, its bootstraps and its noise, and still no levels."""
        effort = self._effort(params) if params.bootstrap else _EFFORTS[0]
        graph = self.placed(params, effort or _efforts_for(params)[-1])
        return replace(graph, noise=estimated(ckks_manage_levels(graph), params, self.cases).noise)

    def wants_all_slots(self, params: Params) -> bool:
        """One bootstrap is too coarse, and these parameters cannot repeat it."""
        return params.bootstrap and not can_repeat(params) and not self._effort(params)

    def placed(self, params: Params, effort: _Effort = _EFFORTS[0]) -> Graph:
        graph = self.graph
        if params.bootstrap:
            if obstacle := self.obstacle(params):
                raise ValueError(f"@{graph.name} has to bootstrap {obstacle}")
            graph = self._bounded(_Shape.of(params), effort.least_bound)
        if effort.rounds > 1:
            graph = graph.rewritten(partial(_repeated, params=params, rounds=effort.rounds))
        return replace(graph, params=params, security=params.security)

    def obstacle(self, params: Params) -> str | None:
        """What has to be bootstrapped with these parameters, but cannot be."""
        chosen = {*self.graph.bootstraps, *self._places(_Shape.of(params))}
        in_order = (value for value in self.graph.values if value in chosen)
        obstacles = (self._obstacle_at(value, _Shape.of(params)) for value in in_order)
        return next(filter(None, obstacles), None)

    def _obstacle_at(self, value: Value, shape: _Shape) -> str | None:
        if value.type.period > (slots := shape.slots):
            return (
                f"a vector of {value.type.length}, but these parameters bootstrap {slots} values; "
                f"make them with bootstrap={value.type.period}"
            )
        if (bound := self._least_bound(value)) <= shape.largest_bound:
            return None
        if bound > MAX_BOUND:
            peak, most = self.cases.peaks[value], MAX_BOUND / BOUND_MARGIN
            return f"values that reach {peak:.3g}; keep them below {most:.3g}"
        return (
            f"with a bound of {bound:.3g}, but these parameters take {shape.largest_bound:g}; "
            f"make them with value_bits={ceil(log2(bound))}"
        )

    def _least_bound(self, value: Value) -> float:
        is_stated = value.kind is Kind.BOOTSTRAP and value.arg
        return float(value.arg if is_stated else BOUND_MARGIN * self.cases.peaks[value])

    def _find_places(self, shape: _Shape) -> set[Value]:
        def cost(value: Value) -> float:
            if self._obstacle_at(value, shape):
                return _FORBIDDEN
            is_large = self._least_bound(value) > 2**USUAL_BOUND_BITS
            rounds = _EFFORTS[-1].rounds if is_large else 1
            return rounds * bootstrap_weight(value.type, shape.n, shape.slots)

        return cheapest_places(self.graph, shape.levels, cost)

    def _with_bounds(self, shape: _Shape, least: float) -> Graph:
        def bound(value: Value) -> float:
            return _power_above(max(self._least_bound(value), least))

        return with_bootstraps(self.graph, self._places(shape), shape.levels, bound)

    def _effort(self, params: Params) -> _Effort | None:
        """The least that leaves half of the allowed variance to the other ops."""

        tried = set()

        def is_enough(effort: _Effort) -> bool:
            if (graph := self.placed(params, effort)).results in tried:
                return False
            tried.add(graph.results)
            graph = ckks_manage_levels(graph)
            deviation = bootstraps_deviation(graph, params, self.cases.arguments)
            return worst_error(sqrt(2) * deviation) <= 2.0**-graph.precision

        if (shape := _Shape.of(params)) not in self._efforts:
            self._efforts[shape] = next(filter(is_enough, _efforts_for(params)), None)
        return self._efforts[shape]


def _efforts_for(params: Params) -> list[_Effort]:
    return [effort for effort in _EFFORTS if effort.rounds == 1 or can_repeat(params)]


def _power_above(size: float) -> float:
    return float(2.0 ** ceil(log2(size)))


def _repeated(value: Value, params: Params, rounds: int) -> Value:
    """A bootstrap's error is small, so a bootstrap of that is so much finer (ePrint 2022/1167)."""
    if value.kind is not Kind.BOOTSTRAP:
        return value
    bound, (exact,) = value.arg, value.src
    for _ in range(rounds - 1):
        deviation = bootstrap_deviation(params, bound, params.bootstrap_slots)
        bound = _power_above(BOOTSTRAP_TAIL * deviation)
        value += (exact - value).apply(Kind.BOOTSTRAP, bound)
    return value
