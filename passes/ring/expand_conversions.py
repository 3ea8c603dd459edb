"""expand-conversions: spell out rescales and lifts, so that only some limbs need coefficients.

Needs: nothing.
Leaves: no RESCALE, and no lift to a modulus that its source already has.
"""

from __future__ import annotations

from math import prod

from ren.ir import Node, Op
from ren.ir.rewrite import Observer
from ren.ir.storage import is_lift
from ren.passes.ring.survey import optimizing_step, rebuild, scaled
from ren.ring import Domain, RingSpec


def _part(ring: RingSpec, other: RingSpec, *, shared: bool) -> RingSpec | None:
    moduli = [prime for prime in ring.moduli if (prime in other.moduli) == shared]
    return ring.with_moduli(moduli) if moduli else None


def _joined(ring: RingSpec, *parts: Node | None) -> Node:
    first, *rest = filter(None, parts)
    return first.apply(Op.JOIN, *rest, arg=ring) if rest else first


def _expand_lift(lift: Node, source: Node) -> Node:
    """The limbs that both rings have do not change."""
    target = lift.known_ring
    kept, added = (_part(target, source.known_ring, shared=shared) for shared in (True, False))
    return _joined(
        target,
        source.to_ring(kept) if kept else None,
        source.to_ring(added, residue=lift.arg.residue) if added else None,
    )


def _expand_rescale(target: RingSpec, source: Node) -> Node:
    """`(A*c - bal(A*c, D)) / D`, with `A` and `D` the products of the added and dropped primes.

    The remainder is a lift of the dropped limbs alone, and `A*c` is 0 under an added prime.
    """
    ring = source.known_ring
    kept, added = (_part(target, ring, shared=shared) for shared in (True, False))
    dropped = _part(ring, target, shared=False)
    growth = prod(added.moduli) if added else 1
    if dropped is None:
        zero = Node.const(0).as_ring(added, source.domain or Domain.COEFF) if added else None
        return _joined(target, scaled(source.to_ring(kept or ring), growth), zero)
    remainder = scaled(source.to_ring(dropped), growth)
    inverse = pow(dropped.q, -1, target.q)
    multiple = scaled(source.to_ring(kept), growth) - remainder.to_ring(kept) if kept else None
    return _joined(
        target,
        scaled(multiple, inverse) if multiple else None,
        scaled(remainder.to_ring(added), -inverse) if added else None,
    )


def _expand(node: Node, new: dict[Node, Node]) -> Node | None:
    if node.op is Op.RESCALE:
        return _expand_rescale(node.arg, new[node.src[0]])
    return _expand_lift(node, new[node.src[0]]) if is_lift(node) else None


def expand_conversions(nodes: list[Node], observer: Observer | None) -> Node:
    return rebuild(nodes, _expand, observer)


STEP = optimizing_step("expand-conversions", expand_conversions)
