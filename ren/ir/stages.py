"""What each step rules out, so that a pass run too early can name the one that is missing."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from ren.ir import Node, Op
from ren.ir.facts import needed_domain
from ren.ir.op import ARITHMETIC, READERS
from ren.ir.storage import (
    is_addressable,
    is_conversion,
    is_known_automorphism,
    is_stored,
    is_view,
    poly_sources,
)


class Unready(NamedTuple):
    node: Node
    found: str
    missing: str


def _lacks_domain(node: Node) -> bool:
    if (need := needed_domain(node)) is not None:
        return any(source.domain is not need for source in node.src)
    return node.ring is not None and node.domain is None


def _in_memory(node: Node) -> bool:
    return node.op is Op.BUFFERIZE or is_addressable(node)


def _lacks_buffer(node: Node) -> bool:
    if node.op is Op.SINK:
        return not all(_in_memory(output) or output.const_val is not None for output in node.src)
    if is_conversion(node):
        return not all(map(_in_memory, poly_sources(node)))
    holds_storage = node.op is Op.BUFFERIZE or node.op is Op.STORE
    return not holds_storage and any(is_conversion(s) or s.op is Op.CONTIGUOUS for s in node.src)


def _stores_whole(node: Node) -> bool:
    return node.op is Op.STORE and node.src[0].op is not Op.INDEX


def _stores_unreduced(node: Node) -> bool:
    if not _stores_whole(node):
        return False
    value = node.src[1]
    while is_view(value):
        value = value.src[0]
    return value.op in ARITHMETIC


def _reads_constant(node: Node) -> bool:
    return node.op in READERS and any(s.ring and s.const_val is not None for s in node.src)


def _lacks_index(node: Node) -> bool:
    value = node.src[1] if _stores_whole(node) else None
    return value is not None and (is_known_automorphism(value) or not is_conversion(value))


_STAGES: dict[str, tuple[str, Callable[[Node], bool]]] = {
    "lower-ops": ("this rotation is not lowered", lambda node: node.op is Op.ROTATE),
    "inject-domains": ("an operand here is not in the domain it needs", _lacks_domain),
    "bufferize": ("a value here needs a buffer and has none", _lacks_buffer),
    "lower-stores": ("this marker has not become a store", lambda node: node.op is Op.BUFFERIZE),
    "lower-ring": ("the value stored here is not reduced", _stores_unreduced),
    "lower-constants": ("a constant here is not spelt out", _reads_constant),
    "buffer-views": (
        "this view of storage is not a window",
        lambda node: is_view(node) and is_stored(node.src[0]),
    ),
    "indexify": ("this store is not indexed", _lacks_index),
    "kernelize": ("this store is not in a kernel", lambda node: node.op is Op.STORE),
}


def first_unready(root: Node, needs: str) -> Unready | None:
    """The earliest step, up to `needs`, whose work is not done."""
    nodes = root.toposort()
    for step, (found, is_unready) in _STAGES.items():
        if node := next(filter(is_unready, nodes), None):
            return Unready(node, found, step)
        if step == needs:
            break
    return None
