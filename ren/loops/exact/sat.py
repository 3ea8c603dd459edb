"""The problem as clauses for CaDiCaL, with one variable for each "node k starts by cycle x"."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import numpy as np
from pysat.solvers import Cadical195

from ren.loops.exact.problem import Integers, Problem, Solver

_TRUE = 1
_MOST_CLAUSES = 1_500_000
_STEPS_PER_CLAUSE = 1.5


def solve_by_sat(problem: Problem) -> Solver | None:
    """None if the latencies are so long that the clauses would be too many."""
    links = _essential_links(problem.gaps)
    window = (-problem.gaps[:, 0] - problem.gaps[0]).astype(float)
    clauses = window.sum() + sum(min(window[a], window[b]) for a, b in links)
    for units, nodes, cycles in problem.resources:
        rows = np.minimum(window[nodes] + cycles, problem.ii)
        clauses += (window[nodes] + cycles).sum() + rows.sum() * (2 * units + 1)
    unit = np.gcd.reduce([value.width for value in problem.values]) if problem.values else 1
    for node, _, ends in problem.values:
        cycles_live = (
            max(offset - problem.gaps[by, 0] for by, offset in ends) - problem.gaps[0, node]
        )
        clauses += float(cycles_live) * (len(ends) + problem.register_limit // unit)
    if clauses > _MOST_CLAUSES:
        return None
    return _solve(problem, links, int(clauses * _STEPS_PER_CLAUSE))


def _essential_links(gaps: Integers) -> list[tuple[int, int]]:
    """The pairs whose gap does not follow from a path through a third node."""
    rigid = gaps + gaps.T == 0
    needed = ~np.eye(len(gaps), dtype=bool)
    for via in range(len(gaps)):
        # Nodes at a fixed distance would each excuse the other's links.
        needed &= (gaps[:, via, None] + gaps[via] < gaps) | rigid[:, via, None] | rigid[via]
    return [(a, b) for a, b in np.argwhere(needed).tolist() if a and b]


def _solve(problem: Problem, links: Sequence[tuple[int, int]], encoding_cost: int) -> Solver:
    yield encoding_cost
    with Cadical195() as solver:
        formula = _Formula(problem)
        for clause in formula.clauses(links):
            solver.add_clause(clause)
        conflicts, spent = 100, 0
        while True:
            solver.conf_budget(conflicts)
            # On the main thread pysat takes Ctrl-C for an error of its own, and blocks it after.
            with ThreadPoolExecutor(1) as elsewhere:
                answer = elsewhere.submit(solver.solve_limited).result()
            stats = solver.accum_stats()
            total = stats["propagations"] // 3 + 50 * stats["conflicts"]
            steps, spent = total - spent + encoding_cost // 30, total
            yield steps
            if answer is not None:
                return formula.times(solver.get_model()) if answer else None
            # Come back at about the same rate, whatever one conflict costs.
            conflicts = max(50, min(2 * conflicts, conflicts * 200_000 // (steps + 1)))


class _Formula:
    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._earliest: list[int] = problem.gaps[0].tolist()
        self._latest: list[int] = (-problem.gaps[:, 0]).tolist()
        self._first = []
        variable = _TRUE + 1
        for earliest, latest in zip(self._earliest, self._latest, strict=True):
            self._first.append(variable)
            variable += latest - earliest
        self._fresh = count(variable)

    def _started(self, node: int, cycle: int) -> int:
        if cycle < self._earliest[node]:
            return -_TRUE
        if cycle >= self._latest[node]:
            return _TRUE
        return self._first[node] + cycle - self._earliest[node]

    def times(self, model: Sequence[int]) -> list[int]:
        true = {literal for literal in model if literal > 0}
        return [
            next(x for x in count(earliest) if self._started(node, x) in true)
            for node, earliest in enumerate(self._earliest)
        ]

    def clauses(self, links: Sequence[tuple[int, int]]) -> Iterator[list[int]]:
        problem, started = self._problem, self._started
        yield [_TRUE]
        for node, earliest in enumerate(self._earliest):
            for cycle in range(earliest, self._latest[node] - 1):
                yield [-started(node, cycle), started(node, cycle + 1)]
        for source, target in links:
            gap = int(problem.gaps[source, target])
            for cycle in range(self._earliest[target], self._latest[source] + gap):
                yield [-started(target, cycle), started(source, cycle - gap)]
        for units, nodes, cycles in problem.resources:
            rows: dict[int, list[tuple[int, int]]] = {}
            for node, length in zip(nodes.tolist(), cycles.tolist(), strict=True):
                yield from self._cover(rows, node, 1, [(node, length)], once_a_row=True)
            for terms in rows.values():
                yield from self._at_most(terms, units)
        rows = {}
        for node, width, ends in problem.values:
            yield from self._cover(rows, node, width, ends, once_a_row=False)
        for terms in rows.values():
            yield from self._at_most(terms, problem.register_limit)

    def _cover(
        self,
        rows: dict[int, list[tuple[int, int]]],
        node: int,
        weight: int,
        ends: Sequence[tuple[int, int]],
        once_a_row: bool,
    ) -> Iterator[list[int]]:
        """Add to `rows` a term for each cycle from the node's start to the last of its `ends`."""
        ii, literals = self._problem.ii, {}
        sure = range(self._latest[node], max(self._earliest[by] + offset for by, offset in ends))
        stop = max(self._latest[by] + offset for by, offset in ends)
        for cycle in range(self._earliest[node], stop):
            key = cycle % ii if once_a_row else cycle
            if cycle in sure:
                literals[key] = _TRUE
                continue
            if key not in literals:
                literals[key] = next(self._fresh)
            for by, offset in ends:
                if (over := self._started(by, cycle - offset)) != _TRUE:
                    yield [-self._started(node, cycle), over, literals[key]]
        for key, literal in literals.items():
            rows.setdefault(key % ii, []).append((weight, literal))

    def _at_most(self, terms: Sequence[tuple[int, int]], limit: int) -> Iterator[list[int]]:
        """A sequential counter, with a variable for each partial sum that can still overflow."""
        limit -= sum(weight for weight, literal in terms if literal == _TRUE)
        if limit < 0:
            yield [-_TRUE]
            return
        terms = sorted((term for term in terms if term[1] != _TRUE), reverse=True)
        rest = sum(weight for weight, _ in terms)
        reached = {0: _TRUE}
        for weight, literal in terms:
            rest -= weight
            following = {0: _TRUE}
            for total, so_far in reached.items():
                for new, causes in ((total, [-so_far]), (total + weight, [-so_far, -literal])):
                    if new > limit:
                        yield causes
                    elif new and new + rest > limit:
                        if new not in following:
                            following[new] = next(self._fresh)
                        yield [*causes, following[new]]
            reached = following
