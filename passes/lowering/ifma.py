"""Unsigned residues in 64-bit lanes, for vector units that multiply 52 bits by 52."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from xdsl.ir import SSAValue

from ren.passes.lowering.columns import WordTerm, digit_columns
from ren.passes.lowering.field import Factor, Lazy
from ren.passes.lowering.integers import Integers, Wide
from ren.runtime.widths import DIGIT, Reach

_MOST_HALVINGS = 2
"""Three cost more than a product with 1."""
_MOST_PRODUCTS = 16
"""In one pair of columns. By then their reduction costs little."""
_TRUNCATED = 2
"""A term of a fraction comes out less than this much too small, in the last of its 52 bits."""


class Fused(Integers):
    """For primes below 2^51. Every value stays below 2^52, where the multiplier can read it."""

    @property
    def room(self) -> int:
        return 1 << DIGIT - self.width.bits

    def _below(self, bound: int, value: Lazy) -> Lazy:
        if value.bound > bound << _MOST_HALVINGS:
            return self._reduced(value.lanes)
        return super()._below(bound, value)

    def _fraction(self, start: int, terms: Sequence[tuple[SSAValue, Factor]]) -> SSAValue:
        """In the low 52 bits, `start` plus the residue of a sum over `q`. A factor is `w / q` to
        104 bits, and only the low 52 bits of a value count."""
        lanes = self.lanes
        fraction = lanes.const(start)
        for value, (upper, lower) in terms:
            fraction = lanes.add_low(lanes.add_high(fraction, value, lower), value, upper)
        return fraction

    def _residue_of(self, fraction: SSAValue) -> Lazy:
        """It may be too large by up to `room`: times `q` that is below 1, and is cut off."""
        return self.claim(self.lanes.add_high(0, fraction, self._multiple(1)), 1)

    def _by_fractions(self, terms: Sequence[tuple[SSAValue, Factor]]) -> Lazy:
        """Plantard's product, which is canonical."""
        return self._residue_of(self._fraction(_TRUNCATED * len(terms), terms))

    def _sum(self, terms: Sequence[tuple[SSAValue, Factor]]) -> Lazy:
        most = self.room // _TRUNCATED
        runs = (terms[start : start + most] for start in range(0, len(terms), most))
        return reduce(self.add, map(self._by_fractions, runs))

    def _times(self, value: SSAValue, factor: Factor) -> Lazy:
        return self._by_fractions([(value, factor)])

    def _reduced(self, value: SSAValue) -> Lazy:
        return self._times(value, self._prime_factor("one"))

    def _two_digits(self, high: SSAValue, low: SSAValue) -> Lazy:
        return self._sum([(high, self._prime_factor("radix")), (low, self._prime_factor("one"))])

    def lift(self, words: SSAValue, reach: Reach) -> Lazy:
        if reach is Reach.WIDE:
            return self._two_digits(self.lanes.shr(words, DIGIT), words)
        return super().lift(words, reach)

    def combine(self, terms: Sequence[tuple[Lazy, Factor]]) -> Lazy:
        return self._sum([(value.lanes, factor) for value, factor in terms])

    def butterfly(self, x: Lazy, y: Lazy, factor: Factor) -> tuple[Lazy, Lazy]:
        """The product's last step adds it to `x`. The difference is what that leaves of `2x`."""
        lanes, prime, x = self.lanes, self._multiple(1), self._below(self.room - 1, x)
        both = lanes("add", lanes("add", x.lanes, prime), x.lanes)
        plus = lanes.add_high(x.lanes, self._fraction(_TRUNCATED, [(y.lanes, factor)]), prime)
        return self.claim(plus, x.bound + 1), self.claim(lanes("sub", both, plus), x.bound + 1)

    def last_butterfly(self, x: Lazy, y: Lazy, factor: Factor) -> tuple[Lazy, Lazy]:
        if self.room < 2 * _TRUNCATED:
            return self.butterfly(x, y, factor)
        return self.twisted_butterfly(x, self._prime_factor("one"), y, factor)

    def twisted_butterfly(
        self, x: Lazy, for_x: Factor, y: Lazy, for_y: Factor
    ) -> tuple[Lazy, Lazy]:
        """Fractions wrap as residues do, so their sum and their difference need no reduction."""
        if self.room < 2 * _TRUNCATED:
            return super().twisted_butterfly(x, for_x, y, for_y)
        # The error of `right` is centred on 0, as it counts with either sign.
        left = self._fraction(_TRUNCATED * 3 // 2, [(x.lanes, for_x)])
        right = self._fraction(_TRUNCATED // 2, [(y.lanes, for_y)])
        plus, minus = (self._residue_of(self.lanes(each, left, right)) for each in ("add", "sub"))
        return plus, minus

    def sum_of_words(self, terms: Sequence[WordTerm], others: Sequence[Lazy]) -> Lazy:
        """Each run's columns start from the sum so far."""
        lanes, total = self.lanes, reduce(self.add, others) if others else None
        for start in range(0, len(terms), _MOST_PRODUCTS):
            run = terms[start : start + _MOST_PRODUCTS]
            sums = digit_columns(lanes, run, self.width.bits, total.lanes if total else None)
            bound = 1 + (sum(term.weight for term in run) + self.room >> DIGIT)
            high = self.claim(lanes("add", sums[1], lanes.shr(sums[0], DIGIT)), bound)
            while high.bound > self.room:
                high = self._halve(high)
            total = self._two_digits(high.lanes, sums[0])
        assert total
        return total

    @property
    def _terms(self) -> int:
        return min(self.room**2, _MOST_PRODUCTS)

    def _wide_dot(self, pairs: Sequence[tuple[SSAValue, SSAValue]]) -> Lazy:
        lanes = self.lanes
        low = high = lanes.const(0)
        for a, b in pairs:
            low, high = lanes.add_low(low, a, b), lanes.add_high(high, a, b)
        if len(pairs) > 1:
            high = lanes("add", high, lanes.shr(low, DIGIT))
        return self._two_digits(high, low)


class WideFused(Wide):
    """For primes from 2^51 to 2^62. The low half of a 64-bit product is one instruction here."""

    def _unless_below(self, value: SSAValue, difference: SSAValue) -> SSAValue:
        return self.lanes("min_u", value, difference)

    def _times(self, value: SSAValue, factor: Factor) -> Lazy:
        """Shoup's product, with both the value and the factor's second word as a pair of digits.

        The product of their low digits is left out of the quotient, and two others are cut off.
        So it is at most 3 too small.
        """
        lanes, rest = self.lanes, 64 - DIGIT
        top, upper = lanes.shr(value, DIGIT), lanes.shr(factor[1], rest)
        quotient = lanes.add_high(lanes("mul", top, upper), value, upper)
        quotient = lanes.add_high(quotient, top, lanes.shl(factor[1], DIGIT - rest))
        return self.claim(self._less_multiple(lanes("mul", value, factor[0]), quotient), 4)

    def _reduced(self, value: SSAValue) -> Lazy:
        lanes = self.lanes
        quotient = lanes.add_high(0, lanes.shr(value, 64 - DIGIT), self.prime_word("one_second"))
        return self.claim(self._less_multiple(value, quotient), 3)

    def _less_multiple(self, value: SSAValue, quotient: SSAValue) -> SSAValue:
        return self.lanes("sub", value, self.lanes("mul", quotient, self._multiple(1)))
