"""Whether overlapping a loop's iterations beats what an out-of-order core does by itself."""

from __future__ import annotations

from ren.dialects.low import ops
from ren.dialects.low.semantics import Opcode
from ren.loops import LoopBody, ModuloSchedule, mii
from ren.loops.machine import Core
from ren.loops.prediction import cycles_per_iteration
from ren.loops.schedule import max_live
from ren.passes.loop.iteration import Iteration
from ren.passes.loop.low_schedule import Recorded, without_timings
from ren.passes.loop.unrolling import moves, unroll_factor

_LEAST_GAIN = 1.25
"""Loops that the model promised less were measured as no faster, or slower."""
_WORTH_A_STAGE = 1.03
_DEPTHS = (2, 3, 4, 5, 6, 8, 12)
_SPARE_REGISTERS = 2
"""LLVM's allocator does not reach MaxLive, and a spill costs more than a stage gains."""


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


def worthwhile(iteration: Iteration, recorded: Recorded, core: Core) -> Recorded | str:
    """The schedule with as few stages as the core needs, or why it needs none.

    The same starts stay valid at a longer II, with fewer values alive and a smaller kernel.
    """
    if makes_a_call(iteration):
        return "it makes a call, across which values could not stay in registers"
    model, last = recorded.model, max(recorded.schedule.start)
    plain = best = in_turns(model.as_it_runs(), core)
    chosen, needed = None, plain / _LEAST_GAIN
    least = mii(model.body) - 1  # It is rounded up, and the core's pace is not.
    start, untimed = _with_late_masks(iteration, recorded), without_timings(recorded.body)
    intervals = {max(last // stages + 1, recorded.schedule.ii) for stages in _DEPTHS}
    for ii in sorted(intervals | {recorded.schedule.ii}, reverse=True):
        if needed < least:
            break
        live = max_live(model.body, ii, start[: len(model.body.ops)]) + _SPARE_REGISTERS
        if ii <= last and live + min(model.reserved, _SPARE_REGISTERS) <= model.registers:
            schedule = ModuloSchedule.of(untimed, ii, start)
            spilled = model.spills_to_leave(live, model.registers)
            # Short of registers, LLVM pulls a long kernel apart, which costs more than the moves.
            unroll = 1 if spilled else min(recorded.unroll, unroll_factor(model, schedule))
            candidate = Recorded(model, untimed, schedule, spilled, unroll, recorded.machine)
            cycles = _cycles(candidate, core, iteration.loop.trip_count)
            best = min(best, cycles)
            if cycles <= needed:
                chosen, needed = candidate, cycles / _WORTH_A_STAGE
    return chosen or no_gain(plain, best)


def _with_late_masks(iteration: Iteration, recorded: Recorded) -> list[int]:
    """Each comparison of vectors just before its reader: LLVM repacks a mask that is carried."""
    start = list(recorded.schedule.start)
    for index, op in enumerate(iteration.ops):
        semantic = op.semantic if isinstance(op, ops.InstructionOp) else None
        if semantic and semantic.opcode is Opcode.CMP and semantic.lanes > 1:
            edges = (edge for edge in recorded.body.edges if edge.producer == index)
            reads = [start[edge.consumer] for edge in edges]
            start[index] = max(start[index], min(reads, default=0))
    return [time - min(start) for time in start]


def _cycles(recorded: Recorded, core: Core, trips: int | None) -> float:
    model, body, schedule, spilled, unroll, _ = recorded
    runs, size = model.as_it_runs(spilled), len(model.body.ops)
    order = (op for op in schedule.step_order(body) if op < size)
    step = [(op, -(schedule.start[op] // schedule.ii)) for op in order]
    step += [(size, 0)] if spilled else []
    trip = [(op, later + turn) for turn in range(unroll) for op, later in step]
    extra = moves(model, schedule, unroll)
    cycles = cycles_per_iteration(runs, core, trip, extra)
    # The prologue and the epilogue are half full.
    return cycles * (1 + (schedule.stages - 1) / (2 * trips)) if trips else cycles
