"""bufferize: choose the values that need a buffer. The rest is fused, and recomputed if shared.

Needs: all transforms are in place (inject-domains has run).
Leaves: outputs, conversions and their inputs are storage or marked BUFFERIZE.
"""

from __future__ import annotations

from ren.ir import Node, Op
from ren.ir.rewrite import Observer, rewrite
from ren.ir.storage import is_conversion, is_elementwise, is_stored, is_view, poly_sources
from ren.passes.ring.step import Step

MAX_FUSED_OPS = 500
"""LLVM's time grows much faster than the length of a loop body."""


def needing_storage(nodes: list[Node]) -> set[Node]:
    """`nodes` are a graph in order, the root last."""
    chosen = {output for output in nodes[-1].src if output.const_val is None}
    for node in nodes:
        if is_conversion(node):
            chosen.update((node, *poly_sources(node)))
        elif node.op is Op.CONTIGUOUS:
            chosen.add(node)
    fused: dict[Node, frozenset[Node]] = {}
    for node in nodes:
        if is_view(node) and node.src[0] in chosen and not is_stored(node.src[0]):
            chosen.add(node)
        if node not in chosen and is_elementwise(node):
            ops = frozenset((node,)).union(*[fused[s] for s in node.src if s in fused])
            if len(ops) >= MAX_FUSED_OPS:
                chosen.add(node)
            else:
                fused[node] = ops
    return {node for node in chosen if node.op is not Op.BUFFERIZE and not is_stored(node)}


def bufferize(root: Node, observer: Observer | None = None) -> Node:
    chosen = needing_storage(root.toposort())

    def mark_sources(node: Node) -> Node | None:
        if node.op is Op.BUFFERIZE or node.op is Op.STORE:
            return None
        return node.with_src(*[s.bufferize() if s in chosen else s for s in node.src])

    return rewrite(root, mark_sources, observer, root_first=True)


STEP = Step("bufferize", "bufferize", bufferize, needs="inject-domains")
