"""xdsl's canonicalization, for the ops of a module that are not `low`."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, UnknownLoc
from xdsl.ir import Operation
from xdsl.pattern_rewriter import (
    GreedyRewritePatternApplier,
    PatternRewriter,
    PatternRewriteWalker,
    RewritePattern,
)
from xdsl.transforms.canonicalize import CanonicalizationRewritePattern
from xdsl.transforms.dead_code_elimination import region_dce


def canonicalize(context: Context, module: ModuleOp) -> None:
    patterns = GreedyRewritePatternApplier(
        [CanonicalizationRewritePattern()], ctx=context, folding_enabled=True
    )
    walker = PatternRewriteWalker(_KeepingLocations(patterns), post_walk_func=region_dce)
    walker.rewrite_module(module)


@dataclass
class _KeepingLocations(RewritePattern):
    """Gives the ops that a pattern makes the location of the op that it matched."""

    pattern: RewritePattern

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter) -> None:
        def locate(new: Operation) -> None:
            if isinstance(new.location, UnknownLoc):
                new.location = op.location

        rewriter.operation_insertion_handler.append(locate)
        self.pattern.match_and_rewrite(op, rewriter)
        rewriter.operation_insertion_handler.remove(locate)
