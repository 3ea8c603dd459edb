"""Whether overlapping a loop's iterations beats what an out-of-order core does by itself."""

from __future__ import annotations

from ren.dialects.low import ops
from ren.dialects.low.semantics import Opcode
from ren.loops import LoopBody
from ren.loops.machine import Core
from ren.loops.prediction import cycles_per_iteration
from ren.passes.loop.iteration import Iteration
from ren.passes.loop.low_schedule import Recorded
from ren.passes.loop.unrolling import moves

LEAST_GAIN = 1.15
"""The model is not finer than this."""


def in_turns(body: LoopBody, core: Core, factor: int = 1) -> float:
    """The cycles for an iteration, if the ops of `factor` iterations take turns."""
    trip = [(op, turn) for op in range(len(body.ops)) for turn in range(factor)]
    return cycles_per_iteration(body, core, trip)


def no_gain(plain: float, overlapped: float) -> str:
    return (
        f"the model predicts no gain: an iteration takes {plain:.3g} cycles as the core overlaps "
        f"them by itself, and {overlapped:.3g} at best; the option 'force' pipelines it anyway"
    )


def makes_a_call(iteration: Iteration) -> bool:
    return any(
        isinstance(op, ops.CallOp)
        or (isinstance(op, ops.InstructionOp) and op.semantic.opcode in (Opcode.LIBM, Opcode.FREM))
        for outer in iteration.ops
        for op in outer.walk()
    )


def why_not_pipeline(iteration: Iteration, recorded: Recorded, core: Core) -> str | None:
    model, body, schedule, spilled, unroll, _ = recorded
    if makes_a_call(iteration):
        return "it makes a call, across which values could not stay in registers"
    plain = in_turns(model.as_it_runs(), core)
    step = [(op, -(schedule.start[op] // schedule.ii)) for op in schedule.step_order(body)]
    trip = [(op, later + turn) for turn in range(unroll) for op, later in step]
    extra = moves(model, schedule, unroll)
    pipelined = cycles_per_iteration(model.as_it_runs(spilled), core, trip, extra)
    if trips := iteration.loop.trip_count:  # The prologue and the epilogue are half full.
        pipelined *= 1 + (schedule.stages - 1) / (2 * trips)
    return None if plain >= LEAST_GAIN * pipelined else no_gain(plain, pipelined)
