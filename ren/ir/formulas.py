"""The formulas of ciphertext arithmetic, on nodes. Those that switch keys are routines."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache, reduce
from operator import add
from typing import NamedTuple

from ren.ir.function import Function
from ren.ir.node import Node
from ren.ir.op import Label, Op, Operand, Scalar
from ren.ir.routine import Routine
from ren.ir.storage import argument, held_in
from ren.ring import Domain, Residue

Parts = Sequence[Node]


class Digits(NamedTuple):
    """How a key splits a poly: into digits of `limbs` limbs, under `special` more primes."""

    special: int
    limbs: int
    residue: Residue


Formula = Callable[..., Parts]
"""Takes a ciphertext's parts, a key's polys as `b0, a0, b1, a1, ...`, its `Digits`, and scalars."""


def _in_ntt(*parts: Node) -> Parts:
    return [held_in(part, Domain.NTT) for part in parts]


def tensor(a0: Node, a1: Node, b0: Node, b1: Node) -> Parts:
    return _in_ntt(a0 * b0, a0 * b1 + a1 * b0, a1 * b1)


def rescale(parts: Parts) -> Parts:
    return _in_ntt(*(part.apply(Op.RESCALE, arg=part.known_ring[:-1]) for part in parts))


def lift_digits(poly: Node, special: tuple[int, ...], digits: Digits) -> Parts:
    """Each digit, under all of the poly's primes and the special ones."""
    ring = poly.known_ring
    extended = ring.with_moduli(ring.moduli + special)
    return [
        poly.to_ring(ring[first : first + digits.limbs]).to_ring(extended, residue=digits.residue)
        for first in range(0, len(ring.moduli), digits.limbs)
    ]


def inner_product(left: Parts, right: Parts) -> Node:
    """In the ring of `left`, for which `right` may have limbs to spare."""
    return reduce(add, (a * b.to_ring(a.known_ring) for a, b in zip(left, right, strict=True)))


def key_switch(parts: Parts, key: Parts, digits: Digits) -> Parts:
    (poly,) = parts
    lifted = lift_digits(poly, key[0].known_ring.moduli[-digits.special :], digits)
    sums = (inner_product(lifted, key[side::2]) for side in (0, 1))
    return _in_ntt(*(total.apply(Op.RESCALE, arg=poly.known_ring) for total in sums))


def relinearize(parts: Parts, key: Parts, digits: Digits) -> Parts:
    k0, k1 = key_switch(parts[2:], key, digits)
    return _in_ntt(parts[0] + k0, parts[1] + k1)


def multiply(parts: Parts, key: Parts, digits: Digits) -> Parts:
    return rescale(relinearize(tensor(*parts), key, digits))


def apply_galois(parts: Parts, key: Parts, digits: Digits, element: Scalar) -> Parts:
    t0, t1 = (part.apply(Op.AUTOMORPHISM, arg=element) for part in parts)
    k0, k1 = key_switch([t1], key, digits)
    return _in_ntt(t0 + k0, k1)


def call(formula: Formula, parts: Parts, key: Parts, digits: Digits, *scalars: Scalar) -> Parts:
    """`formula`, as a call of its routine for these types."""
    # Keys are transformed outside, where that can be done once for all calls.
    given = [part if part.facts.decided else part.to_domain(Domain.NTT) for part in parts]
    given += [poly if poly.facts.decided is Domain.NTT else _in_ntt(poly)[0] for poly in key]
    places: dict[Node, int] = {}
    uses = tuple([places.setdefault(poly, len(places)) for poly in given])
    types = tuple([poly.facts[:2] for poly in places])
    return _routine(formula, types, uses, len(parts), digits, len(scalars))([*places], scalars)


@lru_cache(maxsize=1024)
def _routine(
    formula: Formula,
    types: tuple[Label, ...],
    uses: tuple[int, ...],
    parts: int,
    digits: Digits,
    scalars: int,
) -> Routine:
    """`uses` says which argument each poly is, so that a square is planned as one."""
    args = tuple(argument(position, Label(*each), None) for position, each in enumerate(types))
    polys = [args[place] for place in uses]
    results = formula(polys[:parts], polys[parts:], digits, *map(Operand, range(scalars)))
    return Routine.of(Function(formula.__name__, args, Node.sink(*results)), scalars)
