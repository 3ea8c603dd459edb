"""Loop bodies from JSON, and loops of either dialect as reports and pictures."""

from __future__ import annotations

from collections.abc import Iterator

from xdsl.dialects.builtin import ModuleOp

from ren import loops
from ren.dialects.locations import diagnostic_at, error_at, location_attr
from ren.dialects.loop import BodyOp, EdgeOp, NodeOp, ScheduleOp
from ren.errors import Location, report
from ren.loops.body import LoopBody
from ren.loops.instance import record_locations
from ren.passes.loop.finding import loop_bodies, low_loops
from ren.passes.loop.modulo_schedule import ModuloScheduleLoops, Scheduled
from ren.passes.low.unconverted import warn_of_unconverted_loops

_Loop = tuple[loops.LoopBody, loops.ModuloSchedule | None]


def from_json(text: str, file: str) -> ModuleOp:
    body = BodyOp.from_graph(LoopBody.from_json(text, file))
    body.location = location_attr(Location(file, 1, 1))
    for key, ops in (("ops", body.all_of(NodeOp)), ("edges", body.all_of(EdgeOp))):
        for op, place in zip(ops, record_locations(text, file, key), strict=False):
            op.location = location_attr(place)
    return ModuleOp([body])


def to_report(module: ModuleOp) -> str:
    return "\n".join(loops.report(*each) for each in _scheduled(module))


def to_table(module: ModuleOp) -> str:
    return "\n".join(loops.reservation_table(*each) for each in _scheduled(module))


def to_svg(module: ModuleOp) -> str:
    return loops.gantt_chart(*_scheduled(module))


def to_dot(module: ModuleOp) -> str:
    return "".join(loops.dependence_graph(*each) for each in _loops(module, schedule=False))


def to_json(module: ModuleOp) -> str:
    (body, _), *others = _loops(module, schedule=False)
    if others:
        raise error_at(module, f"loop-json holds one loop, but the input has {len(others) + 1}")
    return body.to_json()


def _scheduled(module: ModuleOp) -> list[Scheduled]:
    return [(body, schedule) for body, schedule in _loops(module, schedule=True) if schedule]


def _loops(module: ModuleOp, schedule: bool) -> list[_Loop]:
    """With `schedule`, a loop that has none gets what modulo-schedule gives by default."""
    warn_of_unconverted_loops(module, "the scheduler")
    found = [*_bodies(module, schedule), *_low_loops(module, schedule)]
    if not found:
        raise error_at(module, "the input has no loop.body, and no low loop that can be scheduled")
    return found


def _bodies(module: ModuleOp, schedule: bool) -> Iterator[_Loop]:
    for body in loop_bodies(module):
        if recorded := body.find(ScheduleOp):
            yield (graph := body.graph()), recorded.schedule(graph)
        else:
            yield ModuloScheduleLoops().schedule_body(body) if schedule else (body.graph(), None)


def _low_loops(module: ModuleOp, schedule: bool) -> Iterator[_Loop]:
    for loop in low_loops(module):
        from ren.passes.loop.dependences import LoopModel
        from ren.passes.loop.iteration import Iteration, obstacle
        from ren.passes.loop.low_schedule import is_scheduled, recorded_schedule
        from ren.passes.loop.machines import HOST, machine_named

        if reason := obstacle(loop):
            report(diagnostic_at(loop, f"this loop is left out: {reason}", "remark"))
        elif is_scheduled(loop):
            recorded = recorded_schedule(Iteration(loop))
            yield recorded.body, recorded.schedule
        elif not schedule:
            yield LoopModel(Iteration(loop), machine_named(HOST)).body, None
        elif scheduled := ModuloScheduleLoops().schedule_loop(loop):
            yield scheduled
