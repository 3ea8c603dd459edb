"""Depth-first branch and bound over the orderings of a loop body. Sets of ops are bit masks."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from operator import le, or_
from typing import NamedTuple

from ren.loops.body import LoopBody, Tag
from ren.loops.budget import Budget
from ren.loops.graph import strong_components

NO_LIMIT = 2**62


@dataclass(slots=True)
class _Prefix:
    """The start of an ordering, and all that its continuations depend on."""

    order: tuple[int, ...]
    placed: int
    free: list[tuple[int, ...]]
    """For each queue, when its units are next free, in rising order."""
    earliest: list[int]
    pressure: list[int]
    """For each op, the fewest registers that can be live when it is placed."""
    live: int
    loads: int
    """Global loads in the open block."""
    makespan: int
    peak: int
    """These two are lower bounds for any completion, and exact once all ops are placed."""


@dataclass(frozen=True)
class _Queue:
    """A finite resource, or the LDS port."""

    units: int
    hold: dict[int, int]
    """How long each of its ops holds a unit."""


class OutOfBudget(Exception):
    pass


class Cost(NamedTuple):
    makespan: int
    peak: int


class OrderingSearch:
    def __init__(
        self, body: LoopBody, halves: bool, max_globals: int, penalty: int, budget: Budget
    ) -> None:
        self._ops, self._budget, self._max_globals = body.ops, budget, max_globals
        self._sorted, self._successors = body.dependence_order(), body.successors()
        self._tail = [-time for time in body.compute_alap(0)]
        self._queues = _queues(body, penalty)
        every = range(len(body.ops))
        self._queues_of = [[q for q, of in enumerate(self._queues) if i in of.hold] for i in every]
        self._ancestors = [0] * len(every)
        for op in self._sorted:
            for consumer, _ in self._successors[op]:
                self._ancestors[consumer] |= self._ancestors[op] | 1 << op
        self._half = [sum(1 << i for i in every if body.half_of(i) == h) for h in (0, 1)]
        self._computes, self._globals = (
            sum(1 << i for i in every if halves and body.ops[i].tag == tag)
            for tag in (Tag.COMPUTE, Tag.GLOBAL_LOAD)
        )
        self._may_trail = sum(
            1 << i
            for i in every
            if self._ancestors[i] & self._computes & self._half[body.half_of(i)]
        )
        if halves:
            for op in every[len(every) // 2 :]:
                self._ancestors[op] |= self._half[0]

        self._influence = _influence(self._successors, self._queues)
        self._longest_hold = [
            max(
                [0, *(n for _, n in self._successors[i]), *(q.hold.get(i, 0) for q in self._queues)]
            )
            for i in every
        ]
        self._all_claims = sum(op.vgpr_def for op in body.ops)
        self._empty = self._root()
        self.floor = Cost(self._empty.makespan, self._empty.peak)

    def find(self, limit: Cost, lowest_indices: bool = False) -> tuple[list[int], Cost] | None:
        """An ordering within both limits, if there is one. Raises `OutOfBudget`."""
        seen: dict[int, tuple[list[int], list[tuple[int, ...]]]] = {}
        stack = [self._empty]
        while stack:
            prefix = stack.pop()
            if prefix.makespan > limit.makespan or prefix.peak > limit.peak:
                continue
            if len(prefix.order) == len(self._ops):
                return list(prefix.order), Cost(prefix.makespan, prefix.peak)
            if self._budget.exhausted:
                raise OutOfBudget
            if prefix.placed not in seen:
                seen[prefix.placed] = self._safe_times(prefix.placed, limit.makespan), []
            if self._is_dominated(prefix, *seen[prefix.placed]):
                continue
            candidates = list(self._candidates(prefix))
            if lowest_indices:
                stack += [self._place(prefix, op) for op in reversed(candidates)]
            else:
                harmless = [op for op in candidates if self._is_harmless(prefix, op, limit)]
                children = [self._place(prefix, op) for op in harmless[:1] or candidates]
                stack += sorted(children, key=self._promise)[::-1]
        return None

    def _root(self) -> _Prefix:
        pressure = []
        for index, op in enumerate(self._ops):
            live = op.vgpr_def
            for other, before in enumerate(self._ops):
                net = before.vgpr_def - before.vgpr_kill
                if self._ancestors[index] >> other & 1:
                    live += net
                elif other != index and not self._ancestors[other] >> index & 1:
                    live += min(net, 0)
            pressure.append(live)
        # Whichever op comes last finds all the others' claims and releases already made.
        total = sum(op.vgpr_def - op.vgpr_kill for op in self._ops)
        inner = reduce(or_, self._ancestors, 0)
        last = [op.vgpr_kill for index, op in enumerate(self._ops) if not inner >> index & 1]
        peak = max(0, total + min(last, default=0))
        free = [(0,) * queue.units for queue in self._queues]
        root = _Prefix((), 0, free, [0] * len(self._ops), pressure, 0, 0, 0, peak)
        self._raise_bounds(root)
        return root

    def _is_harmless(self, prefix: _Prefix, index: int, limit: Cost) -> bool:
        """Whether placing the op now is no worse than placing it at any later point."""
        op = self._ops[index]
        delays_others = self._queues_of[index] and limit.makespan < NO_LIMIT
        crowds_others = op.vgpr_def > op.vgpr_kill or prefix.live + op.vgpr_def > limit.peak
        shapes_blocks = (self._computes | (self._globals if self._max_globals else 0)) >> index & 1
        return not (
            delays_others or shapes_blocks or (crowds_others and limit.peak < self._all_claims)
        )

    def _promise(self, prefix: _Prefix) -> tuple[int, ...]:
        op = prefix.order[-1]
        return prefix.makespan, prefix.peak, prefix.live, prefix.earliest[op] - self._tail[op]

    def _safe_times(self, placed: int, makespan: int) -> list[int]:
        """For each op, a start so early that all it can delay still ends in time, in any order."""
        unplaced = [op for op in self._sorted if not placed >> op & 1]
        safe = dict.fromkeys(map(self._influence.__getitem__, unplaced), 0)
        self._budget.spend(5 + len(safe) * len(unplaced) // 5)
        for reach in safe:
            affected = [op for op in unplaced if reach >> op & 1]
            work = sum(map(self._longest_hold.__getitem__, affected))
            safe[reach] = makespan - work - max(self._ops[op].latency for op in affected)
        return [
            NO_LIMIT if placed >> op & 1 else safe[reach]
            for op, reach in enumerate(self._influence)
        ]

    def _is_dominated(
        self, prefix: _Prefix, safe: list[int], rivals: list[tuple[int, ...]]
    ) -> bool:
        """Whether a prefix of the same ops that was no worse has failed. If not, record this."""
        # A single unit's free time shows in the earliest starts of its ops.
        state = (
            prefix.loads,
            *(time for units in prefix.free if len(units) > 1 for time in units),
            *map(max, prefix.earliest, safe),
        )
        self._budget.spend(8 + len(rivals))
        if any(all(map(le, rival, state)) for rival in reversed(rivals)):
            return True
        rivals.append(state)
        return False

    def _candidates(self, prefix: _Prefix) -> Iterator[int]:
        unplaced = ~prefix.placed
        left = self._half[0] & unplaced or self._half[1] & unplaced
        computes, loads = left & self._computes, left & self._globals
        if self._max_globals:
            blocks = computes.bit_count() + (not computes or bool(loads & self._may_trail))
            if prefix.loads + loads.bit_count() > blocks * self._max_globals:
                return
        for op, ancestors in enumerate(self._ancestors):
            bit = 1 << op
            if prefix.placed & bit or ancestors & unplaced:
                continue
            strands_ops = computes == bit and left & ~bit & ~self._may_trail
            overfills_block = loads & bit and 0 < self._max_globals == prefix.loads
            if not strands_ops and not overfills_block:
                yield op

    def _place(self, prefix: _Prefix, index: int) -> _Prefix:
        op, time, bit = self._ops[index], prefix.earliest[index], 1 << index
        free = prefix.free.copy()
        for queue in self._queues_of[index]:
            free[queue] = tuple(sorted((time + self._queues[queue].hold[index], *free[queue][1:])))
        net, pressure = op.vgpr_def - op.vgpr_kill, prefix.pressure
        if net > 0:
            pressure = [
                live if ancestors & bit else live + net
                for live, ancestors in zip(pressure, self._ancestors, strict=True)
            ]
        placed = prefix.placed | bit
        closes_block = bit & self._computes or placed == self._half[0] or not self._max_globals
        child = _Prefix(
            order=(*prefix.order, index),
            placed=placed,
            free=free,
            earliest=prefix.earliest.copy(),
            pressure=pressure,
            live=prefix.live + net,
            loads=0 if closes_block else prefix.loads + bool(bit & self._globals),
            makespan=prefix.makespan,
            peak=max(prefix.peak, prefix.live + op.vgpr_def),
        )
        self._raise_bounds(child)
        return child

    def _raise_bounds(self, prefix: _Prefix) -> None:
        """Push earliest starts forward, and the makespan and peak bounds with them."""
        earliest, free, tail = prefix.earliest, prefix.free, self._tail
        unplaced = [op for op in self._sorted if not prefix.placed >> op & 1]
        self._budget.spend(12 + 2 * len(unplaced))
        waiting: list[list[tuple[int, int]]] = [[] for _ in free]
        makespan = prefix.makespan
        for op in unplaced:
            time = earliest[op]
            for queue in self._queues_of[op]:
                if free[queue][0] > time:
                    time = earliest[op] = free[queue][0]
            for queue in self._queues_of[op]:
                waiting[queue].append((time, op))
            for consumer, delay in self._successors[op]:
                if time + delay > earliest[consumer]:
                    earliest[consumer] = time + delay
            if time + tail[op] > makespan:
                makespan = time + tail[op]
        for number, jobs in enumerate(waiting):
            if not jobs:
                free[number] = (0,) * len(free[number])
                continue
            jobs.sort(reverse=True)
            # A unit that is free before any op can use it might as well be free just then.
            free[number] = tuple(max(time, jobs[-1][0]) for time in free[number])
            makespan = max(makespan, self._drain_bound(self._queues[number], jobs))
        prefix.makespan = makespan
        prefix.peak = max([prefix.peak, *map(prefix.pressure.__getitem__, unplaced)])

    def _drain_bound(self, queue: _Queue, latest_first: list[tuple[int, int]]) -> int:
        """Ops that start no earlier than t end after t + their work + their shortest tail."""
        bound = work = 0
        shortest = NO_LIMIT
        for time, op in latest_first:
            hold = queue.hold[op]
            work += hold
            if self._tail[op] - hold < shortest:
                shortest = self._tail[op] - hold
            if (end := time - (-work // queue.units) + shortest) > bound:
                bound = end
        return bound


def _queues(body: LoopBody, penalty: int) -> list[_Queue]:
    queues = [
        _Queue(capacity, {op: body.ops[op].occupancy for op in users})
        for capacity, users in body.limited_resources().values()
        if capacity < len(users)
    ]
    if penalty:
        on_port = [i for i, op in enumerate(body.ops) if op.resource in ("LDS", "GLOBAL_MEM")]
        queues.append(_Queue(1, dict.fromkeys(on_port, penalty)))
    return queues


def _influence(successors: list[list[tuple[int, int]]], queues: list[_Queue]) -> list[int]:
    """For each op, all that it can delay, through edges and shared units, itself included."""
    neighbours = [[op for op, _ in after] for after in successors]
    for queue in queues:
        users = list(queue.hold)
        for op, following in zip(users, users[1:] + users[:1], strict=True):
            neighbours[op].append(following)
    component = strong_components(
        len(neighbours), ((a, b) for a, each in enumerate(neighbours) for b in each)
    )
    reach = dict.fromkeys(component, 0)
    for op in sorted(range(len(neighbours)), key=lambda op: -component[op]):
        reach[component[op]] |= reduce(
            or_, (reach[component[to]] for to in neighbours[op]), 1 << op
        )
    return [reach[number] for number in component]
