"""A modulo schedule and its measures."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from ren.loops.body import DepKind, LoopBody
from ren.loops.bounds import mii
from ren.loops.checks import check_dependences, check_resources
from ren.loops.errors import LoopError

SETTINGS = ("ii", "lower_bound", "register_limit", "max_stages")
"""With the starts, all that IR needs to hold of a schedule."""

MAX_STAGES = 32
"""The most that a loop is rewritten into, so dependences over more iterations always hold."""


@dataclass(frozen=True)
class ModuloSchedule:
    """Iteration i runs op k at `start[k] + i * ii`.

    No schedule within `register_limit` and `max_stages` has an II below `lower_bound`.
    """

    ii: int
    start: list[int]
    stages: int
    length: int
    max_live: int
    lower_bound: int
    register_limit: int | None = None
    max_stages: int | None = None

    @staticmethod
    def of(
        body: LoopBody,
        ii: int,
        start: Sequence[int],
        lower_bound: int = 1,
        register_limit: int | None = None,
        max_stages: int | None = None,
    ) -> ModuloSchedule:
        """Check any starts against C2, C4 and the limits, and measure them."""
        faults = [fault.message for fault in check_dependences(body, ii, start)]
        faults += [fault.message for fault in check_resources(body, ii, start)]
        if faults:
            raise LoopError(*faults)
        if min(start, default=0) != 0:
            raise LoopError(f"the earliest start must be 0, but is {min(start)}")
        stages, live = max(start, default=0) // ii + 1, max_live(body, ii, start)
        if register_limit is not None and live > register_limit:
            raise LoopError(f"MaxLive is {live}, above the register_limit of {register_limit}")
        if max_stages is not None and stages > max_stages:
            raise LoopError(f"there are {stages} stages, above the max_stages of {max_stages}")
        if lower_bound > ii:
            raise LoopError(f"the lower_bound is {lower_bound}, but II {ii} is valid")
        measures = stages, length(body, start), live
        bound = max(lower_bound, mii(body))
        return ModuloSchedule(ii, list(start), *measures, bound, register_limit, max_stages)

    @property
    def proved_optimal(self) -> bool:
        """Whether `ii` is known to be the least, as opposed to the best found in the budget."""
        return self.ii == self.lower_bound

    def settings(self, body: LoopBody) -> dict[str, int]:
        """The `SETTINGS` that `of` would not assume anyway."""
        given = {key: value for key in SETTINGS if (value := getattr(self, key)) is not None}
        if self.lower_bound == mii(body):
            del given["lower_bound"]
        return given

    def step_order(self, body: LoopBody) -> list[int]:
        """The ops of one step: by row, then older iteration first, then in dependence order."""
        return sorted(
            body.dependence_order(), key=lambda op: (self.start[op] % self.ii, -self.start[op])
        )

    def expand(self, body: LoopBody, iterations: int) -> list[list[tuple[int, int]]]:
        """The (op, iteration) pairs that each step runs: prologue, kernel and epilogue."""
        stage = {op: self.start[op] // self.ii for op in self.step_order(body)}
        return [
            [(op, step - stage[op]) for op in stage if 0 <= step - stage[op] < iterations]
            for step in range(iterations + self.stages - 1)
        ]


def length(body: LoopBody, start: Sequence[int]) -> int:
    ends = (time + op.latency for time, op in zip(start, body.ops, strict=True))
    return max(ends, default=0) - min(start, default=0)


def lifetime_ends(body: LoopBody, ii: int, start: Sequence[int]) -> list[int]:
    """The cycle at which each op's value is last read, or is ready if that is later."""
    ends = [time + op.latency for time, op in zip(start, body.ops, strict=True)]
    for edge in body.edges:
        read = start[edge.consumer] + edge.distance * ii
        if read > ends[edge.producer] and edge.kind == DepKind.FLOW:
            ends[edge.producer] = read
    return ends


def max_live(body: LoopBody, ii: int, start: Sequence[int]) -> int:
    """The most registers that are live in any row, over all iterations in flight."""
    change = {0: 0}
    for op, begin, end in zip(body.ops, start, lifetime_ends(body, ii, start), strict=True):
        change[0] += op.vgpr_def * (end // ii - begin // ii)
        change[begin % ii] = change.get(begin % ii, 0) + op.vgpr_def
        change[end % ii] = change.get(end % ii, 0) - op.vgpr_def
    return max(accumulate(change[row] for row in sorted(change)))
