"""Vectors of `n` residues under any moduli, and what can be done to either kind.

A vector may be longer than what it stands for. The words past that length can be anything, so they
are cleared before a product or a sum reads them, and in a result.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import prod
from typing import Any

from ren.ir import Node, Op
from ren.ring import MAX_DEGREE, RingSpec
from ren.translate.heir.emulated import Emulated, Integers, carrier
from ren.translate.heir.refusal import Refusal
from ren.translate.heir.words import Roots, Words, own_root

MAX_EMULATED_BITS = 1024
Vector = Words | Emulated
Moduli = tuple[int, ...]


@dataclass(frozen=True)
class Lifted:
    """Words as plain integers, around zero or from zero up. Several limbs are lifted one by one."""

    words: Vector
    centered: bool

    @property
    def n(self) -> int:
        return self.words.n


@dataclass(frozen=True)
class Picked:
    """One word of a vector. It costs nothing while tensor ops only move it."""

    vector: Vector | Lifted
    place: int

    @property
    def n(self) -> int:
        return self.vector.n


def degree_for(length: int) -> int:
    """Of the poly that holds so many words."""
    if length > MAX_DEGREE:
        raise Refusal(f"a poly holds at most {MAX_DEGREE} coefficients, not {length}")
    return max(2, 1 << (length - 1).bit_length())


@lru_cache(maxsize=256)
def native_ring(n: int, moduli: Moduli) -> RingSpec | None:
    """None, if they have to be emulated."""
    try:
        return RingSpec(n, moduli)
    except ValueError as error:
        if (bits := prod(moduli).bit_length()) > MAX_EMULATED_BITS:
            limit = f"without an NTT the limit is {MAX_EMULATED_BITS} bits, not {bits}"
            raise Refusal(f"{error}; {limit}") from None
        return None


def ring_for(n: int, moduli: Moduli) -> RingSpec:
    """Of the polys that a caller passes and gets."""
    return native_ring(n, moduli) or carrier(n, prod(moduli))


def constants(values: Sequence[int], n: int, moduli: Moduli) -> Vector:
    """Padded with zeros."""
    ring = native_ring(n, moduli)
    return Words.of(values, ring) if ring else Emulated.of(values, n, moduli)


def passed(poly: Node, moduli: Moduli) -> Vector:
    """An argument. Emulated, it may hold integers that are negative, or not yet reduced."""
    ring = poly.known_ring
    if native_ring(ring.n, moduli):
        return Words(poly)
    return Emulated(
        Integers(Words(poly), -(ring.q // 2), ring.q // 2).reduced(prod(moduli)), moduli
    )


def combined(op: Op, a: Vector, b: Any, roots: Roots = own_root) -> Vector:
    """Word by word, under equal moduli."""
    common_degree(a, b)
    return a.combined(op, b, roots)


def common_degree(*vectors: Vector | Lifted | Picked) -> int:
    n, *others = sorted({vector.n for vector in vectors})
    if others:
        raise Refusal(f"it mixes the words of polys of degrees {n} and {others[0]}")
    return n


def require_length(n: int, length: int) -> None:
    if n < length:
        raise Refusal(f"it puts words of a poly of degree {n} into a row of {length}")


def integers_of(vector: Vector, centered: bool) -> Integers:
    if isinstance(vector, Words):
        return Integers.lifted(vector, centered)
    return vector.lifted(centered)


def from_integers(integers: Integers, moduli: Moduli) -> Vector:
    ring = native_ring(integers.words.n, moduli)
    return integers.under(ring) if ring else Emulated.from_integers(integers, moduli)


def converted(vector: Vector, moduli: Moduli, centered: bool) -> Vector:
    """Each word as an integer, around zero or from zero up, under other moduli."""
    if isinstance(vector, Words) and (ring := native_ring(vector.n, moduli)):
        return vector.converted(ring, centered)
    if isinstance(vector, Emulated) and vector.q % prod(moduli) == 0:
        return from_integers(vector.integers, moduli)
    return from_integers(integers_of(vector, centered), moduli)


def residues(element: Vector | Lifted, moduli: Moduli) -> Vector:
    if isinstance(element, Lifted):
        return converted(element.words, moduli, element.centered)
    return element


def masked(vector: Vector, places: Sequence[int]) -> Vector:
    """With the other words cleared."""
    if len(places) == vector.n:
        return vector
    mask = [0] * vector.n
    for place in places:
        mask[place] = 1
    return combined(Op.MUL, vector, constants(mask, vector.n, vector.moduli))


def everywhere(vector: Vector | Lifted, place: int) -> Vector | Lifted:
    """One word, in every place."""
    if isinstance(vector, Lifted):
        return Lifted(vector.words.rotated(-place).first_everywhere(), vector.centered)
    return vector.rotated(-place).first_everywhere()


Pieces = dict[tuple[Vector | Lifted, int], list[int]]


def pieces_of(row: Sequence[int | Vector | Lifted | Picked]) -> Pieces:
    """The places in `row` that each vector fills, when it is shifted up by so much."""
    pieces: Pieces = defaultdict(list)
    for place, element in enumerate(row):
        if isinstance(element, Picked):
            pieces[element.vector, place - element.place].append(place)
        elif not isinstance(element, int):
            pieces[element, 0].append(place)
    return pieces


def gathered(row: Sequence[Any], pieces: Pieces, moduli: Moduli) -> Vector | Lifted:
    """A vector of the elements of `row`: known integers, single words and scalars."""
    (first, shift), places = next(iter(pieces.items()))
    require_length(n := common_degree(*(vector for vector, _ in pieces)), len(row))
    if not shift and len(places) == len(row):
        return first
    total = constants([each if isinstance(each, int) else 0 for each in row], n, moduli)
    for (vector, shift), places in pieces.items():
        total = combined(Op.ADD, total, masked(residues(vector, moduli).rotated(shift), places))
    return total


def sums_above(vector: Any) -> Vector:
    """In each place, the sum of the words after it."""
    high: Vector = vector.product_halves(vector.filled(1))[1]
    return high


def total(vector: Vector) -> Vector:
    """The sum of the words, in every place."""
    return combined(Op.ADD, vector, sums_above(vector)).first_everywhere()


def is_less(a: Vector, b: Vector, centered: bool, moduli: Moduli) -> Vector:
    """1 or 0, under `moduli`. It is what the difference of their lifts borrows."""
    common_degree(a, b)
    x, y = integers_of(a, centered), integers_of(b, centered)
    difference = Integers(x.words.combined(Op.SUB, y.words), x.low - y.high, x.high - y.low)
    return from_integers(difference.quotient(prod(a.moduli)), moduli).scaled(-1)


def is_zero(vector: Vector, moduli: Moduli) -> Vector:
    """1 or 0, under `moduli`."""
    borrow = integers_of(vector, False).quotient(prod(vector.moduli), -1)
    return from_integers(borrow, moduli).scaled(-1)
