"""Branches between blocks, and the markers that a scheduler respects."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from xdsl.ir import Block, SSAValue
from xdsl.traits import IsTerminator

from ren.dialects.low.interfaces import Operand, Storage, StorageRelation
from ren.dialects.low.names import name_of
from ren.dialects.low.ops.base import LowOp, low_traits
from ren.dialects.low.ops.functions import CodeOwner
from ren.dialects.low.semantics import BARRIER


def describe_block(block: Block) -> str:
    name = name_of(block)
    return f"^{name}" if name else "an unnamed block"


class Branch(LowOp):
    IS_TERMINATOR = True

    def check_edge(self, successor: Block, passed: Sequence[SSAValue]) -> None:
        region, label = self.parent_region(), describe_block(successor)
        if region is not None and successor is region.first_block:
            raise self.invalid("branches to the entry block, whose arguments come from the caller")
        types, there = [each.type for each in passed], successor.first_op or self
        self.check_types("branch operand", types, f"{label} takes", successor.arg_types, there)


def _edge_storages(op: BranchOp) -> Iterator[Storage]:
    return (Storage((Operand(op, arg.index),), (arg,)) for arg in op.successors[0].args)


class BranchOp(Branch):
    """Jumps to a block, and passes it its arguments."""

    name = "low.br"
    traits = low_traits(IsTerminator(), StorageRelation(_edge_storages))
    OPERANDS = None
    SUCCESSORS = 1

    def __init__(self, successor: Block, operands: Sequence[SSAValue] = ()) -> None:
        super().__init__(operands, successors=[successor])

    def check(self) -> None:
        self.check_edge(self.successors[0], self.operands)


class CondBranchOp(Branch):
    """Takes its first successor if any bit of the condition is set. It passes no values."""

    name = "low.cond_br"
    traits = low_traits(IsTerminator())
    OPERANDS = 1
    SUCCESSORS = 2

    def __init__(self, condition: SSAValue, if_true: Block, if_false: Block) -> None:
        super().__init__([condition], successors=[if_true, if_false])

    def check(self) -> None:
        for successor in self.successors:
            self.check_edge(successor, ())


class ScheduleMarker(LowOp):
    """Emits nothing, but nothing is moved across it."""

    EFFECTS = BARRIER


class FenceOp(ScheduleMarker):
    """Emits nothing, but no pass or scheduler moves an op across it."""

    name = "low.schedule.fence"


class ScopeMarker(ScheduleMarker):
    def check(self) -> None:
        if not isinstance(self.parent_op(), CodeOwner):
            raise self.invalid("must be directly in a function's block, not in a nested region")


class ScheduleBeginOp(ScopeMarker):
    """Opens a scheduling scope, which every path must close."""

    name = "low.schedule.begin"


class SchedulePhaseOp(ScopeMarker):
    """Starts the next phase of the open scope, or of a `schedule(phased)` function."""

    name = "low.schedule.phase"


class ScheduleEndOp(ScopeMarker):
    """Closes the innermost scheduling scope."""

    name = "low.schedule.end"
