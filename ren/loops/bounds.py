"""Lower bounds on the initiation interval, and what causes them."""

from __future__ import annotations

from collections.abc import Sequence

from ren.loops.body import Arc, LoopBody
from ren.loops.graph import strong_components


def res_mii(body: LoopBody) -> int:
    """The least interval in which the busiest resource can do one iteration's work."""
    body.validate()
    return max(resource_bounds(body).values(), default=0)


def rec_mii(body: LoopBody) -> int:
    """The least interval that every cycle of dependences allows."""
    body.validate()
    return critical_cycle(body)[0]


def mii(body: LoopBody) -> int:
    return max(1, res_mii(body), critical_cycle(body)[0])


def resource_bounds(body: LoopBody) -> dict[str, int]:
    return {
        resource: -(-sum(body.ops[op].occupancy for op in users) // capacity)
        for resource, (capacity, users) in body.limited_resources().items()
    }


def sorted_arcs(body: LoopBody) -> list[Arc]:
    """The arcs in an order in which one sweep follows every path inside an iteration."""
    position = {op: place for place, op in enumerate(body.dependence_order())}
    return sorted(body.arcs(), key=lambda arc: position[arc.source])


def critical_cycle(body: LoopBody) -> tuple[int, list[Arc]]:
    """RecMII and a cycle that demands it, found by jumping from one violated cycle to the next."""
    arcs = sorted_arcs(body)
    component = strong_components(len(body.ops), arcs)
    arcs = [arc for arc in arcs if component[arc.source] == component[arc.target]]
    ii, critical = 0, []
    while cycle := _positive_cycle(len(body.ops), arcs, ii):
        ii = -(-sum(arc.delay for arc in cycle) // sum(arc.distance for arc in cycle))
        first = cycle.index(min(cycle))
        critical = cycle[first:] + cycle[:first]
    return ii, critical


def _positive_cycle(size: int, arcs: Sequence[Arc], ii: int) -> list[Arc]:
    """Bellman-Ford: any cycle among the arcs that last raised each op has positive weight."""
    time = [0] * size
    raised_by: dict[int, Arc] = {}
    while True:
        raised = []
        for arc in arcs:
            source, target, delay, distance = arc
            if (ready := time[source] + delay - distance * ii) > time[target]:
                time[target], raised_by[target] = ready, arc
                raised.append(target)
        if not raised:
            return []
        reached_from: dict[int, int] = {}
        for walk, op in enumerate(raised):
            while op in raised_by and op not in reached_from:
                reached_from[op] = walk
                op = raised_by[op].source
            if reached_from.get(op) == walk:
                cycle = [raised_by[op]]
                while cycle[-1].source != op:
                    cycle.append(raised_by[cycle[-1].source])
                return cycle[::-1]


def longest_paths(initial: Sequence[int], arcs: Sequence[Arc], ii: int) -> list[int]:
    """The least times, from `initial` up, that satisfy `arcs`. Needs `ii` >= RecMII."""
    time, changed = list(initial), True
    while changed:
        changed = False
        for source, target, delay, distance in arcs:
            if (ready := time[source] + delay - distance * ii) > time[target]:
                time[target], changed = ready, True
    return time
