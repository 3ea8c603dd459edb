"""ckks-place-bootstraps: bootstrap where no ring is deep enough, or a smaller one is cheaper.

Needs: ckks-lower-polynomials and ckks-lower-linear; samples or ranges, unless it is shallow.
Leaves: a bound on each bootstrap, and more bootstraps on the error of each where one is too coarse.
Places, bounds and primes decide each other, so a deep function also gets its parameters and noise.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from math import ceil, inf, log2, sqrt
from typing import NamedTuple

from ren.circuits import precision
from ren.circuits.cases import cases_of
from ren.circuits.costs import bootstrap_weight, cost_of, switch_cost, switches_in
from ren.circuits.graph import Graph, Value
from ren.circuits.noise import bootstraps_deviation, worst_error
from ren.circuits.placement import cheapest_places, with_bootstraps
from ren.circuits.precision import TooDeepError
from ren.circuits.types import Kind
from ren.passes.ckks.manage_levels import check_lowered, ckks_manage_levels
from ren.passes.forms import Form
from ren.passes.ring.step import Step
from ren.scheme.bootstrapping import LOW_LEVELS, MAX_BOUND, SINE_LEVELS
from ren.scheme.noise import BOOTSTRAP_TAIL, bootstrap_deviation
from ren.scheme.params import Params

_SHALLOW = LOW_LEVELS + SINE_LEVELS
"""A bootstrap's own levels would need a larger ring than a function of this depth does."""
_MOST_LEVELS = 20
"""Between bootstraps. More would not fit the ring that a bootstrap needs anyway."""
_MARGIN = 2
"""A bound over the largest value that the cases show. Each doubling costs a bit of precision."""
_FORBIDDEN = 1e6


class _Effort(NamedTuple):
    least_bound: float
    """Small values are given room to be unlike the samples, while the precision allows it."""
    rounds: int


_EFFORTS = (_Effort(1, 1), _Effort(2**-12, 1), _Effort(1, 2), _Effort(1, 3))


class _Shape(NamedTuple):
    """What the places depend on. Parameters of several scales share it."""

    n: int
    levels: int
    slots: int


def _shape_of(params: Params) -> _Shape:
    return _Shape(params.n, params.depth, params.bootstrap_slots)


def ckks_place_bootstraps(graph: Graph) -> Graph:
    if graph.has_levels:
        return graph
    check_lowered(graph, "ckks-place-bootstraps")
    if graph.params and not graph.params.bootstrap:
        return graph
    if not graph.bootstraps and graph.depth <= (graph.params.depth if graph.params else _SHALLOW):
        return graph
    planner = _Planner(graph)
    if graph.params:
        return precision.checked(planner.fitted(graph.params), "raise scale_bits")
    return planner.cheapest()


