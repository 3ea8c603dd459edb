"""HEIR's rings `Z_q[x] / f(x)`, for any `f` that can be made monic."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from math import gcd, prod
from typing import Any

from xdsl.ir import Attribute

from ren.ir import Op
from ren.ring import RingSpec
from ren.translate.heir import vectors
from ren.translate.heir.dialects.syntax import spell_terms
from ren.translate.heir.dialects.types import Ring, moduli_of, polynomial_of
from ren.translate.heir.refusal import Refusal
from ren.translate.heir.vectors import Moduli, Vector, combined, masked

MAX_DIVISION_STEPS = 1 << 22


@dataclass(frozen=True)
class PolynomialRing:
    """`x^length + tail` is zero, and `tail` lists its (exponent, residue) pairs, lowest first."""

    n: int
    moduli: Moduli
    length: int
    tail: tuple[tuple[int, int], ...]

    @property
    def q(self) -> int:
        return prod(self.moduli)

    @property
    def wrap(self) -> int | None:
        """`x^length`, if that is a constant."""
        return None if any(e for e, _ in self.tail) else -sum(c for _, c in self.tail) % self.q

    @property
    def is_negacyclic(self) -> bool:
        return self.length == self.n and self.wrap == self.q - 1

    def element(self, coefficients: list[int]) -> Vector:
        return vectors.constants(coefficients, self.n, self.moduli)

    def coefficients(self, terms: Iterable[tuple[int, int]]) -> list[int]:
        """Of a polynomial of any degree, once it is reduced."""
        if (wrap := self.wrap) is None:
            return self._divided(dict(terms))[1]
        coefficients = [0] * self.length
        for exponent, coefficient in terms:
            wraps, place = divmod(exponent, self.length)
            coefficients[place] += coefficient * pow(wrap, wraps, self.q)
        return coefficients

    def _divided(self, terms: dict[int, int]) -> tuple[list[int], list[int]]:
        """The quotient and the remainder, by long division."""
        size = max(self.length, max(terms) + 1)
        if (size - self.length) * len(self.tail) > MAX_DIVISION_STEPS:
            steps = f"over {MAX_DIVISION_STEPS} steps"
            raise Refusal(f"dividing x**{size - 1} by its polynomialModulus takes {steps}")
        words = [terms.get(exponent, 0) for exponent in range(size)]
        for top in reversed(range(self.length, size)):
            words[top] %= self.q
            for exponent, coefficient in self.tail:
                words[top - self.length + exponent] -= words[top] * coefficient
        return words[self.length :], words[: self.length]

    @cached_property
    def _reciprocal(self) -> list[int]:
        """`x^(2 * length) // f`, without its leading 1."""
        return self._divided({2 * self.length: 1})[0][:-1]

    def _split_product(self, a: Vector, b: Vector) -> tuple[Vector, Vector]:
        """As `low + high * x^length`. Shifting one factor up moves that cut to `x^n`."""
        spare, used = self.n - self.length, range(self.length)
        shifted: Any = masked(a, used).rotated(spare)
        low, high = shifted.product_halves(masked(b, used))
        return low.rotated(-spare), high

    def product(self, a: Any, b: Vector) -> Vector:
        if self.is_negacyclic:
            result: Vector = a.convolved(b)
            return result
        low, high = self._split_product(a, b)
        if (wrap := self.wrap) is not None:
            return combined(Op.ADD, low, high.scaled(wrap))
        # Barrett's estimate of a quotient is exact for polynomials.
        carried = self._split_product(high, self.element(self._reciprocal))[1]
        tail = self.element(self.coefficients(self.tail))
        return combined(Op.SUB, low, self._split_product(combined(Op.ADD, high, carried), tail)[0])

    def times_power(self, a: Vector, exponent: int | Vector) -> Vector:
        """`a * x^exponent`. An exponent that is not known is in every word of its vector."""
        if not isinstance(exponent, int):
            return self.product(a, self._power(exponent))
        if self.is_negacyclic:
            return a.rotated(exponent)
        if exponent < 0 and gcd(self.wrap or 0, self.q) != 1:
            raise Refusal(f"its exponent is {exponent}, and in this ring it cannot be negative")
        return self.product(a, self.element(self.coefficients([(exponent, 1)])))

    def _power(self, exponent: Vector) -> Vector:
        """Word `j` is 1 if the exponent is `j`, and `wrap` if it is `j + length`."""
        if self.wrap not in (1, self.q - 1):
            raise Refusal("the exponent can depend on an argument only modulo x**N + 1 or x**N - 1")
        vectors.common_degree(exponent, self.element([0]))
        period = (2 * self.length,)
        turned = vectors.converted(exponent, period, True)

        def hits(start: int) -> Vector:
            places = vectors.constants(range(start, start + self.length), self.n, period)
            return vectors.is_zero(combined(Op.SUB, turned, places), self.moduli)

        return combined(Op.ADD, hits(0), hits(self.length).scaled(self.wrap))


def _written(type_: Attribute) -> Ring:
    poly = polynomial_of(type_)
    assert poly is not None
    return poly.ring


@lru_cache(maxsize=256)
def _monic(written: Ring, moduli: Moduli) -> PolynomialRing:
    if not moduli:
        found = f"its coefficient type is {written.coefficient}"
        raise Refusal(f"{found}, and only !mod_arith.int and !rns.rns are supported")
    if not written.modulus:
        raise Refusal("its polynomialModulus is missing, so its degree has no bound")
    found, q = f"its polynomialModulus is {spell_terms(written.modulus)}", prod(moduli)
    terms = [(e, c) for e, c in written.modulus if isinstance(c, int)]
    if not written.degree or len(terms) < len(written.modulus):
        raise Refusal(f"{found}, which needs integer coefficients and a positive degree")
    *tail, (length, leading) = terms
    if gcd(leading, q) != 1:
        raise Refusal(f"{found}, whose leading coefficient has no inverse modulo {q}")
    vectors.native_ring(n := vectors.degree_for(length), moduli)
    monic = tuple((e, c * pow(leading, -1, q) % q) for e, c in tail if c % q)
    return PolynomialRing(n, moduli, length, monic)


def polynomial_ring(type_: Attribute) -> PolynomialRing:
    """Of a polynomial, or of a tensor of them."""
    try:
        return _monic(_written(type_), moduli_of(type_))
    except Refusal as refusal:
        raise Refusal(str(refusal), _written(type_)) from None


def transform_ring(type_: Attribute) -> RingSpec:
    """The same, where HEIR's `eval` form is wanted."""
    ring, written = polynomial_ring(type_), _written(type_)
    if not ring.is_negacyclic:
        found = f"its polynomialModulus is {spell_terms(written.modulus or ())}"
        raise Refusal(f"{found}, and eval form needs x**N + 1, with N a power of two", written)
    try:
        return RingSpec(ring.n, ring.moduli)
    except ValueError as error:
        raise Refusal(f"there is no eval form: {error}", written) from None
