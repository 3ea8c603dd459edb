"""What the resources imply about the gaps between ops: the counting that SAT solvers are bad at."""

from __future__ import annotations

import numpy as np

from ren.loops.exact.problem import Integers, Problem, Resource, close


class Inference:
    """Tightens gap matrices in place, and counts the steps that takes."""

    def __init__(self, problem: Problem) -> None:
        self._ii, size = problem.ii, len(problem.gaps)
        self._exclusive = [resource for resource in problem.resources if resource.units == 1]
        self._blocks = [np.ix_(resource.nodes, resource.nodes) for resource in self._exclusive]
        # Modulo II, t(b) - t(a) lies between these two.
        self._least = np.zeros((size, size), dtype=np.int64)
        self._most = np.full((size, size), problem.ii, dtype=np.int64)
        for resource, block in zip(self._exclusive, self._blocks, strict=True):
            self._least[block] = resource.cycles[:, None]
            self._most[block] = problem.ii - resource.cycles
        np.fill_diagonal(self._least, 0)
        self._pass_cost = 12 + size * size // 250
        self._steps = 0
        self.culprit = 0
        """The node at which the last contradiction showed."""

    def take_steps(self) -> int:
        steps, self._steps = self._steps, 0
        return steps

    def order(self, gaps: Integers, before: int, after: int, gap: int) -> bool:
        """Add t(after) - t(before) >= gap. False on contradiction."""
        wanted = gaps[before].copy()
        wanted[after] = gap
        return self._require(gaps, before, wanted)

    def _require(self, gaps: Integers, source: int, wanted: Integers) -> bool:
        """Raise the gaps from `source` to `wanted`, keeping the matrix closed."""
        self._steps += self._pass_cost + 8
        (targets,) = (wanted > gaps[source]).nonzero()
        if not len(targets):
            return True
        onward = (wanted[targets, None] + gaps[targets]).max(axis=0)
        if onward[source] > 0:
            self.culprit = source
            return False
        np.maximum(gaps, gaps[:, source, None] + onward, out=gaps)
        return True

    def propagate(self, gaps: Integers) -> bool:
        """Apply the rules for one-unit resources until nothing changes. False on contradiction."""
        while self._exclusive:
            wanted = self._avoid_overlaps(gaps)
            sources = np.flatnonzero((wanted > gaps).any(axis=1))
            if not len(sources):
                for resource, block in zip(self._exclusive, self._blocks, strict=True):
                    wanted[block] = self._fit_work_between(gaps[block], resource.cycles)
                sources = np.flatnonzero((wanted > gaps).any(axis=1))
                if not len(sources):
                    break
            if not all(self._require(gaps, source, wanted[source]) for source in sources.tolist()):
                return False
        return True

    def _avoid_overlaps(self, gaps: Integers) -> Integers:
        self._steps += 4 * self._pass_cost
        row = gaps % self._ii
        allowed = np.where(row > self._most, self._ii + self._least, np.maximum(row, self._least))
        wanted: Integers = gaps - row + allowed
        return wanted

    def _fit_work_between(self, gaps: Integers, cycles: Integers) -> Integers:
        """From a to the next run of b, there must be time for all that surely runs in between."""
        self._steps += 25 + len(cycles) ** 3 // 200
        laps = gaps // self._ii
        between = np.maximum(laps[:, None, :] + laps.T[None, :, :] - laps[:, :, None] + 1, 0)
        # The sum counts both a and b, and b's own cycles come after its start.
        wanted: Integers = between @ cycles - cycles + laps * self._ii
        return np.maximum(wanted, gaps)


def order_twins(problem: Problem) -> bool:
    """Ops that nothing tells apart may as well start in index order. False on contradiction."""
    gaps, links = problem.gaps, []
    for units, nodes, cycles in problem.resources:
        families: dict[int, list[int]] = {}
        length = dict(zip(nodes.tolist(), cycles.tolist(), strict=True))
        for node in length:
            twins = (o for o in families if length[o] == length[node] and _swappable(gaps, o, node))
            families.setdefault(next(twins, node), []).append(node)
        for first, family in families.items():
            for stride, gap in ((1, 0), (units, length[first])):
                links += [(a, b, gap) for a, b in zip(family, family[stride:], strict=False)]
    for source, target, gap in links:
        gaps[source, target] = max(gaps[source, target], gap)
    return not links or close(gaps)


def _swappable(gaps: Integers, a: int, b: int) -> bool:
    if gaps[a, 0] != gaps[b, 0] or gaps[0, a] != gaps[0, b]:
        return False
    swap = np.arange(len(gaps))
    swap[[a, b]] = b, a
    return bool((gaps[a] == gaps[b, swap]).all() and (gaps[:, a] == gaps[swap, b]).all())


def is_overloaded(gaps: Integers, anchor: int, resource: Resource, ii: int) -> bool:
    """Whether, seen from `anchor`, some span of rows must hold more work than fits in it."""
    earliest, latest = gaps[anchor, resource.nodes], -gaps[resource.nodes, anchor]
    confined = latest - earliest < ii
    if confined.sum() <= resource.units:
        return False
    earliest, latest, cycles = earliest[confined], latest[confined], resource.cycles[confined]
    begin = np.unique(earliest % ii)[:, None, None]
    span = (np.unique((latest + cycles) % ii)[None, :, None] - begin - 1) % ii + 1

    def inside(start: Integers) -> Integers:
        row = (start - begin) % ii
        overlap: Integers = np.clip(span - row, 0, cycles) + np.clip(row + cycles - ii, 0, span)
        return overlap

    # As an op slides its overlap is least at an end of its window, or just behind the span.
    passes_end = (begin + span - earliest) % ii <= latest - earliest
    work = np.minimum(inside(earliest), inside(latest))
    work = np.where(passes_end, np.minimum(work, inside(begin + span)), work)
    if (work.sum(axis=2) > resource.units * span[..., 0]).any():
        return True
    whole = (earliest - begin) % ii + (latest - earliest) + cycles <= span
    return any(
        ((whole & (cycles >= least)).sum(axis=2) > resource.units * (span[..., 0] // least)).any()
        for least in np.unique(cycles[cycles > 1])
    )
