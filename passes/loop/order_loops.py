"""order-loops: choose the order in which one iteration issues its ops.

Needs: nothing.
Leaves: a loop.ordering in each loop.body, and no loop.program derived from an older one.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ren import loops
from ren.dialects.locations import diagnostic_at
from ren.dialects.loop import BodyOp, IssueOp, OrderingOp, ProgramOp
from ren.errors import report
from ren.loops.budget import DEFAULT_BUDGET
from ren.loops.errors import require_counts
from ren.loops.ordering import NO_VGPR_LIMIT
from ren.passes.loop.finding import blaming, loop_bodies


@dataclass(frozen=True)
class OrderLoops(ModulePass):
    name = "order-loops"

    scheduler: Literal["halves", "optimal", "greedy", "simple-greedy"] = "halves"
    max_globals_per_block: int = 0
    lds_contention_penalty: int = 0
    max_vgpr: int = NO_VGPR_LIMIT
    budget: int = DEFAULT_BUDGET

    def __post_init__(self) -> None:
        require_counts(**self._constraints(), budget=self.budget)
        honoured = {"halves": self._constraints(), "optimal": ["max_vgpr"]}.get(self.scheduler, [])
        for option, value in self._constraints().items():
            if value is not None and option not in honoured:
                raise ValueError(f"scheduler={self.scheduler} takes no {option.replace('_', '-')}")

    def _constraints(self) -> dict[str, int | None]:
        return {
            "max_globals_per_block": self.max_globals_per_block or None,
            "lds_contention_penalty": self.lds_contention_penalty or None,
            "max_vgpr": None if self.max_vgpr == NO_VGPR_LIMIT else self.max_vgpr,
        }

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for body in loop_bodies(op):
            self.order(body)

    def order(self, body: BodyOp) -> OrderingOp:
        graph = body.graph()
        with blaming(body):
            try:
                order = self._search(graph)
            except loops.BudgetExceeded as stop:
                if stop.best is None:
                    raise
                order = stop.best
                report(diagnostic_at(body, stop.diagnostics[0].message, "warning"))
        steps = [IssueOp.of(node=graph.ops[index].name) for index in order]
        halves = 1 if self.scheduler == "halves" else None
        body.drop(ProgramOp)
        body.attach(ordering := OrderingOp.of(steps, halves=halves, **self._constraints()))
        return ordering

    def _search(self, graph: loops.LoopBody) -> list[int]:
        if self.scheduler == "simple-greedy":
            return loops.simple_greedy_schedule(graph)
        if self.scheduler == "greedy":
            return loops.greedy_schedule(graph)
        if self.scheduler == "optimal":
            return loops.optimal_schedule(graph, self.max_vgpr, budget=self.budget)
        limits = self.max_globals_per_block, self.lds_contention_penalty, self.max_vgpr
        return loops.optimal_schedule_with_halves(graph, *limits, budget=self.budget)
