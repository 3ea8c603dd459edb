"""Find schedules in which a resource has next to no idle time. This cannot refute anything.

The busiest resource's units are laid end to end as one tape, and filled from the front with
whichever op is nearest to its last chance. Branching then sees to the other resources.
"""

from __future__ import annotations

from collections.abc import Generator, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ren.loops.exact.branching import Brancher
from ren.loops.exact.inference import Inference
from ren.loops.exact.problem import Integers, Problem, Resource, Solver

_TRIES_PER_OP = 6
_FAILURES_ELSEWHERE = 12


def solve_by_packing(problem: Problem) -> Solver | None:
    """None if no resource is busy enough for this to pay."""

    def idle(resource: Resource) -> float:
        return float(problem.ii - resource.cycles.sum() / resource.units)

    busiest = min(problem.resources, key=idle, default=None)
    if busiest is None or idle(busiest) > problem.ii / 8:
        return None
    return _pack_repeatedly(problem, busiest)


def _pack_repeatedly(problem: Problem, resource: Resource) -> Solver:
    packer, brancher = _Packer(problem, resource), Brancher(problem)
    while True:
        gaps = yield from packer.pack()
        if gaps is not None:
            if times := (yield from brancher.dive(gaps, _FAILURES_ELSEWHERE)):
                return times
            packer.minds_other_resources = not packer.minds_other_resources


class _Tape(NamedTuple):
    gaps: Integers
    left: NDArray[np.bool_]
    cursor: int
    spare: int
    """Cycles that may yet be left idle."""


class _Packer:
    def __init__(self, problem: Problem, resource: Resource) -> None:
        self._problem, self._resource = problem, resource
        self._inference = Inference(problem)
        self._random = np.random.default_rng(0)
        self._blame = np.ones(len(resource.nodes))
        self.minds_other_resources = False

    def pack(self) -> Generator[int, None, Integers | None]:
        """One try, with a little backtracking, at gaps that fix each op of the resource."""
        (units, nodes, cycles), gaps = self._resource, self._problem.gaps.copy()
        self._blame = 0.8 * self._blame + 0.2
        urgency = self._blame * self._random.uniform(0.5, 1.5, len(nodes))
        first = nodes[((-gaps[nodes, 0] - gaps[0, nodes]) / urgency).argmin()]
        spare = units * self._problem.ii - int(cycles.sum())
        empty = _Tape(gaps, np.ones(len(nodes), dtype=bool), int(gaps[0, first]), spare)
        stack = [self._continuations(empty, urgency)]
        for _ in range(_TRIES_PER_OP * len(nodes)):
            yield self._inference.take_steps() + 60
            while stack and (tape := next(stack[-1], None)) is None:
                stack.pop()
            if not stack or tape is None:
                break
            if not tape.left.any():
                return tape.gaps
            stack.append(self._continuations(tape, urgency))
        return None

    def _continuations(self, tape: _Tape, urgency: NDArray[np.float64]) -> Iterator[_Tape]:
        gaps, left, cursor, spare = tape
        (_, nodes, cycles), ii = self._resource, self._problem.ii
        if self.minds_other_resources and not self._inference.propagate(gaps):
            return
        earliest = gaps[0, nodes]
        window = -gaps[nodes, 0] - earliest
        into_window = (cursor - earliest) % ii
        wait = np.where(into_window <= window, 0, ii - into_window)
        last_start = int(cycles[left].sum()) + spare - cycles
        if (missed := left & (wait > last_start)).any():
            self._blame += missed / 8
            return
        if idle := int(wait[left].min()):
            if idle <= spare:
                yield _Tape(gaps, left, cursor + idle, spare - idle)
            return
        comes_again = (window >= ii) | (ii - into_window <= last_start)
        leeway = np.where(
            comes_again, last_start + np.minimum(window, 4 * ii), window - into_window
        )
        (ready,) = (left & (wait == 0)).nonzero()
        for k in ready[((leeway + 1) / urgency)[ready].argsort(kind="stable")]:
            middle_lap = (window[k] - into_window[k] + ii) // (2 * ii)
            node, time, fixed = (
                nodes[k],
                earliest[k] + into_window[k] + middle_lap * ii,
                gaps.copy(),
            )
            self._inference.order(fixed, 0, node, time)
            self._inference.order(fixed, node, 0, -time)
            yield _Tape(fixed, left & (nodes != node), cursor + int(cycles[k]), spare)
