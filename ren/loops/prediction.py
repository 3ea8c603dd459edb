"""How fast an out-of-order core runs a loop whose ops it is given in some order."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from heapq import heappop, heappush

from ren.loops.body import LoopBody
from ren.loops.machine import Core

_LEAST_TRIPS = 6


def cycles_per_iteration(
    body: LoopBody, core: Core, trip: Sequence[tuple[int, int]], moves: int = 0
) -> float:
    """In the steady state. `trip` is the code of the loop: each op, and for which iteration.

    Ops enter in order, as far as the core has room, and start when their operands and a unit
    are ready. `moves` are instructions in each trip that take only a place on the way in.
    """
    ops, period = body.ops, len(trip) // len(body.ops)
    inputs: list[list[tuple[int, int, int]]] = [[] for _ in ops]
    for source, target, delay, distance in body.arcs():
        inputs[target].append((source, delay, distance))
    units = [body.capacity(op.resource) for op in ops]
    taken: defaultdict[str, Counter[int]] = defaultdict(Counter)
    started: dict[tuple[int, int], int] = {}
    waiting: list[int] = []
    retired, ends = [0] * core.reorder, []
    slot, trips = 0, max(_LEAST_TRIPS, 3 * core.reorder // len(trip))
    for first in range(0, trips * period, period):
        slot += moves
        for index, later in trip:
            op, iteration = ops[index], first + later
            ready = max(
                [0, *(started.get((by, iteration - d), -n) + n for by, n, d in inputs[index])]
            )
            if op.latency or op.occupancy:
                room = heappop(waiting) if len(waiting) == core.window else 0
                slot = max(slot + 1, core.width * max(room, retired[-core.reorder]))
                ready = max(ready, slot // core.width)
                ready, last = _reserve(taken[op.resource], units[index], ready, op.occupancy)
                heappush(waiting, ready)
                retired.append(max(retired[-1], last, ready + op.latency))
            started[index, iteration] = ready
        ends.append(retired[-1])
    settled = trips // 3
    return max(ends[-1] - ends[settled], 1) / ((trips - 1 - settled) * period)


def _reserve(taken: Counter[int], units: int | None, time: int, cycles: int) -> tuple[int, int]:
    """Take a unit in the first cycles that have one free. Gives the first and the last."""
    first = time
    for count in range(cycles if units else 0):
        while taken[time] == units:
            time += 1
        taken[time] += 1
        first = first if count else time
    return first, time
