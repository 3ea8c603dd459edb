"""modulo-schedule: find the least interval at which iterations can start, and when each op does.

Needs: nothing.
Leaves: a loop.schedule in each loop.body, and a schedule({...}) clause on each low loop that can
be pipelined; a remark says why any other cannot. No op moves.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from ren import errors, loops
from ren.dialects.locations import diagnostic_at
from ren.loops.errors import require_counts
from ren.loops.schedule import MAX_STAGES
from ren.passes.loop.finding import blaming, loop_bodies, low_loops
from ren.passes.low.unconverted import warn_of_unconverted_loops

if TYPE_CHECKING:
    from ren.dialects.loop import BodyOp
    from ren.dialects.low.interfaces import LoopLike

Scheduled = tuple[loops.LoopBody, loops.ModuloSchedule]


@dataclass(frozen=True)
class ModuloScheduleLoops(ModulePass):
    name = "modulo-schedule"

    machine: str = "host"
    """For low loops: host, a shipped model's name, or the path of a TOML file."""
    register_limit: int | None = None
    """For a low loop this includes invariant values, and defaults to the machine's count."""
    max_stages: int | None = None
    """A low loop, whose code grows with its stages, has a default."""
    objective: Literal["length", "max-live"] = "length"
    budget: int | None = None
    """0 leaves only the heuristic."""
    report: bool = False
    max_size: int | None = None
    """Of a low loop: its ops, plus its writes times its accesses. A larger one is passed over."""

    def __post_init__(self) -> None:
        require_counts(register_limit=self.register_limit, budget=self.budget)
        require_counts(max_size=self.max_size)
        if self.max_stages is not None and not 1 <= self.max_stages <= MAX_STAGES:
            raise ValueError(f"max-stages must be from 1 to {MAX_STAGES}, but is {self.max_stages}")

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        warn_of_unconverted_loops(op, self.name)
        if self.machine != "host":
            from ren.passes.loop.machines import machine_named

            machine_named(self.machine)  # A faulty model is an error even if no loop needs it.
        for body in loop_bodies(op):
            self.schedule_body(body)
        for loop in low_loops(op):
            self.schedule_loop(loop)

    def schedule_body(self, body: BodyOp) -> Scheduled:
        from ren.dialects.loop import ScheduleOp

        graph = body.graph()
        with blaming(body):
            schedule = loops.modulo_schedule(
                graph,
                register_limit=self.register_limit,
                max_stages=self.max_stages,
                objective=self._objective,
                budget=self.budget,
            )
        body.attach(ScheduleOp.from_schedule(graph, schedule))
        self._explain(body, graph, schedule)
        return graph, schedule

    def schedule_loop(self, loop: LoopLike) -> Scheduled | None:
        from ren.passes.loop.low_schedule import schedule_low_loop

        limits = self.register_limit, self.max_stages
        effort = self.budget, self.max_size
        result = schedule_low_loop(loop, self.machine, *limits, self._objective, *effort)
        if isinstance(result, str):
            errors.report(diagnostic_at(loop, f"this loop is not scheduled: {result}", "remark"))
            return None
        self._explain(loop, *result)
        return result

    @property
    def _objective(self) -> Literal["length", "max_live"]:
        return "length" if self.objective == "length" else "max_live"

    def _explain(
        self, op: Operation, graph: loops.LoopBody, schedule: loops.ModuloSchedule
    ) -> None:
        if self.report:
            errors.report(diagnostic_at(op, loops.report(graph, schedule).rstrip(), "remark"))
        elif self.budget != 0 and not schedule.proved_optimal:
            message = (
                f"the search ran out of budget: II {schedule.ii} is not proved optimal, "
                f"and the lower bound is {schedule.lower_bound}"
            )
            errors.report(diagnostic_at(op, message, "remark"))