class _Planner:
    def __init__(self, graph: Graph) -> None:
        self._graph, self._cases = graph, cases_of(graph)
        precision.check_bounds(graph.name, (b for b in graph.bootstraps if b.arg), self._cases)
        self._places, self._params = cache(self._find_places), cache(self._choose_params)
        self._switches = sum(map(switches_in, graph.values))
        self._efforts: dict[_Shape, _Effort] = {}

    def cheapest(self) -> Graph:
        """With bootstraps or without. What the usual scale would cost says which to try first."""
        ways = (True,) if self._graph.bootstraps else (False, True)
        guesses = {bootstraps: self._guessed_cost(bootstraps) for bootstraps in ways}
        best, least, errors = None, inf, []
        for bootstraps in sorted(ways, key=guesses.__getitem__):
            if best and least <= guesses[bootstraps]:
                break
            try:
                found = precision.at_least_scale(self._graph, partial(self._attempt, bootstraps))
            except ValueError as error:
                errors.append(error)
                if bootstraps or isinstance(error, TooDeepError):
                    continue
                break  # Bootstraps would only add to the noise.
            assert found.params is not None
            if (cost := cost_of(found, found.params)) < least:
                best, least = found, cost
        if best is None:
            told = [error for error in errors if not isinstance(error, TooDeepError)]
            raise told[0] if told else ValueError(". ".join(map(str, errors)))
        return best

    def _guessed_cost(self, bootstraps: bool) -> float:
        with suppress(ValueError):
            params = self._params(bootstraps, precision.usual_scale_bits(self._graph))
            return cost_of(self._placed(params), params)
        return inf

    def _attempt(self, bootstraps: bool, bits: int) -> Graph:
        return self.fitted(self._params(bootstraps, bits))

    def _choose_params(self, bootstraps: bool, bits: int) -> Params:
        """The levels between bootstraps, and their slots, that make the whole cheapest."""
        if not bootstraps:
            return precision.cheapest_params(self._graph, self._cases, bits, self._graph.depth, 0)
        best, least = None, inf
        offers = {each: self._least_cost(each) for each in self._offers(bits)}
        for params in sorted(offers, key=offers.__getitem__):
            if offers[params] < least and not self._misplaced(params):
                cost = cost_of(self._placed(params), params)
                best, least = (params, cost) if cost < least else (best, least)
        return best or max(offers, key=lambda each: (each.bootstrap_slots, each.depth))

    def _offers(self, bits: int) -> Iterator[Params]:
        graph = self._graph
        fewest = max((each.type.period for each in graph.bootstraps), default=1)
        for slots in sorted({max(value.type.period, fewest) for value in graph.values}):
            for depth in range(1, min(max(graph.depth, 1), _MOST_LEVELS) + 1):
                try:
                    yield precision.cheapest_params(graph, self._cases, bits, depth, slots)
                except TooDeepError:
                    if depth == 1:
                        raise
                    break

    def _least_cost(self, params: Params) -> float:
        """Of the bootstraps that the longest path alone needs, and all other work at level 0."""
        fewest = ceil(self._graph.depth / params.depth) - 1
        return fewest * params.bootstrap_cost + self._switches * switch_cost(params, 0)

    def _find_places(self, shape: _Shape) -> set[Value]:
        def cost(value: Value) -> float:
            weight = bootstrap_weight(value.type, shape.n, shape.slots)
            return _FORBIDDEN if self._obstacle(value, shape.slots) else weight

        return cheapest_places(self._graph, shape.levels, cost)

    def _obstacle(self, value: Value, slots: int) -> str | None:
        if value.type.period > slots:
            return (
                f"a vector of {value.type.length}, but these parameters bootstrap {slots} values; "
                f"make them with bootstrap={value.type.period}"
            )
        if _MARGIN * (peak := self._cases.peaks[value]) > MAX_BOUND:
            return f"values that reach {peak:.3g}; keep them below {MAX_BOUND / _MARGIN:g}"
        return None

    def _misplaced(self, params: Params) -> str | None:
        slots = params.bootstrap_slots
        chosen = {*self._graph.bootstraps, *self._places(_shape_of(params))}
        obstacles = (self._obstacle(each, slots) for each in self._graph.values if each in chosen)
        return next(filter(None, obstacles), None)

    def _placed(self, params: Params, effort: _Effort = _EFFORTS[0]) -> Graph:
        def bound(value: Value) -> float:
            return _power_above(max(_MARGIN * self._cases.peaks[value], effort.least_bound))

        graph = self._graph
        if params.bootstrap:
            if obstacle := self._misplaced(params):
                raise ValueError(f"@{graph.name} has to bootstrap {obstacle}")
            places = self._places(_shape_of(params))
            graph = with_bootstraps(graph, places, params.depth, bound)
        if effort.rounds > 1:
            graph = graph.rewritten(partial(_repeated, params=params, rounds=effort.rounds))
        return replace(graph, params=params, security=params.security)

    def fitted(self, params: Params) -> Graph:
        """With its bootstraps and its noise for these parameters, and still no levels."""
        graph = self._placed(params, self._effort(params) if params.bootstrap else _EFFORTS[0])
        noise = precision.estimated(ckks_manage_levels(graph), params, self._cases).noise
        return replace(graph, noise=noise)

    def _effort(self, params: Params) -> _Effort:
        """The least that leaves half of the allowed variance to the rest. No scale changes it."""

        def is_enough(effort: _Effort) -> bool:
            graph = ckks_manage_levels(self._placed(params, effort))
            deviation = bootstraps_deviation(graph, params, self._cases.arguments)
            return worst_error(sqrt(2) * deviation) <= 2.0**-graph.precision

        if (shape := _shape_of(params)) not in self._efforts:
            self._efforts[shape] = next(filter(is_enough, _EFFORTS[:-1]), _EFFORTS[-1])
        return self._efforts[shape]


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


STEP = Step.on(Form.CIRCUIT, ckks_place_bootstraps)
