"""The canonical order of commutative operands, so that `x + y` and `y + x` are one node."""

from __future__ import annotations

from zlib import crc32

from ren.ir import Node, Op
from ren.ir.op import Dense, Operand, Result
from ren.ring import Residue

_BUFFER_RANK = 1 << 32


class OperandOrder:
    """A rule for `rewrite`: the deeper operand goes first, then the one with the earlier input.

    Arguments rank by position. Buffers all rank alike, and of two operands that tie, the order
    seen first stands. When a node was made plays no part.
    """

    def __init__(self) -> None:
        self._keys: dict[Node, tuple[int, int, int]] = {}
        self._ties: dict[tuple[Op, frozenset[Node]], Node] = {}

    def __call__(self, node: Node) -> Node | None:
        keys = [self._keys[source] for source in node.src]
        if node.op in (Op.ADD, Op.MUL) and node.ring and node.src[1].const_val is None:
            if keys[1] < keys[0]:
                return node.with_src(*reversed(node.src))
            if keys[1] == keys[0]:
                seen = self._ties.setdefault((node.op, frozenset(node.src)), node)
                if seen is not node:
                    return seen
        if keys:
            depth, first = min(keys)[0] - 1, min([key[1] for key in keys])
        else:
            depth, first = 0, _rank(node)
        # Hashes of integers, unlike those of strings and objects, are the same in every run.
        self._keys[node] = depth, first, hash((node.op._value_, _fingerprint(node), first, *keys))
        return None


def _rank(leaf: Node) -> int:
    if leaf.op is Op.ARG:
        return int(leaf.arg.position)
    return _BUFFER_RANK if leaf.op is Op.BUFFER else _BUFFER_RANK + 1


def _fingerprint(node: Node) -> tuple[int, ...]:
    ring = node.facts.ring
    detail = ring.moduli if ring else ()
    if isinstance(node.arg, int):
        return (*detail, node.arg, node.arg.bit_length(), node.arg < 0)
    if isinstance(node.arg, Operand | Result):
        return (*detail, node.arg.position)
    if node.op is Op.TO_RING:
        return (*detail, node.arg.residue is Residue.BALANCED)
    if isinstance(node.arg, Dense):
        return (crc32(node.arg.words),)
    return (node.arg.exponent,) if node.op is Op.TABLE else detail
