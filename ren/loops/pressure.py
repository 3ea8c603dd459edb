"""Heuristics that trade overlap for registers."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from functools import partial

from ren.loops.body import DepKind, LoopBody
from ren.loops.bounds import longest_paths, sorted_arcs
from ren.loops.graph import post_order
from ren.loops.heuristic import Timing, least_interval, one_at_a_time
from ren.loops.reservations import Reservations
from ren.loops.schedule import max_live

_SHARES_OF_THE_LIMIT = (1.0, 0.85, 0.7, 0.5, 0.33)
"""What one iteration may take of the registers; a smaller share lets more iterations overlap."""
_MOST_REGISTERS = 2**20
"""Registers are handed out one by one, so a body that claims more is not overlapped."""


class PressureScheduler:
    def __init__(self, body: LoopBody) -> None:
        self._body = body
        self._arcs = sorted_arcs(body)
        self._inputs: list[list[tuple[int, int, int]]] = [[] for _ in body.ops]
        self._outputs: list[list[tuple[int, int, int]]] = [[] for _ in body.ops]
        for source, target, delay, distance in self._arcs:
            if source != target:
                self._inputs[target].append((source, delay, distance))
                self._outputs[source].append((target, delay, distance))
        self._readers: list[dict[int, int]] = [{} for _ in body.ops]
        """For each value, the greatest distance at which each op reads it."""
        self._operands: list[list[int]] = [[] for _ in body.ops]
        for edge in sorted(body.edges, key=lambda edge: edge.distance):
            if edge.kind == DepKind.FLOW and body.ops[edge.producer].vgpr_def:
                if edge.consumer not in self._readers[edge.producer]:
                    self._operands[edge.consumer].append(edge.producer)
                self._readers[edge.producer][edge.consumer] = edge.distance

    def least_area(self) -> int:
        """Register-cycles that one iteration needs at any II: MaxLive is at least this over II."""
        life = [op.latency for op in self._body.ops]
        for edge in self._body.edges:
            if edge.kind == DepKind.FLOW:
                life[edge.producer] = max(life[edge.producer], self._body.delay(edge))
        return sum(op.vgpr_def * cycles for op, cycles in zip(self._body.ops, life, strict=True))

    def shorten_lifetimes(self, ii: int, start: list[int]) -> list[int]:
        """Slide ops towards their readers or their operands, within the same II and length."""
        ops, table = self._body.ops, Reservations(self._body, ii)
        for op, time in enumerate(start):
            table.place(op, time)
        moved, begin = start.copy(), min(start, default=0)
        end = max((time + op.latency for time, op in zip(start, ops, strict=True)), default=0)
        for op in sorted(range(len(ops)), key=lambda op: -start[op]):
            latest = [moved[to] - delay + d * ii for to, delay, d in self._outputs[op]]
            self._slide(table, moved, op, min([end - ops[op].latency, *latest]))
        for op in sorted(range(len(ops)), key=lambda op: moved[op]):
            earliest = [moved[by] + delay - d * ii for by, delay, d in self._inputs[op]]
            self._slide(table, moved, op, max([begin, *earliest]))
        return min(moved, start, key=partial(max_live, self._body, ii))

    def _slide(self, table: Reservations, start: list[int], op: int, goal: int) -> None:
        """Move `op` as near to `goal` as it fits, if that does not lengthen lifetimes."""
        if goal == start[op]:
            return
        area, old = self._area_around(op, start, table.ii), table.remove(op)
        time = table.last_fit(op, goal) if goal > old else table.first_fit(op, goal)
        assert time is not None, "the op's own place is free"
        start[op] = time
        if time != old and self._area_around(op, start, table.ii) > area:
            start[op] = old
        table.place(op, start[op])

    def _area_around(self, op: int, start: Sequence[int], ii: int) -> int:
        area = 0
        for value in {op, *self._operands[op]}:
            node = self._body.ops[value]
            reads = [start[by] + d * ii - start[value] for by, d in self._readers[value].items()]
            area += node.vgpr_def * max([node.latency, *reads])
        return area

    def schedule(self, limit: int, lowest: int) -> Timing | None:
        """A schedule whose MaxLive is within `limit`, if one can be found."""
        body = self._body
        declared = body.dependence_order()
        producers = [[by for by, _, distance in arcs if not distance] for arcs in self._inputs]
        read = {op for before in producers for op in before}
        on_demand = list(post_order([op for op in declared if op not in read], producers, set()))
        orders = [_sources_last(each, producers) for each in (declared, on_demand)]
        order = min(*orders, declared, key=lambda each: max_live(body, *one_at_a_time(body, each)))
        serial = one_at_a_time(body, order)
        if max_live(body, *serial) > limit:
            return None
        best, claimed = serial, sum(op.vgpr_def for op in body.ops)
        pools = (min(int(limit * share), claimed) for share in _SHARES_OF_THE_LIMIT)
        for pool in dict.fromkeys(pools) if claimed <= _MOST_REGISTERS else ():
            attempt = partial(self._attempt, order, pool, limit)
            if best[0] > lowest and (start := attempt(best[0] - 1)) is not None:
                best = least_interval(attempt, lowest, best[0] - 1) or (best[0] - 1, start)
        return best

    def _attempt(self, order: Sequence[int], pool: int, limit: int, ii: int) -> list[int] | None:
        """Place ops in `order`, each no earlier than one of `pool` registers is free for it."""
        ops, table = self._body.ops, Reservations(self._body, ii)
        start = longest_paths([0] * len(ops), self._arcs, ii)
        unread = [len(readers) for readers in self._readers]
        free_at, frontier = [0] * pool, 0
        first_reader = {
            value: op
            for op in reversed(order)
            for value in self._operands[op]
            if not self._operands[value] and not self._readers[value][op]
        }

        def release(value: int) -> None:
            reads = [start[by] for by in self._readers[value]]
            time = max([start[value] + ops[value].latency, *reads])
            place = bisect_right(free_at, time)
            free_at[place:place] = [time] * ops[value].vgpr_def

        for op in order:
            width = ops[op].vgpr_def
            start[op] = max([start[op], *(start[p] + n - d * ii for p, n, d in self._inputs[op])])
            if width and op in first_reader:
                # A load would otherwise sit in a register until the other operands are ready.
                others = (start[p] + n - d * ii for p, n, d in self._inputs[first_reader[op]])
                start[op] = max(start[op], max(others) - ops[op].latency)
            for value in self._operands[op]:
                if not self._readers[value][op]:
                    unread[value] -= 1
                    if not unread[value]:
                        release(value)
            free_at += [max([frontier, *free_at[-1:]])] * (width - len(free_at))
            time = table.first_fit(op, max(start[op], free_at[width - 1] if width else 0))
            if time is None:
                return None
            table.place(op, time)
            start[op], frontier = time, max(frontier, time)
            # Take the registers that were freed last, and leave the earlier ones to others.
            taken = bisect_right(free_at, time)
            del free_at[taken - width : taken]
            if width and not self._readers[op]:
                release(op)
        if any(start[to] + d * ii < start[by] + delay for by, to, delay, d in self._arcs):
            return None
        if max_live(self._body, ii, start) > limit:
            start = self.shorten_lifetimes(ii, start)
        return start if max_live(self._body, ii, start) <= limit else None


def _sources_last(order: Sequence[int], producers: Sequence[Sequence[int]]) -> list[int]:
    """Put each op that waits for nothing just before the first op that waits for it."""
    read = {op for before in producers for op in before}
    return list(
        post_order([op for op in order if producers[op] or op not in read], producers, set())
    )
