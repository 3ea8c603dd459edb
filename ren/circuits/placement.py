"""Which values to bootstrap, so that no path spends more than a given number of levels.

This is a shortest path. Values are visited in order, and a state is the levels that each live value
has spent. The problem is NP-hard, since a graph can be wide, so only so many states are kept. The
answer is the cheapest whenever they suffice, as they do on small graphs and on narrow ones.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from heapq import heappop, heappush
from math import isqrt

import numpy as np

from ren.circuits.constants import Array
from ren.circuits.graph import Graph, Value
from ren.circuits.types import Kind

_COMPARISONS = 1 << 23
_FEWEST_STATES = 32
_DEPTH_PRICES = np.array([0, 1 / 16, 1 / 4, 1])
"""Guesses at what a value that has spent all its levels will cost later, in bootstraps."""


def cheapest_places(graph: Graph, levels: int, cost: Callable[[Value], float]) -> set[Value]:
    """No op may spend more than `levels`. A bootstrap that the graph has can be shared."""
    costs = {value: cost(value) for value in graph.values}
    unit = min(costs.values())
    costs |= {each.src[0]: 0 for each in graph.bootstraps if each.arg is None}
    candidates = _candidates(graph, costs)
    heights, columns = graph.needs(0), _columns(graph)
    most = max(isqrt(_COMPARISONS // max(len(candidates), 1)), _FEWEST_STATES)
    states = _States(max(columns.values()) + 1, most, levels / unit)
    waiting = graph.uses.copy()
    for value in graph.values:
        sources = [columns[source] for source in value.src]
        is_fresh = value.kind in (Kind.ARG, Kind.BOOTSTRAP)
        depths = 0 if is_fresh else states.depths[:, sources].max(1) + value.spent
        waiting.subtract(value.src)
        states.depths[:, [columns[source] for source in value.src if not waiting[source]]] = 0
        # Depths that leave enough for all that follows are as good as each other.
        harmless = max(levels - heights[value], 0)
        states.depths[:, columns[value]] = np.maximum(depths, harmless)
        if value in candidates:
            deepest = levels - candidates[value]
            states.branch(value, costs[value], columns[value], harmless, deepest)
    return states.cheapest()


def _candidates(graph: Graph, costs: Mapping[Value, float]) -> dict[Value, int]:
    """The values that may be worth a bootstrap, each with the most that one of its users spends.

    One is not if all that it feeds passes first, at no level, through another that costs no more.
    """
    spends = dict.fromkeys(graph.values, 0)
    feeds: dict[Value, set[Value]] = {value: set() for value in graph.values}
    found = {}
    for value in reversed(graph.values):
        later = feeds.pop(value)
        if spends[value] or len(later) > 1 or any(costs[each] > costs[value] for each in later):
            found[value], later = spends[value], {value}
        if value.kind is not Kind.BOOTSTRAP:
            for source in value.src:
                spends[source] = max(spends[source], value.spent)
                feeds[source] |= later
    return found


def _columns(graph: Graph) -> dict[Value, int]:
    """Values that are live together have different ones."""
    columns: dict[Value, int] = {}
    free: list[int] = []
    waiting, width = graph.uses.copy(), 0
    for value in graph.values:
        waiting.subtract(value.src)
        for source in {source for source in value.src if not waiting[source]}:
            heappush(free, columns[source])
        columns[value] = heappop(free) if free else width
        width = max(width, columns[value] + 1)
    return columns


_Places = tuple[Value, "_Places"] | None
"""A linked list, since most states share most of theirs."""


class _States:
    def __init__(self, width: int, most: int, levels_per_cost: float) -> None:
        self.depths: Array = np.zeros((1, width), np.int16)
        self._costs: Array = np.zeros(1)
        self._places: list[_Places] = [None]
        self._most, self._prices = most, _DEPTH_PRICES[:, None] / levels_per_cost

    def branch(self, value: Value, cost: float, column: int, least: int, deepest: int) -> None:
        """Each state goes on with `value` bootstrapped to `least`, and without if it may."""
        helped = np.flatnonzero(self.depths[:, column] > least)
        allowed = np.flatnonzero(self.depths[:, column] <= deepest)
        self._keep(np.concatenate([allowed, helped]))
        first = len(allowed)
        self.depths[first:, column] = least
        self._costs[first:] += cost
        self._places[first:] = [(value, places) for places in self._places[first:]]
        self._drop_dominated()
        if len(self._costs) > self._most:
            ranks = (self._costs + self._prices * self.depths.sum(1)).argsort(kind="stable")
            self._keep(ranks.argsort().min(0).argsort(kind="stable")[: self._most])

    def cheapest(self) -> set[Value]:
        found, places = set(), self._places[self._costs.argmin()]
        while places:
            value, places = places
            found.add(value)
        return found

    def _keep(self, rows: Array) -> None:
        self.depths, self._costs = self.depths[rows], self._costs[rows]
        self._places = [self._places[row] for row in rows]

    def _drop_dominated(self) -> None:
        """Those that are nowhere better than an earlier one, in order of cost."""
        order = np.lexsort((self.depths.sum(1), self._costs))
        depths = self.depths[order].T
        is_worse = np.tri(len(order), k=-1, dtype=bool)
        for column in depths[np.ptp(depths, 1) > 0]:
            is_worse &= column[:, None] >= column
        self._keep(order[~is_worse.any(1)])


def with_bootstraps(
    graph: Graph, places: Collection[Value], levels: int, bound: Callable[[Value], float]
) -> Graph:
    """A bootstrap adds noise, so it serves only the users that need its levels.

    Those that the graph has already get their operand's `bound` too, unless they have one.
    """
    depths: dict[Value, int] = {}
    for value in graph.values:
        below = [depths[source] for source in value.src if source not in places]
        depths[value] = 0 if value.kind is Kind.BOOTSTRAP else max(below, default=0) + value.spent
    needs, served = dict.fromkeys(graph.values, 0), set()
    for value in reversed(graph.values):
        need = 0 if value.kind is Kind.BOOTSTRAP else needs[value] + value.spent
        for source in value.src:
            if source in places and depths[source] + need > levels:
                served.add((value, source))
            else:
                needs[source] = max(needs[source], need)
    new: dict[Value, Value] = {}
    for value in graph.values:
        operands = [
            new[x].apply(Kind.BOOTSTRAP, bound(x)) if (value, x) in served else new[x]
            for x in value.src
        ]
        if value.kind is Kind.BOOTSTRAP and value.arg is None:
            new[value] = operands[0].apply(Kind.BOOTSTRAP, bound(value.src[0]))
        else:
            new[value] = value.with_src(*operands)
    return graph.mapped(new.__getitem__)
