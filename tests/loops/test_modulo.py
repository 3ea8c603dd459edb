from collections import Counter
from dataclasses import replace
from functools import cache
from itertools import count, product
from random import Random

import pytest

from ren import loops
from ren.loops import DepEdge, LoopBody
from ren.loops.exact.branching import solve_by_branching
from ren.loops.exact.inference import is_overloaded
from ren.loops.exact.problem import Problem
from ren.loops.exact.sat import solve_by_sat
from support.loop_bodies import KINDS, example, generic, random_body


def overfull_rows(body, ii, start):
    use = Counter(
        (op.resource, (time + cycle) % ii)
        for op, time in zip(body.ops, start, strict=True)
        for cycle in range(op.occupancy)
    )
    return {key for key, times in use.items() if times > (body.capacity(key[0]) or times)}


def counted_max_live(body, ii, start):
    rows = [0] * ii
    for index, op in enumerate(body.ops):
        reads = [e for e in body.edges if e.producer == index and e.kind == "FLOW"]
        end = max(
            [start[index] + op.latency, *(start[e.consumer] + e.distance * ii for e in reads)]
        )
        for cycle in range(start[index], end):
            rows[cycle % ii] += op.vgpr_def
    return max(rows)


def schedules_by_rows(body, ii):
    """For each choice of rows that works, its earliest schedule."""
    for rows in product(range(ii), repeat=len(body.ops)):
        if 0 not in rows or overfull_rows(body, ii, rows):
            continue
        start = list(rows)
        for _ in range(len(start) + 1):
            before = start.copy()
            for edge in body.edges:
                ready = start[edge.producer] + body.delay(edge) - edge.distance * ii
                while start[edge.consumer] < ready:
                    start[edge.consumer] += ii
            if start == before:
                yield start
                break


def length_of(body, start):
    return max(time + op.latency for time, op in zip(start, body.ops, strict=True)) - min(start)


def small_body(seed):
    return random_body(seed, (2, 3, 4, 4), KINDS[2:] if seed % 3 else KINDS[:1])


def knotted_body(seed):
    """One tight recurrence on one resource, where II often exceeds MII."""
    random = Random(seed)
    ops = [
        generic(f"op{i}", latency=random.randint(1, 3), occupancy=random.randint(1, 2))
        for i in range(4)
    ]
    pairs = [(0, 1), (0, 2), (1, 3), (2, 3)] if seed % 2 else [(0, 1), (1, 2)]
    edges = [*(DepEdge(*pair) for pair in pairs), DepEdge(pairs[-1][1], 0, distance=1)]
    return LoopBody(ops, edges)


@cache
def solved(maker, seed):
    body = maker(seed)
    ii = next(ii for ii in count(1) if any(schedules_by_rows(body, ii)))
    return body, ii, min(length_of(body, start) for start in schedules_by_rows(body, ii))


SMALL = [(small_body, seed) for seed in range(60)] + [(knotted_body, seed) for seed in range(24)]


@pytest.mark.parametrize(("maker", "seed"), SMALL)
def test_ii_and_length_equal_brute_force(maker, seed):
    body, ii, length = solved(maker, seed)
    schedule = loops.modulo_schedule(body)
    assert (schedule.ii, schedule.length, schedule.proved_optimal) == (ii, length, True)
    assert schedule.max_live == counted_max_live(body, ii, schedule.start)
    quick = loops.modulo_schedule(body, budget=0)
    assert quick.lower_bound == loops.mii(body) <= ii <= quick.ii


def test_the_small_bodies_include_some_whose_optimum_exceeds_mii():
    assert sum(ii > loops.mii(body) for body, ii, _ in (solved(*case) for case in SMALL)) >= 8


def finish(solver):
    try:
        while True:
            next(solver)
    except StopIteration as answer:
        return answer.value


@pytest.mark.parametrize("solve", [solve_by_branching, solve_by_sat])
def test_each_complete_solver_alone_equals_brute_force(solve):
    for body, best_ii, length in (solved(*case) for case in SMALL):
        questions = [(ii, None, ii == best_ii) for ii in range(loops.mii(body), best_ii + 1)]
        for ii, most, answer in [*questions, (best_ii, length, True), (best_ii, length - 1, False)]:
            problem = Problem.pose(body, ii, most, None)
            times = problem and finish(solve(problem))
            assert (times is not None) == answer
            if answer:
                start = problem.starts(times)
                assert not loops.check_dependences(body, ii, start)
                assert not overfull_rows(body, ii, start)
                pairs = product(range(len(problem.gaps)), problem.resources)
                assert not any(is_overloaded(problem.gaps, *pair, ii) for pair in pairs)


def least_live_by_brute_force(body, ii):
    found = []
    for earliest in schedules_by_rows(body, ii):
        for stages in product(range(4), repeat=len(earliest)):
            start = [time + stage * ii for time, stage in zip(earliest, stages, strict=True)]
            late = (
                start[e.consumer] + e.distance * ii < start[e.producer] + body.delay(e)
                for e in body.edges
            )
            if 0 in stages and not any(late):
                found.append(counted_max_live(body, ii, start))
    return min(found)


