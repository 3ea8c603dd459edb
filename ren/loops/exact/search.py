"""Minimise II, length or MaxLive by putting yes-or-no questions to solvers that take turns."""

from __future__ import annotations

from collections.abc import Callable, Generator
from itertools import product

from ren.loops.body import Arc, LoopBody
from ren.loops.bounds import longest_paths, sorted_arcs
from ren.loops.budget import Budget
from ren.loops.errors import Infeasible
from ren.loops.exact.branching import solve_by_branching
from ren.loops.exact.inference import Inference, is_overloaded, order_twins
from ren.loops.exact.packing import solve_by_packing
from ren.loops.exact.problem import Problem, Solver, close, gap_matrix
from ren.loops.exact.sat import solve_by_sat
from ren.loops.heuristic import Timing, one_at_a_time
from ren.loops.pressure import PressureScheduler
from ren.loops.schedule import length, max_live

Question = Generator[int, None, Timing | None]
"""Yields the steps it is about to spend, and returns a schedule, or None if there is none."""

_FIRST_TURN = 100_000
_SHARE_FOR_SECOND_OBJECTIVE = 0.3
_GIVE_UP = 2**62


class ExactSearch:
    def __init__(self, body: LoopBody, register_limit: int | None, budget: Budget) -> None:
        self._body, self._limit, self._budget = body, register_limit, budget
        self._for_second_objective = int(budget.left * _SHARE_FOR_SECOND_OBJECTIVE)

    def least_ii(self, best: Timing | None, lower: int) -> tuple[Timing | None, int]:
        """The best schedule found, and the least II that was not refuted."""

        def ask(ii: int) -> Question:
            found = yield from self._decide(ii, None, self._limit)
            if found is None or self._limit is not None:
                return found
            yield len(self._body.ops) ** 3 // 10
            return _squeeze(self._body, found, lower)

        if best is not None:
            return self._minimise(best, lambda timing: timing[0], lower, ask)
        # Any schedule can be respaced to this II without changing which lifetimes overlap.
        roomy = one_at_a_time(self._body, range(len(self._body.ops)))[0]
        found, bound = self._minimise((roomy + 1, []), lambda timing: timing[0], lower, ask)
        if bound > roomy:
            raise Infeasible(f"no schedule fits {self._limit} registers, at any II")
        return found if found[1] else None, bound

    def least_length(self, best: Timing) -> Timing:
        body, ii = self._body, best[0]
        self._budget.left = min(self._budget.left, self._for_second_objective)
        lower = length(body, longest_paths([0] * len(body.ops), sorted_arcs(body), ii))
        return self._minimise(
            best,
            lambda timing: length(body, timing[1]),
            lower,
            lambda most: self._decide(ii, most, self._limit),
        )[0]

    def least_live(self, best: Timing) -> Timing:
        body, ii = self._body, best[0]
        pressure = PressureScheduler(body)

        def ask(most: int) -> Question:
            found = yield from self._decide(ii, None, most)
            return found and (ii, pressure.shorten_lifetimes(*found))

        lower = -(-pressure.least_area() // ii)
        return self._minimise(best, lambda timing: max_live(body, *timing), lower, ask)[0]

    def _minimise(
        self,
        best: Timing,
        cost: Callable[[Timing], int],
        lower: int,
        ask: Callable[[int], Question],
    ) -> tuple[Timing, int]:
        """Close the gap between `lower` and the cost of `best`, from both ends.

        A question that outlasts its turn is put aside, and resumed when turns have grown longer.
        """
        pending: dict[int, tuple[Question, int]] = {}
        turn, upper = _FIRST_TURN, cost(best)
        while lower < upper and not self._budget.exhausted:
            floor = target = lower
            waiting = 0
            while floor < upper and not self._budget.exhausted:
                question, due = pending.pop(target) if target in pending else (ask(target), 0)
                allowance = turn
                try:
                    while due <= min(allowance, self._budget.left):
                        self._budget.spend(due)
                        allowance -= due
                        due = next(question)
                except StopIteration as answer:
                    if answer.value is not None:
                        best, upper = answer.value, cost(answer.value)
                        target = (floor + upper) // 2
                        continue
                    lower = target + 1
                else:
                    pending[target] = question, due
                    waiting += due <= self._budget.left
                floor, target = target + 1, upper - 1
            if not waiting:
                break
            pending = {key: entry for key, entry in pending.items() if lower <= key < upper}
            turn *= 3
        return best, lower

    def _decide(self, ii: int, max_length: int | None, register_limit: int | None) -> Question:
        size = len(self._body.ops)
        yield 500 + 40 * size + size**3 // 150
        problem = Problem.pose(self._body, ii, max_length, register_limit)
        if problem is None or not (problem.values or order_twins(problem)):
            return None
        inference = Inference(problem)
        if not inference.propagate(problem.gaps):
            return None
        yield inference.take_steps()
        times = yield from _race(problem)
        return None if times is None else (ii, problem.starts(times))


def _race(problem: Problem) -> Solver:
    """Always advance the solver that will then have spent least; the first answer stands."""
    solvers = [_count_work(problem), solve_by_sat(problem)]
    if not problem.values:
        solvers += [solve_by_branching(problem), solve_by_packing(problem)]
    due = {solver: next(solver) for solver in solvers if solver is not None}
    spent = dict.fromkeys(due, 0)
    while True:
        solver = min(due, key=lambda solver: spent[solver] + due[solver])
        yield due[solver]
        spent[solver] += due[solver]
        try:
            due[solver] = next(solver)
        except StopIteration as answer:
            times: list[int] | None = answer.value
            return times


def _count_work(problem: Problem) -> Solver:
    """Can only refute."""
    for anchor, resource in product(range(len(problem.gaps)), problem.resources):
        yield 150 + len(resource.nodes) ** 3 // 25
        if is_overloaded(problem.gaps, anchor, resource, problem.ii):
            return None
    while True:
        yield _GIVE_UP


def _squeeze(body: LoopBody, timing: Timing, lower: int) -> Timing:
    """The least II at which ops that share a resource can keep their present order."""
    ii, start = timing
    arcs = body.arcs()
    for _, users in body.limited_resources().values():
        for a, b in product(users, users):
            cycles = body.ops[a].occupancy
            arcs.append(Arc(a, b, cycles, -((start[b] - start[a] - cycles) // ii)))
    while lower < timing[0]:
        trial = (lower + timing[0]) // 2
        gaps = gap_matrix(len(start), [(a, b, delay - d * trial) for a, b, delay, d in arcs])
        if close(gaps):
            timing = trial, gaps.max(axis=0).tolist()
        else:
            lower = trial + 1
    return timing
