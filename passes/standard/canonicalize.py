"""Canonicalization of the ops of a module that are not `low`: xdsl's patterns, where they hold."""

from __future__ import annotations

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, ShapedType, UnknownLoc
from xdsl.ir import Block, Operation
from xdsl.pattern_rewriter import (
    GreedyRewritePatternApplier,
    PatternRewriter,
    PatternRewriteWalker,
    RewritePattern,
)
from xdsl.traits import Commutative
from xdsl.transforms.canonicalize import CanonicalizationRewritePattern

from ren.passes.standard.dead_code import drop_unreachable, remove_dead_code
from ren.passes.standard.folding import fold, numbers_of


def canonicalize(context: Context, module: ModuleOp) -> None:
    drop_unreachable(module.body)
    walker = PatternRewriteWalker(
        _Canonicalizer(context), post_walk_func=lambda region, _: remove_dead_code(region)
    )
    walker.rewrite_module(module)


class _Canonicalizer(RewritePattern):
    def __init__(self, context: Context) -> None:
        self._patterns = GreedyRewritePatternApplier(
            [CanonicalizationRewritePattern()], ctx=context, folding_enabled=True
        )

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter) -> None:
        def locate(new: Operation) -> None:
            if isinstance(new.location, UnknownLoc):
                new.location = op.location

        rewriter.operation_insertion_handler.append(locate)
        self._rewrite(op, rewriter)
        rewriter.operation_insertion_handler.remove(locate)

    def _rewrite(self, op: Operation, rewriter: PatternRewriter) -> None:
        if op.dialect_name() == "arith" and op.operands and op.name != "arith.select":
            numbers = numbers_of(op.operands)
            known = [number is not None for number in numbers]
            if all(known):
                # xdsl would let an index grow past 64 bits, and make up the bits of a NaN.
                if (constant := fold(op, numbers)) is not None:
                    rewriter.replace(op, constant)
                return
            if known == [True, False] and op.has_trait(Commutative):
                # xdsl would drop the op's flags.
                op.operands = list(reversed(op.operands))
                rewriter.notify_op_modified(op)
                return
        if not _misleads_xdsl(op):
            self._patterns.match_and_rewrite(op, rewriter)


def _misleads_xdsl(op: Operation) -> bool:
    if op.name == "arith.cmpi":  # It would give one bit for two vectors.
        return isinstance(op.results[0].type, ShapedType)
    if op.name == "memref.subview":  # It would merge two into one of another type.
        return True
    if op.dialect_name() == "complex":  # It would not round each product.
        return True
    return any(map(_jumps_forever, op.successors))  # It would follow the jumps.


def _jumps_forever(block: Block) -> bool:
    seen = set()
    while block not in seen:
        seen.add(block)
        if (jump := block.first_op) is None or jump.name != "cf.br":
            return False
        block = jump.successors[0]
    return True
