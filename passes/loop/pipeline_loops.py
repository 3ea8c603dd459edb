"""pipeline-loops: rewrite each scheduled low loop into prologue, kernel and epilogue.

Needs: the schedule({...}) clauses of modulo-schedule.
Leaves: no such clause on a loop that gains by it; a remark says why any other was left alone. A
loop that LLVM can vectorize is only told, by schedule({interleave = n}), how many vectors overlap.
Only the ops of iterations that the original loop runs are run, whatever the trip count: a `for`
that is too short takes its original form, and a `while` drains what it has started.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ren.dialects.locations import diagnostic_at
from ren.dialects.low import ops
from ren.dialects.low.attributes import to_attribute
from ren.dialects.low.interfaces import LoopLike
from ren.errors import report
from ren.loops.schedule import MAX_STAGES
from ren.passes.loop.finding import low_loops
from ren.passes.loop.gain import worthwhile
from ren.passes.loop.iteration import Iteration, obstacle
from ren.passes.loop.low_schedule import SCHEDULE, Recorded, is_scheduled, recorded_schedule
from ren.passes.loop.rewriting import rewrite
from ren.passes.loop.vectorizable import (
    Interleaving,
    interleaving,
    lanes_of,
    live_in_one_iteration,
)
from ren.passes.low.editor import Editor
from ren.passes.low.unconverted import warn_of_unconverted_loops


@dataclass(frozen=True)
class PipelineLoops(ModulePass):
    name = "pipeline-loops"

    force: bool = False
    """Also where the machine model predicts no gain."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        warn_of_unconverted_loops(op, self.name)
        pipeliner = _Pipeliner(self.force)
        # All are judged first, since a rewrite changes what the loops around it contain.
        for loop, reason in [(loop, obstacle(loop)) for loop in low_loops(op)]:
            if reason := reason or pipeliner.overlap(loop):
                _leave_alone(loop, reason)
        pipeliner.interleave()


def _leave_alone(loop: LoopLike, reason: str) -> None:
    report(diagnostic_at(loop, f"this loop is not pipelined: {reason}", "remark"))


class _Pipeliner:
    def __init__(self, force: bool) -> None:
        self._force, self._editor_of = force, cache(Editor)
        self._interleavings: dict[LoopLike, Interleaving] = {}
        self._has_crowded_loop = False
        """One that relies on LLVM's scheduler to stay within the registers."""

    def overlap(self, loop: LoopLike) -> str | None:
        """Rewrite `loop` or choose its interleaving, or else say why not."""
        if not is_scheduled(loop):
            self._has_crowded_loop = True
            return "it has no schedule; modulo-schedule records one, or says why it cannot"
        iteration = Iteration(loop)
        recorded = recorded_schedule(iteration)
        model, machine = recorded.model, recorded.machine
        plan: Recorded | str = recorded
        if machine and machine.core and not self._force:
            if lanes := lanes_of(iteration, machine):
                choice = interleaving(iteration, machine, machine.core, lanes)
                if isinstance(choice, str):
                    return choice
                self._interleavings[loop] = choice
                return None
            plan = worthwhile(iteration, recorded, machine.core)
        if 2 * (live_in_one_iteration(model) + model.reserved) > model.registers:
            self._has_crowded_loop = True
        if isinstance(plan, str):
            return plan
        if (stages := plan.schedule.stages) > MAX_STAGES:
            return f"its schedule has {stages} stages, and the limit is {MAX_STAGES}"
        if stages > (loop.trip_count or MAX_STAGES):
            return f"it runs {loop.trip_count} times, too few to fill {stages} stages"
        rewrite(iteration, plan, self._editor_of(ops.enclosing_function(loop)))
        return None

    def interleave(self) -> None:
        """Where registers run out, LLVM's scheduler undoes the overlap unless it is told to keep
        the order. It can be told so only for a whole module."""
        for loop, (factor, spills) in self._interleavings.items():
            if spills and self._has_crowded_loop:
                _leave_alone(loop, "it is short of registers, as another loop of this module is")
            else:
                order = {"keep_order": 1} if spills else {}
                loop.properties[SCHEDULE] = to_attribute({"interleave": factor} | order)
