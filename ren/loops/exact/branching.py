"""Search by ordering ops that collide. Its cost does not depend on how long the latencies are.

Each node of the search looks at the earliest schedule that the gaps allow. If a resource is
over capacity there, two of the ops involved must be kept apart: it picks a pair and tries one
before the other, then the opposite. Ops that cause failures are picked sooner after a restart.
"""

from __future__ import annotations

from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ren.loops.exact.inference import Inference
from ren.loops.exact.problem import Integers, Problem, Resource, Solver

_FIRST_RESTART = 24
_RESTART_GROWTH = 1.4
_WHIM = 0.02
"""How often the less promising branch goes first, so that restarts differ."""


class _Choice(NamedTuple):
    """t(after) - t(before) >= gap. The least `ease` is the most urgent; below 0 it is hopeless."""

    ease: float
    before: int
    after: int
    gap: int


def solve_by_branching(problem: Problem) -> Solver:
    brancher, patience = Brancher(problem), float(_FIRST_RESTART)
    while (times := (yield from brancher.dive(problem.gaps, int(patience)))) == []:
        patience *= _RESTART_GROWTH
    return times


class Brancher:
    def __init__(self, problem: Problem) -> None:
        self._problem, self._inference, self._random = problem, Inference(problem), Random(0)
        self._failures = np.ones(len(problem.gaps))
        self._node_cost = sum(
            50 + (len(r.nodes) ** 3 // 250 if r.units > 1 else 0) for r in problem.resources
        )

    def dive(self, root: Integers, patience: int) -> Solver:
        """Search below `root`. Gives up, with an empty list, after `patience` failures."""
        problem, inference, failures = self._problem, self._inference, self._failures
        stack = [(root, _Choice(0, 0, 0, 0))]
        while stack and patience:
            yield inference.take_steps() + self._node_cost
            parent, (_, before, after, gap) = stack.pop()
            gaps = parent.copy()
            if not (inference.order(gaps, before, after, gap) and inference.propagate(gaps)):
                failures[[before, after, inference.culprit]] += 1
                patience -= 1
                continue
            collisions = (_collision(gaps, r, problem.ii, failures) for r in problem.resources)
            if (choice := min(filter(None, collisions), default=None)) is None:
                times: list[int] = gaps[0].tolist()
                return times
            if choice.ease < 0:
                failures[[before, after, choice.before, choice.after]] += 1
                patience -= 1
                continue
            branches = [_Choice(0, choice.after, choice.before, 1 - choice.gap), choice]
            if self._random.random() < _WHIM:
                branches.reverse()
            stack += [(gaps, branch) for branch in branches]
        return [] if stack else None


def _collision(
    gaps: Integers, resource: Resource, ii: int, failures: NDArray[np.float64]
) -> _Choice | None:
    """The roomiest way to ease the tightest collision on `resource`, if there is one."""
    units, nodes, cycles = resource
    time = gaps[0, nodes]
    age = (time[:, None] - time) % ii
    running = age < cycles
    (crowded,) = (running.sum(axis=1) > units).nonzero()
    if not len(crowded):
        return None
    most = -gaps[nodes[None, :], nodes[:, None]]
    blame = failures[nodes]
    if units == 1:
        np.fill_diagonal(running, False)
        late, early = running.nonzero()
        offset = time[late] - time[early] - age[late, early]
        keep_gap, swap_gap = offset + cycles[early], cycles[late] - offset
        keep, swap = most[early, late] - keep_gap, most[late, early] - swap_gap
        ease = (np.maximum(keep, 0) + np.maximum(swap, 0) + 1) / (blame[late] + blame[early])
        k = int(ease.argmin())
        if keep[k] >= swap[k]:
            return _Choice(ease[k], nodes[early[k]], nodes[late[k]], keep_gap[k])
        return _Choice(ease[k], nodes[late[k]], nodes[early[k]], swap_gap[k])
    running = running[crowded]
    offset = age[crowded] + time
    gap = cycles[:, None] + offset[:, None, :] - offset[:, :, None]
    pairs = running[:, :, None] & running[:, None, :] & ~np.eye(len(nodes), dtype=bool)
    room = np.where(pairs, most - gap, -1).reshape(len(crowded), -1)
    ease = room.max(axis=1) / (running @ blame) * running.sum(axis=1)
    k = int(ease.argmin())
    first, second = divmod(int(room[k].argmax()), len(nodes))
    return _Choice(ease[k], nodes[first], nodes[second], gap[k, first, second])
