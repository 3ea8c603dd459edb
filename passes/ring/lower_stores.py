"""lower-stores: give each marked value a buffer, and a store that fills it.

Needs: the graph is marked (bufferize has run).
Leaves: no BUFFERIZE or CONTIGUOUS; each new buffer has one writer.
"""

from ren.ir import Node, Op, Rules
from ren.ir.storage import is_addressable
from ren.passes.ring.step import Step

RULES = Rules("bufferize_to_store")


@RULES.on(Op.CONTIGUOUS)
def drop_request(node: Node) -> Node:
    """The marker above it now stands for the request."""
    return node.src[0]


@RULES.on(Op.BUFFERIZE)
def store_in_new_buffer(node: Node) -> Node:
    """A view of storage needs no buffer: buffer-views will make it a window."""
    (value,) = node.src
    if is_addressable(value):
        return value
    target = new_storage_for(value)
    return target.after(target.store(value))


def new_storage_for(value: Node) -> Node:
    ring = value.known_ring
    assert value.domain is not None
    buffer = Node.new_buffer(value.device, ring.storage_size, ring.dtype)
    return buffer.as_ring(ring, value.domain)


STEP = Step("lower-stores", RULES.name, RULES.rewrite, needs="bufferize")
