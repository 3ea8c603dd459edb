"""Iterative modulo scheduling (Rau, 1994): place ops by priority, and evict what is in the way."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from heapq import heappop, heappush

from ren.loops.body import Arc, LoopBody
from ren.loops.bounds import longest_paths, sorted_arcs
from ren.loops.graph import strong_components
from ren.loops.reservations import Reservations

Timing = tuple[int, list[int]]
"""An initiation interval and the starts."""

_PLACEMENTS_PER_OP = 6
_MOST_ROUNDS = 6
_OPS_OVER_ALL_ROUNDS = 600
"""A small body is tried again with other priorities; a large one cannot afford it."""


def least_interval(
    attempt: Callable[[int], list[int] | None], lowest: int, highest: int
) -> Timing | None:
    """Try intervals from `lowest` up in growing strides, then bisect the last stride."""
    failed, ii, stride = lowest - 1, lowest, 1.0 + lowest // 64
    while (start := attempt(ii)) is None:
        if ii >= highest:
            return None
        failed, ii, stride = ii, min(ii + int(stride), highest), stride * 1.6
    while ii - failed > 1 + ii // 256:
        middle = (failed + ii) // 2
        if (better := attempt(middle)) is None:
            failed = middle
        else:
            ii, start = middle, better
    return ii, start


def one_at_a_time(body: LoopBody, order: Sequence[int]) -> Timing:
    """The schedule that overlaps nothing, and so is always valid."""
    span = [max(op.latency, op.occupancy) for op in body.ops]
    for edge in body.edges:
        span[edge.producer] = max(span[edge.producer], body.delay(edge))
    start, time = [0] * len(span), 0
    for op in order:
        start[op], time = time, time + span[op]
    return max(time, 1), start


def separate_components(
    arcs: Sequence[Arc], component: Sequence[int], ii: int, start: Sequence[int]
) -> list[int]:
    """Shift whole components by multiples of `ii` until the arcs between them hold too."""
    shift: dict[int, int] = {}
    for number, time in zip(component, start, strict=True):
        shift[number] = max(shift.get(number, -(time // ii)), -(time // ii))
    for source, target, delay, distance in sorted(arcs, key=lambda arc: component[arc.source]):
        late = -((start[target] - start[source] - delay) // ii) - distance
        shift[component[target]] = max(shift[component[target]], shift[component[source]] + late)
    return [time + shift[number] * ii for number, time in zip(component, start, strict=True)]


class IterativeScheduler:
    def __init__(self, body: LoopBody) -> None:
        self._body = body
        self._arcs = sorted_arcs(body)
        self._component = strong_components(len(body.ops), self._arcs)
        self._cyclic = [
            a for a in self._arcs if self._component[a.source] == self._component[a.target]
        ]

    def schedule(self, lowest: int) -> Timing:
        serial = one_at_a_time(self._body, self._body.dependence_order())
        return least_interval(self.attempt, lowest, serial[0]) or serial

    def attempt(self, ii: int) -> list[int] | None:
        start = self._by_height(ii)
        return self._recurrences_first(ii) if start is None else start

    def _heights(self, arcs: Sequence[Arc], ii: int) -> list[int]:
        backwards = [Arc(a.target, a.source, a.delay, a.distance) for a in reversed(arcs)]
        return longest_paths([op.latency for op in self._body.ops], backwards, ii)

    def _by_height(self, ii: int) -> list[int] | None:
        """Follows the flow of the data, which keeps the schedule short."""
        height = self._heights(self._arcs, ii)
        order = sorted(self._body.dependence_order(), key=lambda op: -height[op])
        for _ in range(max(1, min(_MOST_ROUNDS, _OPS_OVER_ALL_ROUNDS // max(1, len(order))))):
            table, evictions = Reservations(self._body, ii), Counter[int]()
            if self._place_all(table, order, self._arcs, evictions):
                return [table.start[op] for op in range(len(order))]
            # The ops that could not settle get the first choice next time.
            order.sort(key=evictions.__getitem__, reverse=True)
        return None

    def _recurrences_first(self, ii: int) -> list[int] | None:
        """Packs tighter: an op on no cycle can take any row, at the price of more stages."""
        ops, component = self._body.ops, self._component
        height, size = self._heights(self._cyclic, ii), Counter(component)
        span: dict[int, int] = {}
        for op, number in enumerate(component):
            span[number] = max(span.get(number, 0), height[op])
        order = self._body.dependence_order()
        bound = [op for op in order if size[component[op]] > 1]
        bound.sort(key=lambda op: (-span[component[op]], component[op], -height[op]))
        table = Reservations(self._body, ii)
        if not self._place_all(table, bound, self._cyclic, Counter()):
            return None
        cursor = {ops[op].resource: table.start[op] + ops[op].occupancy for op in bound}
        for op in sorted(order, key=lambda op: -(ops[op].occupancy % ii)):
            if op not in table.start:
                if (time := table.first_fit(op, cursor.get(ops[op].resource, 0))) is None:
                    return None
                table.place(op, time)
                cursor[ops[op].resource] = time + ops[op].occupancy
        start = [table.start[op] for op in range(len(ops))]
        return separate_components(self._arcs, component, ii, start)

    def _place_all(
        self,
        table: Reservations,
        order: Sequence[int],
        arcs: Sequence[Arc],
        evictions: Counter[int],
    ) -> bool:
        ii, start, size = table.ii, table.start, len(self._body.ops)
        inputs: list[list[tuple[int, int]]] = [[] for _ in range(size)]
        outputs: list[list[tuple[int, int]]] = [[] for _ in range(size)]
        for source, target, delay, distance in arcs:
            inputs[target].append((source, delay - distance * ii))
            outputs[source].append((target, delay - distance * ii))
        asap = longest_paths([0] * size, arcs, ii)
        rank = {op: place for place, op in enumerate(order)}
        waiting = list(range(len(order)))
        tried: dict[int, int] = {}

        def evict(op: int) -> None:
            table.remove(op)
            evictions[op] += 1
            heappush(waiting, rank[op])

        for _ in range(_PLACEMENTS_PER_OP * len(order)):
            if not waiting:
                break
            op = order[heappop(waiting)]
            earliest = max([asap[op], *(start[p] + gap for p, gap in inputs[op] if p in start)])
            if (time := table.first_fit(op, earliest)) is None:
                # Never the same place twice, or two ops would evict each other for ever.
                time = max(earliest, tried.get(op, -1) + 1)
                while (blocker := table.blocker(op, time)) is not None:
                    evict(blocker)
            table.place(op, time)
            tried[op] = time
            for consumer, gap in outputs[op]:
                if consumer in start and start[consumer] < time + gap:
                    evict(consumer)
        return not waiting
