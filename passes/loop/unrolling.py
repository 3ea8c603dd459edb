"""Modulo variable expansion: how many copies of the kernel spare it its register moves.

A value that lives longer than II is alive for several iterations at once. One copy of the kernel
has to move each of them along to the next register; enough copies only take turns with the names.
"""

from __future__ import annotations

from ren.loops import ModuloSchedule
from ren.passes.loop.dependences import LoopModel

MAX_UNROLL = 32
_LARGEST_KERNEL = 400
"""In ops. More would crowd the cache of decoded instructions."""
_OPS_FOR_A_MOVE = 20
"""So few moves are not worth another copy."""


def _instances(model: LoopModel, schedule: ModuloSchedule) -> list[int]:
    """For each value, how many are alive at once in a kernel that is not unrolled."""
    ii, start, counts = schedule.ii, schedule.start, dict[int, int]()
    for edge in model.register_edges:
        if model.body.ops[edge.producer].latency:
            life = start[edge.consumer] + edge.distance * ii - start[edge.producer]
            counts[edge.producer] = max(counts.get(edge.producer, 1), -(-life // ii))
    return list(counts.values())


def moves(model: LoopModel, schedule: ModuloSchedule, unroll: int) -> int:
    """In one trip around the unrolled kernel."""
    return sum(max(count - unroll, 0) for count in _instances(model, schedule))


def unroll_factor(model: LoopModel, schedule: ModuloSchedule) -> int:
    size = len(model.body.ops)
    most = max(1, min(MAX_UNROLL, _LARGEST_KERNEL // size))
    if moves(model, schedule, 1) * _OPS_FOR_A_MOVE <= size:
        return 1
    # An instruction that overwrites its operand keeps one register for a whole chain of values.
    chain = -(-max(schedule.start[:size]) // schedule.ii)
    return min(most, max(chain, *_instances(model, schedule)))
