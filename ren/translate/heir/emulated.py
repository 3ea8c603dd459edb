"""Residues under moduli that have no NTT, as exact integers under larger primes that have one.

Each vector knows the range of its integers, and is reduced only when a result could outgrow the
primes. Reducing is exact too, and takes two conversions of basis.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import product
from math import prod

from ren.ir import Node, Op
from ren.ir.op import EVALUATE
from ren.ring import RingSpec, ntt_primes
from ren.support.modular import balanced
from ren.translate.heir.words import Roots, Words, own_root

_PRIME_BITS = 50
_SPARE_BITS = 4
"""So that a few products can be summed before they are reduced."""


@lru_cache(maxsize=256)
def _basis(n: int, bits: int, skipped: int = 0) -> RingSpec:
    """The first primes, after those skipped, whose product is over `2^bits`."""
    count = bits // _PRIME_BITS + 1
    return RingSpec(n, ntt_primes(n, [_PRIME_BITS] * (skipped + count))[skipped:])


def _holding(n: int, size: int) -> RingSpec:
    """For the integers from `-size` to `size`."""
    return _basis(n, size.bit_length() + 1)


def carrier(n: int, modulus: int) -> RingSpec:
    """It holds a product of polynomials whose coefficients are below `modulus`."""
    return _holding(n, n * modulus**2 << _SPARE_BITS)


@dataclass(frozen=True)
class Integers:
    """`words`, read around zero, are from `low` to `high`. Their ring is a `_basis`, unskipped."""

    words: Words
    low: int
    high: int

    @staticmethod
    def lifted(words: Words, centered: bool) -> Integers:
        low = -(words.ring.q // 2) if centered else 0
        ring = _holding(words.n, words.ring.q)
        return Integers(words.converted(ring, centered), low, low + words.ring.q - 1)

    @property
    def size(self) -> int:
        return max(-self.low, self.high)

    def under(self, ring: RingSpec) -> Words:
        """Their residues, lifted from as few limbs as tell them apart."""
        if ring.is_quotient_of(self.words.ring):
            return self.words.converted(ring, True)
        needed = len(_holding(ring.n, self.size).moduli)
        return self.words.converted(self.words.ring[:needed], True).converted(ring, True)

    def quotient(self, divisor: int, offset: int = 0) -> Integers:
        """`(x + offset) // divisor`.

        For `0 <= y < D / divisor`, `y // divisor` is `y * m // D`, with `m = ceil(D / divisor)`.
        `D` is a product of other primes, so `y * m % D` is a lift, and what is left divides by `D`.
        """
        least, most = ((end + offset) // divisor for end in (self.low, self.high))
        if least == most:
            return Integers(self.words.filled(least), least, most)
        ring, shift = self.words.ring, offset - least * divisor
        other = _basis(ring.n, ((self.high + shift) * divisor).bit_length(), len(ring.moduli))
        magic, inverse = -(-other.q // divisor), pow(other.q, -1, ring.q)
        remainder = self.under(other).plus(shift).scaled(magic).converted(ring, False)
        rest = self.words.scaled(magic * inverse).combined(Op.SUB, remainder.scaled(inverse))
        return Integers(rest.plus(shift * magic * inverse + least), least, most)

    def reduced(self, modulus: int, start: int = 0) -> Integers:
        """The same residues, from `start` up."""
        if start <= self.low and self.high < start + modulus:
            return self
        multiple = self.quotient(modulus, -start).words.scaled(modulus)
        return Integers(self.words.combined(Op.SUB, multiple), start, start + modulus - 1)


@dataclass(frozen=True)
class Emulated:
    """What `Words` are for NTT primes. The `integers` are under the modulus's `carrier`."""

    integers: Integers
    moduli: tuple[int, ...]

    @staticmethod
    def of(values: Sequence[int], n: int, moduli: tuple[int, ...]) -> Emulated:
        """Padded with zeros."""
        residues = [value % prod(moduli) for value in values]
        words = Words.of(residues, carrier(n, prod(moduli)))
        return Emulated(Integers(words, 0, max(residues)), moduli)

    @staticmethod
    def from_integers(integers: Integers, moduli: tuple[int, ...]) -> Emulated:
        ring = carrier(integers.words.n, prod(moduli))
        if integers.size > ring.q // 2:
            integers = integers.reduced(prod(moduli))
        return Emulated(replace(integers, words=integers.under(ring)), moduli)

    @property
    def n(self) -> int:
        return self.integers.words.n

    @property
    def q(self) -> int:
        return prod(self.moduli)

    def known(self) -> list[int] | None:
        words, whole = self.integers.words.known(), self.integers.words.ring.q
        return words and [balanced(word, whole) % self.q for word in words]

    def lifted(self, centered: bool) -> Integers:
        return self.integers.reduced(self.q, -(self.q // 2) if centered else 0)

    def poly(self) -> Node:
        """Its coefficients are the residues, from zero up."""
        return self.lifted(False).words.poly()

    def _with(self, words: Words, *extremes: int) -> Emulated:
        return Emulated(Integers(words, min(extremes), max(extremes)), self.moduli)

    def _fitting(
        self, other: Emulated, size: Callable[[int, int], int]
    ) -> tuple[Integers, Integers]:
        """Operands for which a result of that `size` fits: as they are, if they can be."""
        a, b = self.integers, other.integers
        while size(a.size, b.size) > a.words.ring.q // 2:
            a, b = (a.reduced(self.q), b) if a.size >= b.size else (a, b.reduced(self.q))
        return a, b

    def filled(self, value: int) -> Emulated:
        return self._with(self.integers.words.filled(value % self.q), value % self.q)

    def scaled(self, factor: int) -> Emulated:
        a, factor = self.integers, balanced(factor, self.q)
        if a.size * abs(factor) > a.words.ring.q // 2:
            a = a.reduced(self.q)
        return self._with(a.words.scaled(factor), a.low * factor, a.high * factor)

    def combined(self, op: Op, other: Emulated, roots: Roots = own_root) -> Emulated:
        a, b = self._fitting(other, EVALUATE[Op.MUL if op is Op.MUL else Op.ADD])
        corners = (EVALUATE[op](*ends) for ends in product((a.low, a.high), (b.low, b.high)))
        return self._with(a.words.combined(op, b.words), *corners)

    def first_everywhere(self, roots: Roots = own_root) -> Emulated:
        a = self.integers
        return self._with(a.words.first_everywhere(), a.low, a.high)

    def rotated(self, exponent: int) -> Emulated:
        a = self.integers
        return self._with(a.words.rotated(exponent), -a.size, a.size) if exponent else self

    def _factors(self, other: Emulated) -> tuple[Words, Words, int]:
        """And the size of a coefficient of their product."""
        a, b = self._fitting(other, lambda a, b: self.n * a * b)
        return a.words, b.words, self.n * a.size * b.size

    def convolved(self, other: Emulated) -> Emulated:
        a, b, size = self._factors(other)
        return self._with(a.convolved(b), -size, size)

    def product_halves(self, other: Emulated) -> tuple[Emulated, Emulated]:
        a, b, size = self._factors(other)
        low, high = a.product_halves(b)
        return self._with(low, -size, size), self._with(high, -size, size)
