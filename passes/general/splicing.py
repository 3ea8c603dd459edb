"""Putting a copy of a function's body in the place of one call."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.dialects import cf
from xdsl.ir import Block, Operation, Region, SSAValue

from ren.dialects.low import ops
from ren.dialects.low.attributes import COMMENT, TRAILING_COMMENT
from ren.dialects.low.ops.instructions import instruction_properties
from ren.passes.low.editor import Editor, end_with, erase


class Splicer:
    """For the calls in one `func.func`."""

    def splice(self, call: Operation, callee: Operation) -> list[Operation]:
        """Gives the new ops, in the order of the text."""
        body = callee.regions[0].clone()
        copies = list(body.walk())
        self.adopt(copies)
        block, entry = call.parent, body.first_block
        assert block is not None and entry is not None
        self.rebind(entry.args, call.operands, call)
        ends = [each.last_op for each in body.blocks]
        returns = [end for end in ends if end and end.name in ("func.return", "low.return")]
        if len(ends) == len(returns) == 1:
            block.insert_ops_before([entry.detach_op(op) for op in entry.ops][:-1], call)
            self.rebind(call.results, returns[0].operands, call)
            returns[0].drop_all_references()
        else:
            self._splice_blocks(call, body, returns)
        erase(call)
        return copies

    def _splice_blocks(self, call: Operation, body: Region, returns: list[Operation]) -> None:
        block, region, entry = call.parent, call.parent_region(), body.blocks[0]
        assert block is not None and region is not None
        rest = block.split_before(call, arg_types=call.result_types)
        for result, argument in zip(call.results, rest.args, strict=True):
            argument.name_hint = result.name_hint
            self.take_over(result, argument)
        for end in returns:
            assert end.parent is not None
            end_with(end.parent, self.jump(rest, end.operands), like=end)
            erase(end)
        block.add_ops([entry.detach_op(op) for op in entry.ops])
        others = [body.detach_block(each) for each in list(body.blocks)[1:]]
        region.insert_block_before(others, rest)

    def adopt(self, copies: list[Operation]) -> None:
        pass

    def rebind(self, olds: Sequence[SSAValue], news: Sequence[SSAValue], before: Operation) -> None:
        for old, new in zip(olds, news, strict=True):
            old.replace_all_uses_with(new)

    def take_over(self, old: SSAValue, fresh: SSAValue) -> None:
        old.replace_all_uses_with(fresh)

    def jump(self, target: Block, operands: Sequence[SSAValue]) -> Operation:
        return cf.BranchOp(target, *operands)


class LowSplicer(Splicer):
    """For the calls in one `low` function. A value that a tie consumes is passed as a copy."""

    def __init__(self, caller: ops.CodeOwner) -> None:
        self._editor = Editor(caller)

    def adopt(self, copies: list[Operation]) -> None:
        for op in copies:
            assert isinstance(op, ops.LowOp)
            self._editor.consumed.update(op.consumed)
            op.attributes.pop(COMMENT, None)
            op.attributes.pop(TRAILING_COMMENT, None)
            if isinstance(op, ops.InstructionOp) and op.immediates.get("stream"):
                # The promise held for one call of the callee, and says nothing of the caller.
                immediates = op.immediates | {"stream": 0}
                op.properties = instruction_properties(op.descriptor, immediates, op.ties, op.flags)

    def rebind(self, olds: Sequence[SSAValue], news: Sequence[SSAValue], before: Operation) -> None:
        self._editor.rebind(olds, news, before)

    def take_over(self, old: SSAValue, fresh: SSAValue) -> None:
        self._editor.take_over(old, fresh)

    def jump(self, target: Block, operands: Sequence[SSAValue]) -> Operation:
        return ops.BranchOp(target, operands)
