"""kernelize: part each store into a body that names no buffer, and the buffers it is given.

Needs: stores are indexed (indexify has run).
Leaves: no STORE outside a KERNEL. The same work on other buffers has the same body.
"""

from __future__ import annotations

from ren.ir import Node, Op, Rules
from ren.ir.op import KernelInfo
from ren.ir.storage import is_stored, target_of
from ren.ir.walk import postorder
from ren.passes.ring.step import Step
from ren.support.dtype import dtypes

RULES = Rules("kernelize")


def code_under(node: Node) -> tuple[Node, ...]:
    return () if is_stored(node) else node.src


@RULES.on(Op.STORE)
def outline(store: Node) -> Node:
    """The operands keep their ordering edges, so dependencies stay outside the body."""
    target = target_of(store)
    assert target.domain is not None
    buffers: list[Node] = []
    body: dict[Node, Node] = {}
    for node in postorder([target, store], code_under):
        if is_stored(node):
            slot = Node(Op.SLOT, node.dtype, (), len(buffers))
            domain = node.domain if store.src[0] is target else None
            body[node] = slot.as_ring(node.known_ring, domain) if domain else slot
            buffers.append(node)
        else:
            body[node] = node.with_src(*[body[source] for source in node.src])
    info = KernelInfo(target.device, target.known_ring, target.domain)
    return Node(Op.KERNEL, dtypes.void, buffers, Node(Op.SINK, dtypes.void, [body[store]], info))


STEP = Step("kernelize", RULES.name, RULES.rewrite, needs="indexify")
