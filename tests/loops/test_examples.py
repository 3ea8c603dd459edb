"""Every proved value in examples/loops is reproduced."""

import pytest

from ren import loops
from support.loop_bodies import NAMES, example, expected

pytestmark = pytest.mark.parametrize("name", NAMES)


def test_bounds(name):
    body, expect = example(name), expected(name)
    assert body.critical_path() == expect["critical_path"]
    assert body.compute_asap() == expect["asap"]
    assert body.compute_alap(expect["critical_path"]) == expect["alap"]
    for bound in ("res_mii", "rec_mii", "mii"):
        assert getattr(loops, bound)(body) == expect[bound]


def test_witness_passes_the_checks_and_has_its_measures(name):
    expect = expected(name)
    witness = expect["witness"]
    schedule = loops.ModuloSchedule.of(example(name), expect["ii"], witness["start"])
    assert {key: getattr(schedule, key) for key in witness} == witness


def test_least_ii_is_proved_and_length_is_least(name):
    schedule, expect = loops.modulo_schedule(example(name)), expected(name)
    assert (schedule.ii, schedule.length) == (expect["ii"], expect["min_length"])
    assert schedule.proved_optimal
    assert schedule == loops.modulo_schedule(example(name))


def test_least_max_live(name):
    expect = expected(name)
    if "min_max_live" in expect:
        schedule = loops.modulo_schedule(example(name), objective="max_live")
        assert (schedule.ii, schedule.max_live) == (expect["ii"], expect["min_max_live"])
    else:
        limit = expect["witness"]["max_live"]
        schedule = loops.modulo_schedule(example(name), register_limit=limit, budget=1_000_000)
        assert schedule.ii == expect["ii"] and schedule.max_live <= limit


def test_greedy_orderings(name):
    body, expect = example(name), expected(name)
    assert loops.simple_greedy_schedule(body) == expect["simple_greedy"]
    if expect["greedy"] is None:
        with pytest.raises(ValueError, match="halves cannot be kept apart"):
            loops.greedy_schedule(body)
    else:
        assert loops.greedy_schedule(body) == expect["greedy"]
    for case in expect["evaluate"]:
        cost = loops.evaluate(body, case["order"], case["lds_contention_penalty"])
        assert vars(cost) == {key: case[key] for key in vars(cost)}


def test_json_round_trip(name):
    assert loops.LoopBody.from_json(example(name).to_json()) == example(name)