@pytest.mark.parametrize("seed", range(30))
def test_register_limits_equal_brute_force(seed):
    body = random_body(seed, (3,), KINDS[2:], longest=3)
    least = loops.modulo_schedule(body, objective="max_live")
    assert least.max_live == least_live_by_brute_force(body, least.ii)
    if least.max_live:
        try:
            tighter = loops.modulo_schedule(body, register_limit=least.max_live - 1)
        except loops.Infeasible:
            assert least_live_by_brute_force(body, least.ii + 4) == least.max_live
        else:
            assert tighter.proved_optimal and tighter.max_live < least.max_live
            assert least_live_by_brute_force(body, tighter.ii - 1) == least.max_live


@pytest.mark.parametrize("seed", range(40))
def test_the_checks_list_exactly_the_violations(seed):
    body, random = random_body(seed, range(1, 9), longest=7), Random(seed)
    ii, start = random.randint(1, 6), [random.randrange(12) for _ in body.ops]
    faults = loops.check_resources(body, ii, start)
    assert {(f.resource, row) for f in faults for row in f.rows} == overfull_rows(body, ii, start)
    slack = [
        start[e.consumer] + e.distance * ii - start[e.producer] - body.delay(e) for e in body.edges
    ]
    listed = [(f.edge, f.shortfall) for f in loops.check_dependences(body, ii, start)]
    assert listed == [(edge, -spare) for edge, spare in enumerate(slack) if spare < 0]


def test_long_latencies_are_proved_without_counting_cycles():
    body = example("divider_gap6")
    scale = 100_003
    body.ops = [
        replace(op, latency=op.latency * scale, occupancy=op.occupancy * scale) for op in body.ops
    ]
    schedule = loops.modulo_schedule(body, budget=300_000)
    assert (schedule.ii, schedule.proved_optimal) == (14 * scale, True)


def test_a_pigeonhole_is_refuted_by_counting():
    loads = [generic(f"load{i}", "MEM", 2 + i % 2, 1) for i in range(41)]
    edges = [DepEdge(42, 41, distance=1)]
    edges += [edge for i in range(41) for edge in (DepEdge(41, i), DepEdge(i, 42))]
    body = LoopBody([*loads, generic("open"), generic("close")], edges, {"MEM": 2})
    schedule = loops.modulo_schedule(body)
    assert (loops.mii(body), schedule.ii, schedule.proved_optimal) == (21, 24, True)


def test_an_unproved_result_says_so():
    schedule = loops.modulo_schedule(example("divider_gap6"), budget=0)
    assert (schedule.lower_bound, schedule.proved_optimal) == (12, False)


def test_the_heuristic_meets_a_register_limit_on_a_large_body():
    ops = [generic(f"op{i}", "FP", 4, 1, vgpr_def=1) for i in range(500)]
    body = LoopBody(ops, [DepEdge(i, i + 1) for i in range(500) if i % 10 < 9], {"FP": 2})
    free, limited = (loops.modulo_schedule(body, register_limit=n, budget=0) for n in (None, 6))
    assert free.ii == 250 and free.max_live > 6
    assert limited.max_live <= 6 and limited.ii <= 1.1 * limited.lower_bound


@pytest.mark.parametrize(("stages", "ii"), [(1, 221), (2, 111), (14, 16)])
def test_a_limit_on_stages(stages, ii):
    schedule = loops.modulo_schedule(example("chain3"), max_stages=stages)
    assert (schedule.stages, schedule.ii, schedule.proved_optimal) == (stages, ii, True)


def test_impossible_register_limits():
    with pytest.raises(loops.Infeasible, match="'frag' alone needs 8"):
        loops.modulo_schedule(example("chain3"), register_limit=7)
    with pytest.raises(loops.Infeasible, match="no schedule fits 4 registers, at any II"):
        loops.modulo_schedule(example("narrow_window7"), register_limit=4)
    with pytest.raises(loops.BudgetExceeded, match="the heuristic found no schedule"):
        loops.modulo_schedule(example("narrow_window7"), register_limit=4, budget=0)


@pytest.mark.parametrize("iterations", [0, 1, 3, 9])
def test_expansion_runs_each_op_once_and_after_its_producers(iterations):
    body = example("biquad13")
    schedule = loops.modulo_schedule(body)
    runs = [run for step in schedule.expand(body, iterations) for run in step]
    assert sorted(runs) == list(product(range(13), range(iterations)))
    for edge, i in product(body.edges, range(iterations)):
        if i >= edge.distance:
            assert runs.index((edge.producer, i - edge.distance)) < runs.index((edge.consumer, i))


def test_an_empty_body():
    assert loops.modulo_schedule(LoopBody()) == loops.ModuloSchedule(1, [], 1, 0, 0, 1)
