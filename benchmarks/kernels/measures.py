"""The times of the kernels, and how well each is scheduled."""

from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import NamedTuple

import ren
from benchmarks import kernels
from benchmarks.kernels import builds
from benchmarks.race import check, timed
from ren.errors import listening
from ren.loops import mii
from ren.passes.loop.finding import low_loops
from ren.passes.loop.iteration import obstacle
from ren.passes.loop.modulo_schedule import ModuloScheduleLoops

_SECONDS_A_SAMPLE = 3e-4


class Scheduling(NamedTuple):
    ii: int
    mii: int
    lower_bound: int
    """What the search proved, given the registers and the stages."""
    seconds: float
    treatment: str


def scheduling(name, machine="host"):
    """Of the innermost loop, with the default budget."""
    module = builds.unpipelined(name)
    (loop,) = (each for each in low_loops(module) if not obstacle(each))
    with listening(lambda remark: None):
        start = perf_counter()
        body, schedule = ModuloScheduleLoops(machine).schedule_loop(loop)
        seconds = perf_counter() - start
        ren.run_pipeline(module, "pipeline-loops")
    treatment = "pipelined"
    if module.is_ancestor(loop):
        factor = loop.dictionary("schedule").get("interleave")
        treatment = f"interleaved by {factor}" if factor else "left alone"
    return Scheduling(schedule.ii, mii(body), schedule.lower_bound, seconds, treatment)


def seconds_a_call(name, target, seconds):
    """For each build, from the median of its ratios to Ren's in rounds of a millisecond: a shared
    core changes speed too often for best times. All must first leave the same bytes."""
    with TemporaryDirectory() as folder:
        repeaters = {
            who: builds.repeater(name, code, Path(folder, who))
            for who, code in builds.objects(name, target).items()
        }
    before = [each.tobytes() for each in builds.placed(kernels.arguments(name))]
    results = []
    for repeat in repeaters.values():
        repeat(1, arrays := builds.placed(kernels.arguments(name)))
        results.append([each.tobytes() for each in arrays])
    check(all(before != each == results[0] for each in results), name)
    times = round(_SECONDS_A_SAMPLE * 20 / timed(partial(repeat, 20, arrays))) + 1
    rounds, order, end = [], list(repeaters), perf_counter() + seconds
    while len(rounds) < 3 or perf_counter() < end:
        rounds.append({who: timed(partial(repeaters[who], times, arrays)) / times for who in order})
        order.append(order.pop(0))
    own = median(each["Ren"] for each in rounds)
    return {who: own * median(each[who] / each["Ren"] for each in rounds) for who in repeaters}
