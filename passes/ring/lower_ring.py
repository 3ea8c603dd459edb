"""lower-ring: say where values are brought back into `[0, p)`.

Needs: stores are explicit (lower-stores has run).
Leaves: stored values are canonical, and no sum overflows its word.

These reductions define the result. A back end may keep values unreduced for longer, wherever
its own range analysis shows that to be exact.
"""

from __future__ import annotations

from ren.ir import Node, Op
from ren.ir.rewrite import Observer, rewrite
from ren.ir.storage import is_elementwise
from ren.passes.ring.step import Step
from ren.ring import RingSpec

_UNBOUNDED = 1 << 64


def _room(ring: RingSpec) -> int:
    """How many residues a word can add up."""
    return 1 << max(1, ring.dtype.bits - max(ring.moduli).bit_length() - 1)


def lower_ring(root: Node, observer: Observer | None = None) -> Node:
    residues: dict[Node, int] = {}  # How many an unreduced value may be the sum of.

    def reduce_above(node: Node, limit: int) -> Node:
        return node.with_src(
            *[s.apply(Op.MOD_REDUCE) if residues.get(s, 1) > limit else s for s in node.src]
        )

    def reduce_sources(node: Node) -> Node | None:
        if node.op is Op.STORE:
            return reduce_above(node, 1)
        if not is_elementwise(node):
            return None
        if node.op is not Op.ADD and node.op is not Op.TO_RING:
            residues[node] = _UNBOUNDED
            return reduce_above(node, 1)
        if (bounded := reduce_above(node, _UNBOUNDED - 1)) is not node:
            return bounded
        residues[node] = sum(residues.get(source, 1) for source in node.src)
        return reduce_above(node, 1) if residues[node] > _room(node.known_ring) else None

    return rewrite(root, reduce_sources, observer)


STEP = Step("lower-ring", "lower_ring", lower_ring, needs="lower-stores")
