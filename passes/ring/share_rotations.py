"""share-rotations: lift a poly once for all of its automorphisms.

Needs: nothing; free-domains first lets it see through transforms.
Leaves: where several automorphisms of one poly are lifted as BALANCED, automorphisms of one lift.

An automorphism permutes coefficients and negates some. A balanced lift commutes with both. A
nonnegative one does not, since it takes `-c` to `Q - c`.
"""

from __future__ import annotations

from collections import defaultdict

from ren.ir import Node, Op
from ren.ir.op import Scalar
from ren.ir.rewrite import Observer
from ren.ir.storage import is_lift, is_pick
from ren.passes.ring.survey import optimizing_step, rebuild
from ren.ring import Residue


def lifted_automorphism(node: Node) -> Node | None:
    if not is_lift(node) or node.arg.residue is not Residue.BALANCED:
        return None
    (inner,) = node.src
    while is_pick(inner):
        (inner,) = inner.src
    return inner if inner.op is Op.AUTOMORPHISM else None


def share_rotations(nodes: list[Node], observer: Observer | None) -> Node:
    lifted = {node: inner for node in nodes if (inner := lifted_automorphism(node))}
    exponents: defaultdict[Node, set[Scalar]] = defaultdict(set)
    for automorphism in lifted.values():
        exponents[automorphism.src[0]].add(automorphism.arg)

    def lift_first(node: Node, new: dict[Node, Node]) -> Node | None:
        automorphism = lifted.get(node)
        if automorphism is None or len(exponents[automorphism.src[0]]) < 2:
            return None
        limbs = new[automorphism.src[0]].to_ring(node.src[0].known_ring)
        return automorphism.with_src(node.with_src(limbs))

    return rebuild(nodes, lift_first, observer)


STEP = optimizing_step("share-rotations", share_rotations)
