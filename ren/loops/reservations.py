"""The modulo reservation table, kept as runs of rows so that its cost does not grow with II."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator

from ren.loops.body import LoopBody


class _Usage:
    """How many of a resource's units are free in each row: `free[k]` from row `cuts[k]` on."""

    def __init__(self, ii: int, units: int) -> None:
        self.ii = ii
        self.cuts, self.free = [0, ii], [units, 0]

    def change(self, time: int, cycles: int, by: int) -> None:
        row = time % self.ii
        if row + cycles > self.ii:
            self.change(0, row + cycles - self.ii, by)
            cycles = self.ii - row
        first, last = self._cut(row), self._cut(row + cycles)
        for run in range(first, last):
            self.free[run] += by
        for run in (last, first):
            if 0 < run < len(self.cuts) - 1 and self.free[run] == self.free[run - 1]:
                del self.cuts[run], self.free[run]

    def _cut(self, row: int) -> int:
        run = bisect_right(self.cuts, row) - 1
        if self.cuts[run] != row:
            run += 1
            self.cuts.insert(run, row)
            self.free.insert(run, self.free[run - 1])
        return run

    def runs(self, time: int, step: int) -> Iterator[tuple[int, int, int]]:
        """(begin, end, free units) of the run that holds `time`, then onwards or backwards."""
        cuts, count = self.cuts, len(self.cuts) - 1
        base = time - time % self.ii
        run = bisect_right(cuts, time - base) - 1
        while True:
            yield base + cuts[run], base + cuts[run + 1], self.free[run]
            run += step
            if not 0 <= run < count:
                run, base = run % count, base + step * self.ii


class Reservations:
    """Which ops hold which rows. Needs `ii` >= ResMII."""

    def __init__(self, body: LoopBody, ii: int) -> None:
        self.ii = ii
        self.start: dict[int, int] = {}
        self._claims: dict[int, tuple[_Usage, int]] = {}
        self._rivals: dict[int, list[int]] = {}
        for units, cycles in contended_resources(body, ii):
            usage, users = _Usage(ii, units), list(cycles)
            for op in users:
                self._claims[op], self._rivals[op] = (usage, cycles[op]), users

    def place(self, op: int, time: int) -> None:
        self.start[op] = time
        if claim := self._claims.get(op):
            claim[0].change(time, claim[1], -1)

    def remove(self, op: int) -> int:
        time = self.start.pop(op)
        if claim := self._claims.get(op):
            claim[0].change(time, claim[1], +1)
        return time

    def first_fit(self, op: int, earliest: int) -> int | None:
        if op not in self._claims:
            return earliest
        (usage, cycles), time = self._claims[op], earliest
        for _, end, free in usage.runs(earliest, +1):
            if free <= 0:
                time = end
            if time >= earliest + self.ii or time + cycles <= end:
                break
        return time if time < earliest + self.ii else None

    def last_fit(self, op: int, latest: int) -> int | None:
        if op not in self._claims:
            return latest
        (usage, cycles), time = self._claims[op], latest
        for begin, _, free in usage.runs(latest + cycles - 1, -1):
            if free <= 0:
                time = begin - cycles
            if time <= latest - self.ii or time >= begin:
                break
        return time if time > latest - self.ii else None

    def blocker(self, op: int, time: int) -> int | None:
        """A placed op that holds a full row which `op` would need at `time`."""
        usage, cycles = self._claims[op]
        for begin, _, free in usage.runs(time, +1):
            if begin >= time + cycles:
                break
            if free <= 0:
                row = max(begin, time)
                return next(
                    rival
                    for rival in self._rivals[op]
                    if rival in self.start
                    and (row - self.start[rival]) % self.ii < self._claims[rival][1]
                )
        return None


def contended_resources(body: LoopBody, ii: int) -> Iterator[tuple[int, dict[int, int]]]:
    """For each resource that can run out, its units and the cycles for which each op needs one.

    Every whole II of an op's occupancy takes one unit in all rows, wherever the op starts, so
    both figures leave that part out.
    """
    for capacity, users in body.limited_resources().values():
        units = capacity - sum(body.ops[op].occupancy // ii for op in users)
        cycles = {op: rest for op in users if (rest := body.ops[op].occupancy % ii)}
        if len(cycles) > units:
            yield units, cycles
