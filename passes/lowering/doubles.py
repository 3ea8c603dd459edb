"""Residues as signed whole numbers in doubles, for primes from 2^31 to 2^50.

No value is ever -0.0, which `to_words` would take for negative: sums and differences of
other numbers never give it, and a product's error term is +0.0 when the product is zero.
"""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from functools import reduce
from typing import NamedTuple

from xdsl.ir import SSAValue

from ren.passes.lowering.columns import WordTerm, columns
from ren.passes.lowering.field import Factor, Field, Lazy
from ren.runtime.widths import Reach

EXACT = 1 << 53
"""Doubles hold every whole number up to here."""
MAX_QUOTIENT = 1 << 52
"""Of a product by `q`. Up to here its rounding error and remainder fit a double together."""
_UNIT = 2.0**52  # Where the last bit is worth 1, so that the low bits are an integer's.
_UNIT_BITS = 0x433 << 52
_GRAIN = 1 << 16
_FEWEST_SUMMED, _MOST_SUMMED = 3, 8
"""Products under one remainder. Fewer gain nothing, and the errors of more outgrow a double."""
_SLACK = Fraction(_MOST_SUMMED << 19)
"""What those errors can add to a quotient: each is within 2^50, and a prime is over 2^31."""
_MOST_WORDS = 16
"""Whole words in one pair of columns."""


class Bound(NamedTuple):
    """`|x| <= primes * q + plus`."""

    primes: Fraction
    plus: int = 0


class _Term(NamedTuple):
    """Two factors, whose product over `q` is at most `quotient`."""

    a: SSAValue
    b: SSAValue
    quotient: Fraction


_RAW = Bound(Fraction(4))
"""On a temporary that one launch leaves as doubles for another. A transform's results usually
meet it, and it can be multiplied by a residue as it is."""


def _remainder_bound(quotient: Fraction) -> Bound:
    """What is left of a number less `q` times its rounded quotient, if that is at most `quotient`
    and was computed with three roundings. Rounded up, to keep the fractions short."""
    excess = quotient * ((1 + Fraction(1, EXACT)) ** 3 - 1)
    return Bound(Fraction(1, 2) + Fraction(int(excess * _GRAIN) + 1, _GRAIN))


