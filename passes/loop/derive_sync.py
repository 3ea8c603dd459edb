"""derive-sync: write out the waits, barriers and phases of a double-buffered loop.

Needs: bodies of global loads, fragment loads and computes. One with no loop.ordering first gets
the default of order-loops.
Leaves: a loop.program in each loop.body, which meets V1 to V8.
"""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ren.dialects.loop import OrderingOp, ProgramOp
from ren.loops import build_program_from_ldg_ordered
from ren.loops.errors import require_counts
from ren.passes.loop.finding import blaming, loop_bodies
from ren.passes.loop.order_loops import OrderLoops


@dataclass(frozen=True)
class DeriveSync(ModulePass):
    name = "derive-sync"

    num_k_mmas: int | None = None
    """1 says that the warp groups run staggered, which brings in rule V4."""

    def __post_init__(self) -> None:
        require_counts(num_k_mmas=self.num_k_mmas)

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for body in loop_bodies(op):
            graph = body.graph()
            ordering = body.find(OrderingOp) or OrderLoops().order(body)
            limit = ordering.values.get("max_globals_per_block", 0)
            with blaming(ordering):
                program = build_program_from_ldg_ordered(
                    graph,
                    ordering.order(graph),
                    max_globals_per_block=limit,
                    num_k_mmas=self.num_k_mmas,
                )
            options = {"max_globals_per_block": limit or None, "num_k_mmas": self.num_k_mmas}
            body.attach(ProgramOp.from_program(graph, program, **options))
