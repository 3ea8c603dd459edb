"""Schedulers that put one iteration's ops in order."""

from __future__ import annotations

from collections.abc import Iterator

from ren.loops.body import LoopBody
from ren.loops.budget import DEFAULT_BUDGET, Budget
from ren.loops.checks import broken_half_rules, evaluate
from ren.loops.errors import BudgetExceeded, Infeasible, require_counts
from ren.loops.ordering_search import NO_LIMIT, Cost, OrderingSearch, OutOfBudget

NO_VGPR_LIMIT = 999999

_Ordering = tuple[list[int], Cost]


def simple_greedy_schedule(body: LoopBody) -> list[int]:
    """Repeatedly take the lowest-index op whose producers are all placed."""
    body.validate()
    return body.dependence_order()


def greedy_schedule(body: LoopBody) -> list[int]:
    """As `simple_greedy_schedule`, with the first half of the ops wholly before the second."""
    order = simple_greedy_schedule(body)
    for edge in body.edges:
        if edge.distance == 0 and body.half_of(edge.producer) > body.half_of(edge.consumer):
            raise Infeasible(
                f"the halves cannot be kept apart: '{body.ops[edge.consumer].name}' in half 0 "
                f"depends on '{body.ops[edge.producer].name}' in half 1"
            )
    # With no such edge, half 0 always has a ready op, and its index is the lower.
    return order


def optimal_schedule(
    body: LoopBody, max_vgpr: int = NO_VGPR_LIMIT, *, budget: int = DEFAULT_BUDGET
) -> list[int]:
    """The ordering of least makespan, then least register peak, then least indices.

    Raises `Infeasible` if none fits `max_vgpr`, and `BudgetExceeded` if the proof needs more
    than `budget` steps.
    """
    return _best_ordering(body, simple_greedy_schedule(body), False, 0, 0, max_vgpr, budget)


def optimal_schedule_with_halves(
    body: LoopBody,
    max_globals_per_block: int = 0,
    lds_contention_penalty: int = 0,
    max_vgpr: int = NO_VGPR_LIMIT,
    *,
    budget: int = DEFAULT_BUDGET,
) -> list[int]:
    """As `optimal_schedule`, with each half of the ops kept inside its own blocks.

    `max_globals_per_block`, if not 0, limits the global loads between one COMPUTE and the next.
    With an `lds_contention_penalty`, each LDS or global op holds a shared port for that long.
    """
    greedy = greedy_schedule(body)
    return _best_ordering(
        body, greedy, True, max_globals_per_block, lds_contention_penalty, max_vgpr, budget
    )


def _best_ordering(
    body: LoopBody,
    greedy: list[int],
    halves: bool,
    max_globals: int,
    penalty: int,
    max_vgpr: int,
    budget: int,
) -> list[int]:
    require_counts(
        max_globals_per_block=max_globals,
        lds_contention_penalty=penalty,
        max_vgpr=max_vgpr,
        budget=budget,
    )

    def checked_cost(order: list[int]) -> Cost | None:
        cost = evaluate(body, order, penalty)
        if cost.vgpr_peak > max_vgpr or (halves and broken_half_rules(body, order, max_globals)):
            return None
        return Cost(cost.makespan, cost.vgpr_peak)

    # The greedy ordering is a bound only if it is admissible.
    best = (greedy, cost) if (cost := checked_cost(greedy)) else None
    try:
        search = OrderingSearch(body, halves, max_globals, penalty, Budget(budget))
        for found in _improvements(search, best, max_vgpr):
            assert checked_cost(found[0]) == found[1], "the checker rejects the ordering"
            best = found
    except OutOfBudget:
        outcome = "found no admissible ordering"
        if best is not None:
            outcome = "has not proved its best ordering (makespan {}, vgpr_peak {}) optimal".format(
                *best[1]
            )
        message = f"the search used up its budget of {budget} steps and {outcome}"
        raise BudgetExceeded(message, best[0] if best else None) from None
    if best is None:
        limits = [f"max_globals_per_block={max_globals}"] if max_globals else []
        limits += [f"max_vgpr={max_vgpr}"] if max_vgpr != NO_VGPR_LIMIT or not limits else []
        raise Infeasible(f"no ordering of '{body.name}' meets {' and '.join(limits)}")
    return best[0]


def _improvements(
    search: OrderingSearch, greedy: _Ordering | None, max_vgpr: int
) -> Iterator[_Ordering]:
    """Ever better orderings: in makespan, then in peak, then in indices. The last is the best."""
    if (best := greedy or search.find(Cost(NO_LIMIT, max_vgpr))) is None:
        return
    yield best
    lower, target = search.floor.makespan, best[1].makespan - 1
    while lower < best[1].makespan:
        if found := search.find(Cost(target, max_vgpr)):
            yield (best := found)
            target = (lower + best[1].makespan) // 2
        else:
            lower, target = target + 1, best[1].makespan - 1
    # That no ordering at all has a lower peak is much the quicker proof, so it is tried first.
    while search.find(Cost(NO_LIMIT, best[1].peak - 1)) and (
        found := search.find(Cost(best[1].makespan, best[1].peak - 1))
    ):
        yield (best := found)
    # No ordering has lower indices than the greedy one, so if it is unbeaten it wins the tie.
    if best is not greedy and (first := search.find(best[1], lowest_indices=True)):
        yield first
