"""Scheduling a `low` loop, and keeping the result in its `schedule({...})` clause."""

from __future__ import annotations

from typing import Any

from ren import loops
from ren.dialects.locations import error_at, note_at
from ren.dialects.low.attributes import to_attribute, to_python
from ren.dialects.low.interfaces import LoopLike
from ren.loops.modulo import Objective, default_budget
from ren.loops.schedule import SETTINGS
from ren.passes.loop.dependences import DEFAULT_MACHINE, LoopModel, machine_named
from ren.passes.loop.finding import blaming
from ren.passes.loop.iteration import Iteration, obstacle

SCHEDULE = "schedule"
_DEFAULT_MAX_STAGES = 16
_DEFAULT_BUDGET = 500_000
"""Less than for a loop.body, since a module may have many loops."""


def schedule_low_loop(
    loop: LoopLike,
    machine_name: str | None,
    registers: int | None,
    max_stages: int | None,
    objective: Objective,
    budget: int | None,
) -> tuple[loops.LoopBody, loops.ModuloSchedule] | str:
    """Record a schedule on `loop` and return it, or else say why there is none."""
    loop.properties.pop(SCHEDULE, None)
    if reason := obstacle(loop):
        return reason
    machine = machine_named(machine_name := machine_name or DEFAULT_MACHINE)
    model = LoopModel(Iteration(loop), machine)
    if registers is None:
        registers = machine.registers[model.register_file].size
    limit = max(registers - model.reserved, 0)
    stages = max_stages or _DEFAULT_MAX_STAGES
    try:
        schedule = loops.modulo_schedule(
            model.body,
            register_limit=limit,
            max_stages=min(stages, loop.trip_count or stages),
            objective=objective,
            budget=default_budget(model.body, _DEFAULT_BUDGET) if budget is None else budget,
        )
    except (loops.Infeasible, loops.BudgetExceeded):
        return (
            f"no schedule was found that fits {registers} {model.register_file} registers, "
            f"of which loop-invariant values take {model.reserved}"
        )
    record = schedule.settings(model.body) | {"machine": machine_name, "start": schedule.start}
    loop.properties[SCHEDULE] = to_attribute(record)
    return model.body, schedule


def recorded_schedule(iteration: Iteration) -> tuple[loops.LoopBody, loops.ModuloSchedule]:
    """The loop's schedule, checked against the dependences that its body has now."""
    loop = iteration.loop
    record: dict[str, Any] = to_python(loop.properties[SCHEDULE])
    machine, start = record.pop("machine", DEFAULT_MACHINE), record.pop("start", None)
    if not (
        {"ii"} <= record.keys() <= set(SETTINGS)
        and isinstance(machine, str)
        and isinstance(start, tuple)
        and all(type(number) is int for number in (*record.values(), *start))
    ):
        raise error_at(
            loop,
            "a loop's schedule needs an integer 'ii' and a list of integers 'start'; it may have "
            f"a string 'machine' and the integers {', '.join(map(repr, SETTINGS[1:]))}",
        )
    with blaming(loop):
        body = LoopModel(iteration, machine_named(machine)).body
    try:
        return body, loops.ModuloSchedule.of(body, start=start, **record)
    except loops.LoopError as error:
        first, *others = (each.message for each in error.diagnostics)
        advice = "if the loop has changed since it was scheduled, run modulo-schedule again"
        notes = (note_at(loop, each) for each in (*others, advice))
        raise error_at(loop, f"the schedule does not fit this loop: {first}", *notes) from None
