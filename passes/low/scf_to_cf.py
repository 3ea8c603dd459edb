"""scf-to-cf: turn `low.scf.if`, `for` and `while` into blocks and branches.

Needs: valid IR.
Leaves: no structured op, except with a warning: on a target that forbids branches, or for a loop
that for-to-while cannot convert.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.ir import Block, Operation, SSAValue

from ren.dialects.low.interfaces import LoopLike
from ren.dialects.low.names import set_name
from ren.dialects.low.ops import BranchOp, CodeOwner, CondBranchOp, IfOp
from ren.passes.low.editor import Editor, block_like, end_with, erase
from ren.passes.low.for_to_while import ForToWhile
from ren.passes.low.function_pass import LoopPass, leave_alone


@dataclass(frozen=True)
class ScfToCf(LoopPass):
    name = "scf-to-cf"

    def run_on(self, function: CodeOwner) -> None:
        within = function.descriptor_set
        if reason := within.forbidden_ops.get(BranchOp.name):
            if first := next((op for op in function.body.walk() if op.regions), None):
                leave_alone(first, f"cannot become branches on {within.name}", reason)
            return
        ForToWhile().run_on(function)
        editor = Editor(function)
        for block in list(function.body.blocks):
            _Flattener(editor, block).emit([block.detach_op(op) for op in block.ops])


class _Flattener:
    """Lays ops out again, one after the other, in `current` and in new blocks that follow it."""

    def __init__(self, editor: Editor, current: Block) -> None:
        self.editor = editor
        self.current = current

    def emit(self, ops: Sequence[Operation]) -> None:
        for op in ops:
            if isinstance(op, IfOp):
                self.emit_if(op)
            elif isinstance(op, LoopLike) and op.condition is not None:
                self.emit_loop(op)
            else:
                self.current.add_op(op)

    def emit_if(self, op: IfOp) -> None:
        join = block_like(op.results)
        arms = [(Block(), region.block) for region in op.regions if region.blocks]
        otherwise = arms[1][0] if op.else_block else join
        self.jump(CondBranchOp(op.condition, arms[0][0], otherwise), op)
        for label, (block, source) in zip(("then", "else"), arms, strict=False):
            self.start(block, label)
            end = self.emit_contents(source)
            self.jump(BranchOp(join, tuple(end.operands)), end)
        self.start(join, "join")
        self.rename(op.results, join.args)
        op.drop_all_references()

    def emit_loop(self, loop: LoopLike) -> None:
        header, body, done = block_like(loop.header_args), Block(), Block()
        self.jump(BranchOp(header, loop.inits), loop)
        self.start(header, "loop")
        self.rename(loop.header_args, header.args)
        end = self.emit_contents(loop.loop_blocks[0])
        condition, *forwarded = end.operands
        self.jump(CondBranchOp(condition, body, done), end)

        # A conditional branch passes no values, but the header dominates both of its targets.
        self.start(body, "body")
        self.receive(loop.body_args, forwarded, loop)
        end = self.emit_contents(loop.body)
        self.jump(BranchOp(header, tuple(end.operands)), end)
        self.start(done, "done")
        self.receive(loop.results, forwarded, loop)
        loop.drop_all_references()

    def emit_contents(self, block: Block) -> Operation:
        """All but the terminator, which is given back."""
        *ops, terminator = block.ops
        self.emit([block.detach_op(op) for op in ops])
        return terminator

    def start(self, block: Block, label: str) -> None:
        assert self.current.parent is not None
        set_name(block, label)
        self.current.parent.insert_block_after(block, self.current)
        self.current = block

    def jump(self, branch: Operation, replaced: Operation) -> None:
        end_with(self.current, branch, replaced).attributes.update(replaced.attributes)

    def rename(self, olds: Sequence[SSAValue], fresh: Sequence[SSAValue]) -> None:
        for old, new in zip(olds, fresh, strict=True):
            self.editor.take_over(old, new)

    def receive(self, olds: Sequence[SSAValue], values: Sequence[SSAValue], at: Operation) -> None:
        anchor = end_with(self.current, BranchOp(self.current), at)  # Copies go before some op.
        self.editor.rebind(olds, values, anchor)
        erase(anchor)
