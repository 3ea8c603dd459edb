"""ckks-place-bootstraps: bootstrap where no ring is deep enough, or a smaller one is cheaper.

Needs: ckks-lower-polynomials and ckks-lower-linear; samples or ranges, unless it is shallow.
Leaves: a bound on each bootstrap, and more bootstraps on the error of each where one is too coarse.
Places, bounds and primes decide each other, so a deep function also gets its parameters and noise.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial
from math import ceil, inf

from ren.circuits.costs import cost_of, switch_cost, switches_in
from ren.circuits.graph import Graph
from ren.circuits.precision import (
    TooDeepError,
    at_least_scale,
    cheapest_params,
    checked,
    usual_scale_bits,
)
from ren.passes.ckks.manage_levels import check_lowered
from ren.passes.ckks.refreshing import Refresher, can_repeat
from ren.passes.forms import Form
from ren.passes.ring.step import Step
from ren.ring import MAX_DEGREE
from ren.scheme.bootstrapping import LOW_LEVELS, SINE_LEVELS
from ren.scheme.params import Params

_SHALLOW = LOW_LEVELS + SINE_LEVELS
"""A bootstrap's own levels would need a larger ring than a function of this depth does."""
_MOST_LEVELS = 20
"""Between bootstraps. More would not fit the ring that a bootstrap needs anyway."""


def ckks_place_bootstraps(graph: Graph) -> Graph:
    if graph.has_levels:
        return graph
    check_lowered(graph, "ckks-place-bootstraps")
    params = graph.params
    if params and not params.bootstrap:
        return graph
    if not graph.bootstraps and graph.depth <= (params.depth if params else _SHALLOW):
        return graph
    refresher = Refresher(graph)
    if not params:
        return _Search(refresher).cheapest()
    advice = "raise scale_bits"
    if refresher.wants_all_slots(params):
        advice = f"make them with bootstrap={params.slots}, so that a bootstrap can be repeated"
    return checked(refresher.fitted(params), advice)


class _Search:
    """For the parameters that make the whole function cheapest."""

    def __init__(self, refresher: Refresher) -> None:
        self._refresher, self._graph, self._cases = refresher, refresher.graph, refresher.cases
        self._switches = sum(map(switches_in, self._graph.values))
        self._with_bootstraps = cache(self._best_offer)

    def cheapest(self) -> Graph:
        """With bootstraps or without. What the usual scale would cost says which to try first."""
        ways = (True,) if self._graph.bootstraps else (False, True)
        guesses = {bootstraps: self._guessed_cost(bootstraps) for bootstraps in ways}
        best, least, errors = None, inf, []
        for bootstraps in sorted(ways, key=guesses.__getitem__):
            if best and least <= guesses[bootstraps]:
                break
            try:
                found = at_least_scale(self._graph, partial(self._attempt, bootstraps))
            except ValueError as error:
                errors.append(error)
                if bootstraps or isinstance(error, TooDeepError):
                    continue
                break  # Bootstraps would only add to the noise.
            if (cost := cost_of(found)) < least:
                best, least = found, cost
        if best is None:
            told = [error for error in errors if not isinstance(error, TooDeepError)]
            raise told[0] if told else ValueError(". ".join(map(str, errors)))
        return best

    def _guessed_cost(self, bootstraps: bool) -> float:
        with suppress(ValueError):
            params = self._params(bootstraps, usual_scale_bits(self._graph))
            return cost_of(self._refresher.placed(params))
        return inf

    def _attempt(self, bootstraps: bool, bits: int) -> Graph:
        if self._refresher.wants_all_slots(params := self._params(bootstraps, bits)):
            params = self._with_bootstraps(bits, True)
        return self._refresher.fitted(params)

    def _params(self, bootstraps: bool, bits: int) -> Params:
        if bootstraps:
            return self._with_bootstraps(bits, False)
        return cheapest_params(self._graph, self._cases, bits, self._graph.depth, 0)

    def _best_offer(self, bits: int, repeats: bool) -> Params:
        """If each meets an obstacle, then the roomiest, which meets the one to tell of."""
        offers = {each: self._least_cost(each) for each in self._offers(bits, repeats)}
        best, least = max(offers, key=lambda each: (each.bootstrap_slots, each.depth)), inf
        for params in sorted(offers, key=offers.__getitem__):
            if offers[params] < least and not self._refresher.obstacle(params):
                cost = cost_of(self._refresher.placed(params))
                best, least = (params, cost) if cost < least else (best, least)
        return best

    def _offers(self, bits: int, repeats: bool) -> Iterator[Params]:
        """For each number of slots to bootstrap, and of levels between bootstraps."""
        graph = self._graph
        fewest = max((each.type.period for each in graph.bootstraps), default=1)
        counts = {max(value.type.period, fewest) for value in graph.values}
        if repeats:
            counts = {max(1 << power, graph.period) for power in range(MAX_DEGREE.bit_length() - 1)}
        for slots in sorted(counts):
            for depth in range(1, min(max(graph.depth, 1), _MOST_LEVELS) + 1):
                try:
                    params = cheapest_params(graph, self._cases, bits, depth, slots)
                except TooDeepError:
                    if depth == 1:
                        raise
                    break
                if repeats and not can_repeat(params):
                    break
                yield params

    def _least_cost(self, params: Params) -> float:
        """Of the bootstraps that the longest path alone needs, and all other work at level 0."""
        fewest = ceil(self._graph.depth / params.depth) - 1
        return fewest * params.bootstrap_cost + self._switches * switch_cost(params, 0)


STEP = Step.on(Form.CIRCUIT, ckks_place_bootstraps)