class Doubles(Field):
    def _size(self, value: Lazy) -> Fraction:
        bound: Bound = value.bound
        return bound.primes * (1 << self.width.bits) + bound.plus

    def _is_within(self, lanes: SSAValue, bound: Bound) -> SSAValue:
        limit = self.lanes("fma", float(bound.primes), self.prime_word("prime"), float(bound.plus))
        above = self.lanes("cmp.oge", lanes, self.lanes("fneg", limit))
        return self.lanes.of("i1")("and", above, self.lanes("cmp.ole", lanes, limit))

    def residue(self, lanes: SSAValue) -> Lazy:
        return self.claim(lanes, Bound(Fraction(1, 2)))

    def _biased(self, words: SSAValue) -> SSAValue:
        """The words plus `_UNIT`, as doubles."""
        return self.lanes.cast(self.words("or", words, _UNIT_BITS), self.words)

    def _from_integers(self, words: SSAValue, bound: Bound) -> Lazy:
        return self.claim(self.lanes("fsub", self._biased(words), _UNIT), bound)

    def from_words(self, words: SSAValue) -> Lazy:
        return self._from_integers(words, Bound(Fraction(1)))

    def lift(self, words: SSAValue, reach: Reach) -> Lazy:
        if reach is not Reach.WIDE:
            return self._from_integers(words, Bound(Fraction(0), 1 << 50))
        low = self.words("and", words, (1 << 32) - 1)
        return self._two_digits(self.words.shr(words, 32), low, 32, Fraction(1 << 62 - 31))

    def _two_digits(self, high: SSAValue, low: SSAValue, bits: int, quotient: Fraction) -> Lazy:
        """`high * 2^bits + low`, which over `q` is at most `quotient`. The upper part is too large
        for a residue, but a double holds it exactly, so its remainder is exact too."""
        upper = self.lanes("fma", self._biased(high), 2.0**bits, -_UNIT * 2.0**bits)
        remainder = self._remainder(upper, self._over_prime(upper))
        lower = self._from_integers(low, Bound(Fraction(0), 1 << bits))
        return self.add(self.claim(remainder, _remainder_bound(quotient)), lower)

    def sum_of_words(self, terms: Sequence[WordTerm], others: Sequence[Lazy]) -> Lazy:
        words, bits, sums = self.words, self.width.column_bits, [*others]
        for start in range(0, len(terms), _MOST_WORDS):
            low, high = columns(words, terms[start : start + _MOST_WORDS])
            high = words("add", high, words.shr(low, bits))
            low, middle = (words("and", column, (1 << bits) - 1) for column in (low, high))
            low = words("add", low, words.shl(middle, bits))
            quotient = Fraction(_MOST_WORDS << 33)
            sums.append(self._two_digits(words.shr(high, bits), low, 2 * bits, quotient))
        return reduce(self.add, sums)

    def to_words(self, value: Lazy) -> SSAValue:
        if value.bound.plus or value.bound.primes >= 1:
            value = self.reduce(value)
        lanes, words = self.lanes, self.words
        negative = words("cmp.slt", words.cast(value.lanes, lanes), 0)
        bias = lanes("select", negative, lanes("fadd", self.prime_word("prime"), _UNIT), _UNIT)
        return words("xor", words.cast(lanes("fadd", value.lanes, bias), lanes), _UNIT_BITS)

    def from_raw(self, words: SSAValue) -> Lazy:
        return self.claim(self.lanes.cast(words, self.words), _RAW)

    def to_raw(self, value: Lazy) -> SSAValue:
        if value.bound.plus or value.bound.primes > _RAW.primes:
            value = self.reduce(value)
        return self.words.cast(value.lanes, self.lanes)

    def _remainder(self, value: SSAValue, ratio: SSAValue) -> SSAValue:
        """`value - q * round(ratio)`. The fused product makes the difference exact."""
        return self.lanes("fnma", self.lanes("round", ratio), self.prime_word("prime"), value)

    def _over_prime(self, value: SSAValue) -> SSAValue:
        return self.lanes("fmul", value, self.prime_word("reciprocal"))

    def reduce(self, value: Lazy) -> Lazy:
        lanes = self._remainder(value.lanes, self._over_prime(value.lanes))
        return self.claim(lanes, _remainder_bound(Fraction(EXACT >> 31)))

    def make_room(self, a: Lazy, b: Lazy) -> tuple[Lazy, Lazy]:
        while self._size(a) + self._size(b) > EXACT:
            a, b = (self.reduce(a), b) if self._size(a) >= self._size(b) else (a, self.reduce(b))
        return a, b

    def _sum(self, opcode: str, a: Lazy, b: Lazy) -> Lazy:
        a, b = self.make_room(a, b)
        bound = Bound(a.bound.primes + b.bound.primes, a.bound.plus + b.bound.plus)
        return self.claim(self.lanes(opcode, a.lanes, b.lanes), bound)

    def add(self, a: Lazy, b: Lazy) -> Lazy:
        return self._sum("fadd", a, b)

    def sub(self, a: Lazy, b: Lazy) -> Lazy:
        return self._sum("fsub", a, b)

    def _term(self, a: Lazy, b: Lazy, max_quotient: int) -> _Term:
        if b.bound.plus:
            b = self.reduce(b)
        while (quotient := self._size(a) * b.bound.primes) > max_quotient:
            reduce_a = self._size(a) >= self._size(b)
            a, b = (self.reduce(a), b) if reduce_a else (a, self.reduce(b))
        return _Term(a.lanes, b.lanes, quotient)

    def _product(self, term: _Term) -> Lazy:
        """The rounded product is reduced, and its rounding error, found exactly, is added back."""
        a, b, quotient = term
        rounded = self.lanes("fmul", a, b)
        error = self.lanes("fms", a, b, rounded)
        # Not from `rounded`: a twiddle's part is shared, and the chain of latencies is shorter.
        ratio = self.lanes("fmul", a, self._over_prime(b))
        lanes = self.lanes("fadd", self._remainder(rounded, ratio), error)
        return self.claim(lanes, _remainder_bound(quotient))

    def scale(self, a: Lazy, factor: Factor) -> Lazy:
        return self._product(self._term(a, self.residue(factor[0]), MAX_QUOTIENT))

    def combine(self, terms: Sequence[tuple[Lazy, Factor]]) -> Lazy:
        return self.dot([(value, self.residue(factor[0])) for value, factor in terms])

    def dot(self, pairs: Sequence[tuple[Lazy, Lazy]]) -> Lazy:
        if len(pairs) < _FEWEST_SUMMED:
            return reduce(self.add, (self._product(self._term(*p, MAX_QUOTIENT)) for p in pairs))
        runs: list[list[_Term]] = [[]]
        for term in (self._term(a, b, MAX_QUOTIENT // 4) for a, b in pairs):
            quotient = term.quotient + sum(earlier.quotient for earlier in runs[-1])
            if len(runs[-1]) == _MOST_SUMMED or quotient + _SLACK > MAX_QUOTIENT:
                runs.append([])
            runs[-1].append(term)
        return reduce(self.add, map(self._sum_of_products, runs))

    def _sum_of_products(self, terms: Sequence[_Term]) -> Lazy:
        """Added to a number so large that it never changes its exponent, each product is cut at
        one fixed bit. So the upper parts sum exactly, as do the rest, and one remainder serves all.
        """
        if len(terms) == 1:
            return self._product(terms[0])
        lanes, half_step = self.lanes, 1 << self.width.bits
        total = start = lanes.const(1.5 * EXACT * half_step)
        errors = []
        for a, b, _ in terms:
            before, total = total, lanes("fma", a, b, total)
            error = lanes("fma", a, b, lanes("fsub", before, total))
            errors.append(self.claim(error, Bound(Fraction(0), half_step)))
        upper = lanes("fsub", total, start)
        bound = _remainder_bound(sum(term.quotient for term in terms) + _SLACK)
        remainder = self.claim(self._remainder(upper, self._over_prime(upper)), bound)
        return self.add(remainder, reduce(self.add, errors))

    def settle(self, value: Lazy) -> Lazy:
        return self.reduce(value) if self._size(value) > EXACT // 4 else value

    def widest(self, bounds: Sequence[Bound]) -> Bound:
        return Bound(max(bound.primes for bound in bounds), max(bound.plus for bound in bounds))
