"""canonicalize: fold what is known, and drop what is not needed.

Needs: valid IR. Ops of other dialects than `low` get xdsl's canonicalization.
Leaves: no constant operation or condition, no loop that runs at most once, no dead code, and no
carried value that is unused, repeated or always the same, in either tuple of a loop.
"""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, Region, SSAValue

from ren.dialects.dominance import reverse_postorder
from ren.dialects.low.arithmetic import to_bits
from ren.dialects.low.descriptors import layout_of
from ren.dialects.low.interfaces import LoopLike
from ren.dialects.low.ops import BranchOp, CodeOwner, CondBranchOp, IfOp
from ren.passes.low.carried import bypass_carried
from ren.passes.low.dead_code import remove_dead_code
from ren.passes.low.editor import Editor, erase
from ren.passes.low.effects import own_effects
from ren.passes.low.folding import fold
from ren.passes.low.function_pass import FunctionPass


@dataclass(frozen=True)
class Canonicalize(FunctionPass):
    name = "canonicalize"

    def run_on(self, function: CodeOwner) -> None:
        while _Round(function).run():
            pass

    def run_on_others(self, context: Context, module: ModuleOp) -> None:
        from ren.passes.standard.canonicalize import canonicalize

        canonicalize(context, module)


class _Round:
    """One walk in the order of the text, in which operands are folded before their users."""

    def __init__(self, function: CodeOwner) -> None:
        self.function = function
        self.editor = Editor(function)
        self.again = False

    def run(self) -> bool:
        """Whether it changed something that ops already visited could profit from."""
        body = self.function.body
        self.visit(body)
        if body.first_block is not body.last_block:
            self.drop_unreachable(body)
            self.merge_blocks(body)
        remove_dead_code(self.function)
        # A tie that is gone stands in no fold's way.
        consumed = self.editor.consumed
        return self.again or bool(consumed and Editor(self.function).consumed != consumed)

    def visit(self, region: Region) -> None:
        for block in region.blocks:
            op = block.first_op
            while op is not None:
                previous, following = op.prev_op, op.next_op
                if isinstance(op, CondBranchOp):
                    self.fold_branch(op)
                elif not op.regions:
                    fold(op, self.editor)
                elif self.flatten(op) or self.visit_inside(op):
                    following = block.first_op if previous is None else previous.next_op
                op = following

    def visit_inside(self, op: Operation) -> bool:
        for region in op.regions:
            self.visit(region)
        if self.flatten(op):
            return True
        self.again |= bypass_carried(op, self.editor)
        return False

    def truth(self, condition: SSAValue) -> bool | None:
        value = self.editor.constant(condition)
        return None if value is None else to_bits(value, layout_of(condition.type)) != 0

    def flatten(self, op: Operation) -> bool:
        """Replace `op` with its contents, if each of its regions is known to run once or never."""
        editor = self.editor
        if isinstance(op, IfOp):
            taken = self.truth(op.condition)
            if taken is None:
                return False
            block = op.then_block if taken else op.else_block
            editor.replace(op, [] if block is None else editor.inline(block, [], op))
            return True
        assert isinstance(op, LoopLike)
        if op.condition is not None:
            if self.truth(op.condition) is not False:
                return False
            _, *forwarded = editor.inline(op.loop_blocks[0], op.inits, op)
            editor.replace(op, forwarded)
            return True
        assert op.bounds is not None
        _, lower, upper, _, _ = op.bounds
        trips = 0 if lower is upper and not own_effects(op) else op.trip_count
        if trips not in (0, 1):
            return False
        editor.replace(op, editor.inline(op.body, [lower, *op.inits], op) if trips else op.inits)
        return True

    def fold_branch(self, op: CondBranchOp) -> None:
        if_true, if_false = op.successors
        taken = True if if_true is if_false else self.truth(op.operands[0])
        if taken is not None:
            jump = BranchOp(if_true if taken else if_false)
            self.editor.supersede(op, jump, self.editor.insert(jump, op))

    def drop_unreachable(self, body: Region) -> None:
        reachable = set(reverse_postorder(body))
        for block in [block for block in body.blocks if block not in reachable]:
            body.detach_block(block).drop_all_references()

    def merge_blocks(self, body: Region) -> None:
        """Only neighbours, so that each value is still defined above its uses."""
        block: Block | None = body.first_block
        while block is not None:
            jump, following = block.last_op, block.next_block
            if not (
                isinstance(jump, BranchOp)
                and jump.successors[0] is following
                and following.has_one_use()
            ):
                block = following
                continue
            self.editor.rebind(following.args, jump.operands, jump)
            self.again |= bool(following.args)
            erase(jump)
            block.add_ops([following.detach_op(op) for op in following.ops])
            body.detach_block(following)
