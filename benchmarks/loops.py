"""How often modulo scheduling is optimal, and how long it takes: `python -m benchmarks.loops`."""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from random import Random
from statistics import median
from typing import TypeVar

import click

from ren.loops import (
    DepEdge,
    LoopBody,
    OpNode,
    mii,
    modulo_schedule,
    optimal_schedule_with_halves,
    rec_mii,
    res_mii,
)

EXAMPLES = Path(__file__).parent.parent / "examples" / "loops"

# Resource, latency and occupancy, each as often as it should be drawn.
SCALAR_OPS = [
    *[("MEM", 4, 1)] * 5,
    *[("ALU", 1, 1), ("ALU", 3, 1)] * 4,
    *[("MUL", 4, 2)] * 5,
    ("DIV", 9, 7),
]

T = TypeVar("T")


def tight_loop(seed: int, size: int | None = None, scale: int = 1) -> LoopBody:
    """A loop of 12 to 60 ops whose recurrences demand about as much as its resources do.

    With a `scale`, each kind of op takes up to that many times longer, by its own factor.
    """
    random = Random(seed)
    size = size or random.randint(12, 60)
    resources: dict[str, int | None] = {
        "MEM": random.choice((1, 1, 2)),
        "ALU": random.choice((1, 1, 2)),
        "MUL": 1,
        "DIV": 1,
    }
    factor = {kind: random.randint((scale + 1) // 2, scale) for kind in dict.fromkeys(SCALAR_OPS)}
    body = LoopBody(resources=resources, name=f"tight{seed}")
    for index in range(size):
        resource, latency, occupancy = kind = random.choice(SCALAR_OPS)
        timing = latency * factor[kind], occupancy * factor[kind]
        body.ops.append(OpNode(f"op{index}", "GENERIC", resource, *timing, vgpr_def=1))
        recent = range(max(0, index - 10), index)
        for producer in random.sample(recent, min(len(recent), random.choice((1, 1, 2, 2)))):
            body.edges.append(DepEdge(producer, index))
    ceiling = res_mii(body) * 11 // 10
    for _ in range(min(size // 2, 40)):
        consumer = random.randrange(size - 1)
        producer = random.randrange(consumer + 1, size)
        body.edges.append(DepEdge(producer, consumer, distance=random.choice((1, 1, 1, 2))))
        if rec_mii(body) > ceiling:
            body.edges.pop()
    return body


def timed(function: Callable[[], T]) -> tuple[T, float]:
    begin = time.perf_counter()
    return function(), time.perf_counter() - begin


def examples() -> None:
    for path in sorted(EXAMPLES.glob("*.json")):
        body = LoopBody.from_json(path.read_text())
        schedule, seconds = timed(partial(modulo_schedule, body))
        proof = "proved" if schedule.proved_optimal else "not proved"
        print(f"{body.name:16} MII {mii(body):3}  II {schedule.ii:3}  {proof}  {seconds:6.3f} s")
    body = LoopBody.from_json((EXAMPLES / "pingpong24.json").read_text())
    for limit in (0, 1):
        _, seconds = timed(partial(optimal_schedule_with_halves, body, limit))
        print(f"ping-pong ordering, max_globals_per_block={limit}: {seconds:.3f} s")


def large_loops() -> None:
    bodies = [tight_loop(seed, size=500) for seed in range(5)]
    seconds = [timed(partial(modulo_schedule, body, budget=0))[1] for body in bodies]
    print(f"heuristic on 500 ops, slowest of {len(bodies)}: {max(seconds):.2f} s")


def tight_loops(count: int, scale: int) -> None:
    optimal = proved = above_mii = 0
    seconds = []
    for seed in range(count):
        body = tight_loop(seed, scale=scale)
        exact, elapsed = timed(partial(modulo_schedule, body))
        seconds.append(elapsed)
        proved += exact.proved_optimal
        above_mii += exact.lower_bound > mii(body)
        optimal += modulo_schedule(body, budget=0).ii == exact.lower_bound
    print(f"{count} tight loops, latencies scaled by up to {scale}:")
    print(f"  heuristic is optimal  {optimal / count:6.1%}")
    print(f"  proved optimal        {proved / count:6.1%}")
    print(f"  optimum is above MII  {above_mii / count:6.1%}")
    print(f"  seconds               median {median(seconds):.2f}, slowest {max(seconds):.2f}")


@click.command(help=__doc__)
@click.option("--loops", default=200, type=click.IntRange(1), help="How many tight loops.")
@click.option("--scale", default=1, type=click.IntRange(1), help="Lengthen their latencies.")
def main(loops: int, scale: int) -> None:
    examples()
    large_loops()
    tight_loops(loops, scale)


if __name__ == "__main__":
    main()
