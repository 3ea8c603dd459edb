"""The canonical order of commutative operands, so that `x + y` and `y + x` are one node."""

from __future__ import annotations

from zlib import crc32

from ren.ir import Node, Op
from ren.ir.op import Dense

_NO_STORAGE = 1 << 62


class OperandOrder:
    """A rule for `rewrite`: the deeper operand goes first, then the one with the earlier input.

    Inputs rank by argument position, or else by first use. When they were made plays no part,
    so a graph and its text are ordered alike.
    """

    def __init__(self, root: Node) -> None:
        self._root = root
        self._ranks: dict[Node, int] = {}
        self._keys: dict[Node, tuple[int, int, int]] = {}

    def __call__(self, node: Node) -> Node | None:
        keys = [self._keys[source] for source in node.src]
        commutes = node.op in (Op.ADD, Op.MUL) and node.ring
        if commutes and keys[1] < keys[0] and node.src[1].const_val is None:
            return node.with_src(*reversed(node.src))
        if keys:
            depth, first = min(keys)[0] - 1, min([key[1] for key in keys])
        else:
            depth, first = 0, self._rank(node)
        # Hashes of integers, unlike those of strings and objects, are the same in every run.
        self._keys[node] = depth, first, hash((node.op._value_, _fingerprint(node), first, *keys))
        return None

    def _rank(self, leaf: Node) -> int:
        if leaf.op is Op.ARG:
            return int(leaf.arg.position)
        if leaf.op is not Op.BUFFER:
            return _NO_STORAGE
        if not self._ranks:
            self._ranks = {node: (1 << 32) + i for i, node in enumerate(self._root.toposort())}
        return self._ranks[leaf]


def _fingerprint(node: Node) -> tuple[int, ...]:
    ring = node.facts.ring
    detail = ring.moduli if ring else ()
    if isinstance(node.arg, int):
        return (*detail, node.arg, node.arg.bit_length(), node.arg < 0)
    if node.op is Op.TO_RING or node.op is Op.AS_RING:
        return (*detail, len(node.arg[1].name))
    if isinstance(node.arg, Dense):
        return (crc32(node.arg.words),)
    return (node.arg.exponent,) if node.op is Op.TABLE else detail
