"""Removing the ops and the carried values that no effect or returned value depends on.

Everything is dead until shown to be live, so a value that only feeds itself round a loop goes.
"""

from __future__ import annotations

from collections import defaultdict

from xdsl.ir import Operation, OpResult, SSAValue

from ren.dialects.low.interfaces import Storage, erase_storages, storages
from ren.dialects.low.ops import CodeOwner, FragmentOp, IfOp, LowOp
from ren.passes.low.editor import erase
from ren.passes.low.effects import matters_if_unused
from ren.passes.low.walk import ops_in


def remove_dead_code(function: CodeOwner) -> None:
    ops = ops_in(function)
    carriers = {op: storages(op) for op in ops if op.regions or op.successor_uses}
    liveness = _Liveness(function, carriers)
    for op in ops:
        if matters_if_unused(op):
            liveness.mark(op)
    for block in function.body.blocks:
        last = block.last_op
        if isinstance(last, LowOp) and last.IS_TERMINATOR:
            liveness.mark(last)
        if isinstance(function, FragmentOp):
            # Whatever follows a fragment may use its values.
            liveness.pending += [result for op in block.ops for result in op.results]
    liveness.propagate()

    for op in [op for op in ops if op not in liveness.ops and op.parent_op() in liveness.ops]:
        erase(op)
    dead = {
        op: [group for group in groups if group.holders[0] not in liveness.values]
        for op, groups in carriers.items()
        if op in liveness.ops
    }
    _drop_storages(dead)
    for op in dead:
        if isinstance(op, IfOp):
            _drop_empty_else(op)


def _drop_storages(dead: dict[Operation, list[Storage]]) -> None:
    """All sources go first: one op's dead storage may feed another's."""
    for op, groups in dead.items():
        if groups:
            erase_storages(op, [group._replace(holders=()) for group in groups])
    erased: set[SSAValue] = set()  # Every branch to a block names its arguments.
    for op, groups in dead.items():
        if holders := {holder for group in groups for holder in group.holders} - erased:
            erase_storages(op, [Storage((), tuple(holders))])
            erased |= holders


def _drop_empty_else(op: IfOp) -> None:
    block = op.else_block
    if block is not None and not op.results and block.first_op is block.last_op:
        op.regions[1].detach_block(block)


class _Liveness:
    def __init__(self, function: CodeOwner, carriers: dict[Operation, list[Storage]]) -> None:
        self.ops: set[Operation] = {function}
        self.values: set[SSAValue] = set()
        self.pending: list[SSAValue] = []
        self._needs: dict[SSAValue, list[SSAValue]] = defaultdict(list)
        self._stored: dict[Operation, set[int]] = defaultdict(set)
        """The operands that are live only if the storage that they are put into is."""
        for groups in carriers.values():
            for sources, holders in groups:
                for holder in holders:
                    self._needs[holder] += [*holders, *(source.value for source in sources)]
                for user, position in sources:
                    self._stored[user].add(position)

    def mark(self, op: Operation | None) -> None:
        if op is None or op in self.ops:
            return
        self.ops.add(op)
        if stored := self._stored.get(op):
            self.pending += [value for i, value in enumerate(op.operands) if i not in stored]
        else:
            self.pending += op.operands
        self.mark(op.parent_op())
        for region in op.regions:
            for block in region.blocks:
                self.mark(block.last_op)

    def propagate(self) -> None:
        while self.pending:
            value = self.pending.pop()
            if value not in self.values:
                self.values.add(value)
                self.pending += self._needs.get(value, ())
                if type(value) is OpResult:
                    self.mark(value.op)
