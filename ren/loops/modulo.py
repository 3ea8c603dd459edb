"""Modulo scheduling: heuristics first, then an exact search for as long as the budget lasts."""

from __future__ import annotations

from dataclasses import replace
from typing import Literal

from ren.loops.body import DepEdge, DepKind, LoopBody
from ren.loops.bounds import mii
from ren.loops.budget import DEFAULT_BUDGET, Budget
from ren.loops.errors import BudgetExceeded, Infeasible, LoopError, require_counts
from ren.loops.heuristic import IterativeScheduler, Timing
from ren.loops.pressure import PressureScheduler
from ren.loops.schedule import ModuloSchedule, max_live

Objective = Literal["length", "max_live"]

_MOST_OPS_FOR_EXACT = 200


def default_budget(body: LoopBody, steps: int = DEFAULT_BUDGET) -> int:
    """The exact step's cost is cubic in the ops before it has searched at all."""
    return steps if len(body.ops) <= _MOST_OPS_FOR_EXACT else 0


def modulo_schedule(
    body: LoopBody,
    *,
    register_limit: int | None = None,
    max_stages: int | None = None,
    objective: Objective = "length",
    budget: int | None = None,
) -> ModuloSchedule:
    """The schedule of least II, and then of least `objective`, within the limits.

    The exact search stops after `budget` steps; 0 leaves only the heuristics, and is the default
    for very large bodies. The result says if its II is proved optimal. If none is found within
    the limits, this raises `Infeasible` (there is none) or `BudgetExceeded` (there may be one).
    """
    require_counts(register_limit=register_limit, max_stages=max_stages, budget=budget)
    if objective not in ("length", "max_live"):
        raise LoopError(f"the objective must be 'length' or 'max_live', but is {objective!r}")
    if max_stages is not None and max_stages < 1:
        raise LoopError(f"max_stages must be at least 1, but is {max_stages}")
    if budget is None:
        budget = default_budget(body)
    found = _search(body, register_limit, objective, budget)
    schedule = ModuloSchedule.of(body, *found, register_limit)
    if max_stages is None or schedule.stages <= max_stages:
        return schedule
    found = _search(_within_stages(body, max_stages), register_limit, objective, budget)
    return ModuloSchedule.of(body, *found, register_limit, max_stages)


def _within_stages(body: LoopBody, stages: int) -> LoopBody:
    """An iteration's last ops must start before the first ops of the one `stages` later."""
    firsts, lasts = body.sources(), [op for op, after in enumerate(body.successors()) if not after]
    ties = [DepEdge(last, first, DepKind.ANTI, stages, 1) for last in lasts for first in firsts]
    return replace(body, edges=[*body.edges, *ties])


def _search(
    body: LoopBody, register_limit: int | None, objective: Objective, budget: int
) -> tuple[int, list[int], int]:
    """The II, the starts and the lower bound."""
    lower = mii(body)
    pressure = PressureScheduler(body)
    if register_limit is not None:
        for op in body.ops:
            if op.latency and op.vgpr_def > register_limit:
                raise Infeasible(
                    f"no schedule fits {register_limit} registers: "
                    f"'{op.name}' alone needs {op.vgpr_def}"
                )
        lower = max(lower, -(-pressure.least_area() // max(register_limit, 1)))
    best = _heuristic(body, pressure, lower, register_limit)
    if budget and body.ops:
        from ren.loops.exact.search import ExactSearch

        search = ExactSearch(body, register_limit, Budget(budget))
        best, lower = search.least_ii(best, lower)
        if best is not None:
            best = search.least_length(best) if objective == "length" else search.least_live(best)
            best = best[0], pressure.shorten_lifetimes(*best)
    if best is None:
        effort = f"a search of {budget} steps" if budget else "the heuristic"
        raise BudgetExceeded(f"{effort} found no schedule that fits {register_limit} registers")
    ii, start = best
    first = min(start, default=0)
    return ii, [time - first for time in start], lower


def _heuristic(
    body: LoopBody, pressure: PressureScheduler, lower: int, register_limit: int | None
) -> Timing | None:
    ii, start = IterativeScheduler(body).schedule(lower)
    start = pressure.shorten_lifetimes(ii, start)
    if register_limit is None or max_live(body, ii, start) <= register_limit:
        return ii, start
    return pressure.schedule(register_limit, lower)
