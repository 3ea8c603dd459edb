"""The rules on memory that no single op can check: one writer, and reads ordered after it."""

from __future__ import annotations

from ren.ir.node import Node
from ren.ir.op import WRITES, Op
from ren.ir.storage import is_stored, locate, target_of

_PASSES_STORAGE_ON = (Op.AS_RING, Op.AFTER, Op.BUFFER_VIEW)
_NEEDS_STORAGE = (Op.KERNEL, Op.INDEX, Op.BUFFER_VIEW)


def memory_fault(root: Node) -> tuple[Node, str] | None:
    """The first node that breaks a rule, and how."""
    nodes = root.toposort()
    writers: dict[Node, Node] = {}
    for node in nodes:
        if node.op in WRITES:
            buffer = target_of(node).base
            if buffer.op is not Op.BUFFER or target_of(node).ring is None:
                return node, "only a whole ring.buffer, labelled with its ring, can be written"
            if writers.setdefault(buffer, node) is not node:
                return node, "this buffer is written twice; each has one writer"
    for node in nodes:
        operands = node.src if node.op is Op.KERNEL else node.src[:1]
        if (node.op in _NEEDS_STORAGE or node.op is Op.AFTER) and not all(map(is_stored, operands)):
            return node, "this op needs storage, but is given a computed value"
        for value in _reads(node):
            buffer, _ = locate(value)
            if buffer.op is Op.BUFFER and not _is_after(value, writers.get(buffer)):
                return node, "this reads a buffer without a ring.after on the store that fills it"
    return None


def _reads(node: Node) -> tuple[Node, ...]:
    if node.op is Op.LOAD:
        return node.src[0].src[:1]
    if node.op in _PASSES_STORAGE_ON or node.op is Op.INDEX:
        return ()
    return node.src[1:] if node.op in WRITES else node.src


def _is_after(value: Node, writer: Node | None) -> bool:
    while value.op in _PASSES_STORAGE_ON:
        if writer in value.src[1:]:
            return True
        value = value.src[0]
    return False
