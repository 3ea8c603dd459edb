"""The `loop` dialect: a loop body and what is derived from it, as text that the verifier checks."""

from xdsl.ir import Dialect

from ren.dialects.loop.body import BodyOp, EdgeOp, NodeOp, ResourceOp
from ren.dialects.loop.program import STEPS, ProgramOp
from ren.dialects.loop.schedules import IssueOp, OrderingOp, ScheduleOp, StartOp

__all__ = ["BodyOp", "EdgeOp", "IssueOp", "Loop", "NodeOp", "OrderingOp", "ProgramOp", "ScheduleOp"]

Loop = Dialect(
    "loop",
    [
        BodyOp,
        ResourceOp,
        NodeOp,
        EdgeOp,
        OrderingOp,
        ScheduleOp,
        StartOp,
        ProgramOp,
        *STEPS.values(),
    ],
)
