"""Scheduling a `low` loop, and keeping the result in its `schedule({...})` clause."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from ren import loops
from ren.dialects.locations import diagnostic_at, error_at, note_at
from ren.dialects.low.attributes import to_attribute, to_python
from ren.dialects.low.interfaces import LoopLike
from ren.dialects.low.ops import effects_of
from ren.dialects.low.semantics import BARRIER, Effect
from ren.errors import report
from ren.loops.machine import Machine
from ren.loops.modulo import Objective, default_budget
from ren.loops.schedule import SETTINGS
from ren.passes.loop.dependences import LoopModel
from ren.passes.loop.finding import blaming
from ren.passes.loop.iteration import Iteration, obstacle
from ren.passes.loop.machines import machine_named, resolved
from ren.passes.loop.unrolling import MAX_UNROLL, unroll_factor

SCHEDULE = "schedule"
_INTEGERS = (*SETTINGS, "spilled", "unroll")
_UNNAMED_MACHINE = "zen2"
"""Of a clause that names none, which must mean the same everywhere."""
_DEFAULT_MAX_STAGES = 16
_DEFAULT_BUDGET = 500_000
"""Less than for a loop.body, since a module may have many loops."""


class Recorded(NamedTuple):
    model: LoopModel
    body: loops.LoopBody
    schedule: loops.ModuloSchedule
    spilled: int
    unroll: int
    machine: Machine | None
    """None if the clause names none."""


def is_scheduled(loop: LoopLike) -> bool:
    return SCHEDULE in loop.properties and "interleave" not in to_python(loop.properties[SCHEDULE])


def schedule_low_loop(
    loop: LoopLike,
    machine_name: str,
    registers: int | None,
    max_stages: int | None,
    objective: Objective,
    budget: int | None,
    max_size: int | None,
) -> tuple[loops.LoopBody, loops.ModuloSchedule] | str:
    """Record a schedule on `loop` and return it, or else say why there is none."""
    loop.properties.pop(SCHEDULE, None)
    if reason := obstacle(loop):
        return reason
    iteration, machine = Iteration(loop), machine_named(machine_name)
    if max_size is not None and (size := _size(iteration)) > max_size:
        return f"its size is {size}, above the max-size of {max_size}"
    model = LoopModel(iteration, machine)
    if registers is None:
        registers = model.registers
    stages = max_stages or _DEFAULT_MAX_STAGES
    search = partial(
        loops.modulo_schedule,
        max_stages=min(stages, loop.trip_count or stages),
        objective=objective,
    )
    spilled = _spills(model, registers, partial(search, budget=0))
    body, reserved = model.with_spills(spilled)
    try:
        schedule = search(
            body,
            register_limit=max(registers - reserved, 0),
            budget=default_budget(body, _DEFAULT_BUDGET) if budget is None else budget,
        )
    except (loops.Infeasible, loops.BudgetExceeded):
        return (
            f"no schedule was found that fits {registers} {model.register_file} registers, "
            f"of which loop-invariant values take {model.reserved}"
        )
    record = schedule.settings(body) | {"machine": resolved(machine_name), "start": schedule.start}
    if spilled:
        record["spilled"] = spilled
    if iteration.stride and (unroll := unroll_factor(model, schedule)) > 1:
        record["unroll"] = unroll
    loop.properties[SCHEDULE] = to_attribute(record)
    return body, schedule


def _size(iteration: Iteration) -> int:
    """About as many dependences as it can have, known before any is worked out."""
    accesses = [effects for op in iteration.ops if (effects := effects_of(op) & BARRIER)]
    return len(iteration.ops) + len(accesses) * sum(each != Effect.READS for each in accesses)


def _spills(model: LoopModel, registers: int, quickly: partial[loops.ModuloSchedule]) -> int:
    """How many invariants to keep in memory, whose loads cost less than waiting for registers."""
    if not model.spillable:
        return 0
    if not (enough := model.spills_to_leave(quickly(model.body).max_live, registers)):
        return 0
    intervals = {}
    for count in sorted({0, (enough + 1) // 2, enough}):
        body, reserved = model.with_spills(count)
        with suppress(loops.Infeasible, loops.BudgetExceeded):
            intervals[count] = quickly(body, register_limit=max(registers - reserved, 0)).ii
    return min(intervals, key=intervals.__getitem__, default=enough if enough > 1 else 0)


def recorded_schedule(iteration: Iteration) -> Recorded:
    """The loop's schedule, checked against the dependences that its body has now."""
    loop = iteration.loop
    record: dict[str, Any] = to_python(loop.properties[SCHEDULE])
    name, start = record.pop("machine", None), record.pop("start", None)
    if not (
        {"ii"} <= record.keys() <= set(_INTEGERS)
        and isinstance(name, str | None)
        and isinstance(start, tuple)
        and all(type(number) is int for number in (*record.values(), *start))
    ):
        raise error_at(
            loop,
            "a loop's schedule needs an integer 'ii' and a list of integers 'start'; it may have "
            f"a string 'machine' and the integers {', '.join(map(repr, _INTEGERS[1:]))}",
        )
    if not 1 <= (unroll := record.pop("unroll", 1)) <= MAX_UNROLL:
        raise error_at(loop, f"a schedule's 'unroll' must be from 1 to {MAX_UNROLL}")
    with blaming(loop):
        machine = machine_named(_UNNAMED_MACHINE if name is None else name)
    model = LoopModel(iteration, machine)
    spilled = max(record.pop("spilled", 0), 0)
    body, schedule = _checked(loop, model.with_spills(spilled)[0], start, record)
    return Recorded(model, body, schedule, spilled, unroll, machine if name else None)


def without_timings(body: loops.LoopBody) -> loops.LoopBody:
    """Any schedule of this computes what the loop does."""
    nodes = [replace(op, latency=min(op.latency, 1), occupancy=0) for op in body.ops]
    # Ops that start together keep their order. A `while` must also get to act on its test.
    edges = [
        replace(e, latency=int(e.kind == loops.DepKind.ANTI and body.delay(e) > 0))
        for e in body.edges
    ]
    return replace(body, ops=nodes, edges=edges)


def _checked(
    loop: LoopLike, body: loops.LoopBody, start: tuple[int, ...], settings: dict[str, int]
) -> tuple[loops.LoopBody, loops.ModuloSchedule]:
    """Only the order of the ops decides what the loop computes, so other faults are warnings."""
    try:
        return body, loops.ModuloSchedule.of(body, start=start, **settings)
    except loops.LoopError as error:
        first, *others = (each.message for each in error.diagnostics)
    untimed = without_timings(body)
    advice = "if the loop has changed since it was scheduled, run modulo-schedule again"
    try:
        schedule = loops.ModuloSchedule.of(untimed, settings["ii"], start)
    except loops.LoopError:
        notes = (note_at(loop, each) for each in (*others, advice))
        raise error_at(loop, f"the schedule does not fit this loop: {first}", *notes) from None
    message = f"the schedule is safe, but does not suit the machine model: {first}"
    report(diagnostic_at(loop, message, "warning"))
    return untimed, schedule
