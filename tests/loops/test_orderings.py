from itertools import permutations
from random import Random

import pytest

from ren import loops
from ren.loops.checks import broken_half_rules
from support.loop_bodies import NAMES, example, expected, generic, random_body

CASES = [(name, case) for name in NAMES for case in expected(name).get("orderings", [])]


@pytest.mark.parametrize(("name", "case"), CASES, ids=[name for name, _ in CASES])
def test_proved_orderings(name, case):
    body, scheduler = example(name), getattr(loops, case["scheduler"])
    if not case["feasible"]:
        with pytest.raises(loops.Infeasible):
            scheduler(body, **case["options"])
        return
    order = scheduler(body, **case["options"])
    cost = loops.evaluate(body, order, case["options"].get("lds_contention_penalty", 0))
    assert order == case["order"]
    assert (cost.makespan, cost.vgpr_peak) == (case["makespan"], case["vgpr_peak"])
    if "globals_per_block" in case:
        assert loops.globals_per_block(body, order) == case["globals_per_block"]
    assert body == example(name)


def brute_force(body, penalty, max_vgpr, admissible):
    within = [(e.producer, e.consumer) for e in body.edges if e.distance == 0]
    ranked = []
    for order in permutations(range(len(body.ops))):
        if all(order.index(a) < order.index(b) for a, b in within) and admissible(order):
            cost = loops.evaluate(body, order, penalty)
            if cost.vgpr_peak <= max_vgpr:
                ranked.append((cost.makespan, cost.vgpr_peak, list(order)))
    return min(ranked)[2] if ranked else None


def result_of(scheduler, *arguments):
    try:
        return scheduler(*arguments)
    except loops.Infeasible:
        return None


@pytest.mark.parametrize("seed", range(60))
def test_optimal_schedule_equals_brute_force(seed):
    body, max_vgpr = random_body(seed, range(1, 7)), Random(seed).choice((999999, 4, 6))
    best = brute_force(body, 0, max_vgpr, lambda order: True)
    assert result_of(loops.optimal_schedule, body, max_vgpr) == best


@pytest.mark.parametrize("seed", range(80))
def test_halves_equal_brute_force(seed):
    body, random = random_body(seed, range(3, 8), shuffle=seed % 8 == 0), Random(-seed)
    limit, penalty = random.choice((0, 1, 2)), random.choice((0, 1, 6))
    max_vgpr = random.choice((999999, 999999, 6))
    best = brute_force(body, penalty, max_vgpr, lambda o: not broken_half_rules(body, o, limit))
    assert result_of(loops.optimal_schedule_with_halves, body, limit, penalty, max_vgpr) == best


@pytest.mark.parametrize(("limit", "loads"), [(0, [1, 0, 2, 1]), (1, [1, 1, 1, 1])])
def test_ping_pong_needs_little_search(limit, loads):
    body = example("pingpong24")
    order = loops.optimal_schedule_with_halves(body, limit, budget=50_000)
    assert loops.globals_per_block(body, order) == loads * 2


def test_a_search_that_runs_out_says_so_and_keeps_its_best():
    body = example("pressure18")
    with pytest.raises(loops.BudgetExceeded, match=r"budget of 2000 steps.*not proved") as raised:
        loops.optimal_schedule(body, budget=2000)
    assert loops.evaluate(body, raised.value.best).makespan >= 98
    with pytest.raises(loops.BudgetExceeded, match="found no admissible") as raised:
        loops.optimal_schedule(body, max_vgpr=16, budget=0)
    assert raised.value.best is None


def test_a_compute_that_costs_nothing_may_still_have_to_close_its_half():
    mma = {"tag": "COMPUTE", "resource": "MMA_UNIT"}
    ops = [loops.OpNode("idle", **mma), loops.OpNode("frees", **mma, vgpr_def=1, vgpr_kill=4)]
    ops += [generic("big", vgpr_def=5, vgpr_kill=5), *(generic(name) for name in "abc")]
    assert loops.optimal_schedule_with_halves(loops.LoopBody(ops))[:3] == [1, 2, 0]


def test_the_checker_tells_the_half_rules_apart():
    body = example("pingpong24")
    declared = list(range(24))
    assert broken_half_rules(body, declared) == []
    assert broken_half_rules(body, declared, 1) == ["H3"]
    assert broken_half_rules(body, [*range(10), 11, 10, *range(12, 24)]) == ["H2"]
    assert broken_half_rules(body, [*range(11), 12, 11, *range(13, 24)]) == ["H1"]


def test_empty_and_very_long_bodies():
    assert loops.optimal_schedule_with_halves(loops.LoopBody()) == []
    chain = [loops.DepEdge(i + 1, i) for i in range(1099)]
    body = loops.LoopBody([generic(f"op{i}") for i in range(1100)], chain)
    assert loops.optimal_schedule(body) == list(range(1099, -1, -1))


def test_bad_arguments():
    body = example("chain3")
    with pytest.raises(ValueError, match="max_globals_per_block must be an integer of at least 0"):
        loops.optimal_schedule_with_halves(body, -1)
    with pytest.raises(ValueError, match="each of the 3 op indices once"):
        loops.evaluate(body, [0, 1, 1])
    with pytest.raises(ValueError, match="puts 'frag' before its producer 'load'"):
        loops.evaluate(body, [1, 0, 2])
