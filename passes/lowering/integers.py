"""Residues as unsigned integers in 32- or 64-bit lanes. A bound `c` means `0 <= x < c * q`."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from functools import reduce

from xdsl.ir import SSAValue

from ren.passes.lowering.columns import WordTerm, columns, digit_sum
from ren.passes.lowering.emitter import Lanes
from ren.passes.lowering.field import Factor, Field, Lazy
from ren.runtime.widths import PIECE, Reach


class Integers(Field):
    @property
    def room(self) -> int:
        """The largest bound that a lane holds."""
        return 1 << (self.width.lane_bits - self.width.bits)

    def _unless_below(self, value: SSAValue, difference: SSAValue) -> SSAValue:
        """`difference`, which is `value - m`, or `value` if that wrapped. `value < 2m`."""
        return self.lanes("min_u", value, difference)

    @abstractmethod
    def _wide_dot(self, pairs: Sequence[tuple[SSAValue, SSAValue]]) -> Lazy:
        """For canonical operands, and at most `_terms` pairs."""

    @property
    @abstractmethod
    def _terms(self) -> int: ...

    def _multiple(self, count: int) -> SSAValue:
        prime = self.prime_word("prime")
        return prime if count == 1 else self.lanes("mul", prime, count)

    def _is_within(self, lanes: SSAValue, bound: int) -> SSAValue:
        return self.lanes("cmp.ult", lanes, self._multiple(bound))

    def _halve(self, value: Lazy) -> Lazy:
        """Only powers of two are subtracted, so that few multiples of `q` need registers."""
        bound = 1 << (value.bound - 1).bit_length() - 1
        difference = self.lanes("sub", value.lanes, self._multiple(bound))
        return self.claim(self._unless_below(value.lanes, difference), bound)

    def _below(self, bound: int, value: Lazy) -> Lazy:
        while value.bound > bound:
            value = self._halve(value)
        return value

    def _prime_factor(self, name: str) -> Factor:
        return [self.prime_word(name), self.prime_word(f"{name}_second")]

    def _times(self, value: SSAValue, factor: Factor) -> Lazy:
        """Shoup's product, for any bits. The factor's second word is `floor(w * 2^bits / q)`, so
        the quotient is at most 1 too small; and the remainder's low bits are all of it."""
        lanes = self.lanes
        multiple = lanes("mul", lanes("mulhi_u", value, factor[1]), self._multiple(1))
        return self.claim(lanes("sub", lanes("mul", value, factor[0]), multiple), 2)

    def _reduced(self, value: SSAValue) -> Lazy:
        return self._times(value, [self.lanes.const(1), self.prime_word("one_second")])

    def _two_digits(self, high: SSAValue, low: SSAValue) -> Lazy:
        return self.add(self._times(high, self._prime_factor("radix")), self._reduced(low))

    def residue(self, lanes: SSAValue) -> Lazy:
        return self.claim(lanes, 1)

    def from_words(self, words: SSAValue) -> Lazy:
        return self.claim(self.lanes.cast(words, self.words), 1)

    def lift(self, words: SSAValue, reach: Reach) -> Lazy:
        low = self.lanes.cast(words, self.words)
        if reach is Reach.WIDE:
            return self._two_digits(self.lanes.cast(self.words.shr(words, 32), self.words), low)
        return self.claim(low, 2) if reach is Reach.NEAR else self._reduced(low)

    def to_words(self, value: Lazy) -> SSAValue:
        return self.words.cast(self._below(1, value).lanes, self.lanes)

    def make_room(self, a: Lazy, b: Lazy) -> tuple[Lazy, Lazy]:
        while a.bound + b.bound > self.room:
            a, b = (self._halve(a), b) if a.bound >= b.bound else (a, self._halve(b))
        return a, b

    def add(self, a: Lazy, b: Lazy) -> Lazy:
        a, b = self.make_room(a, b)
        return self.claim(self.lanes("add", a.lanes, b.lanes), a.bound + b.bound)

    def sub(self, a: Lazy, b: Lazy) -> Lazy:
        a, b = self.make_room(a, b)
        raised = self.lanes("add", a.lanes, self._multiple(b.bound))
        return self.claim(self.lanes("sub", raised, b.lanes), a.bound + b.bound)

    def scale(self, a: Lazy, factor: Factor) -> Lazy:
        return self._times(a.lanes, factor)

    def dot(self, pairs: Sequence[tuple[Lazy, Lazy]]) -> Lazy:
        lanes = [(self._below(1, a).lanes, self._below(1, b).lanes) for a, b in pairs]
        starts = range(0, len(lanes), self._terms)
        return reduce(self.add, (self._wide_dot(lanes[i : i + self._terms]) for i in starts))

    def _column_sum(self, terms: Sequence[WordTerm]) -> SSAValue:
        """Their sum over `2^column_bits` modulo `q`, and less than `q` above that."""
        reciprocal = self.prime_word("reciprocal")
        return digit_sum(self.lanes, terms, self.width.bits, self._multiple(1), reciprocal)

    def sum_of_words(self, terms: Sequence[WordTerm], others: Sequence[Lazy]) -> Lazy:
        """In runs, each as long as a lane holds its sum. The others join one that has room."""
        width = self.width

        def bound(run: Sequence[WordTerm]) -> int:
            return 1 - (-sum(term.weight for term in run) >> width.column_bits)

        runs: list[list[WordTerm]] = [[]]
        for term in terms:
            if bound([*runs[-1], term]) << width.bits > 1 << width.lane_bits:
                runs.append([])
            runs[-1].append(term)
        sums, rest = [], reduce(self.add, others) if others else None
        for run in runs:
            total = self.claim(self._column_sum(run), bound(run))
            if rest and total.bound + rest.bound << width.bits <= 1 << width.lane_bits:
                both = self.lanes("add", total.lanes, rest.lanes)
                total, rest = self.claim(both, total.bound + rest.bound), None
            while total.bound > self.room:
                total = self._halve(total)
            sums.append(total)
        return reduce(self.add, [*sums, rest] if rest else sums)

    def settle(self, value: Lazy) -> Lazy:
        return self._below(max(self.room // 2, 2), value)

    def widest(self, bounds: Sequence[int]) -> int:
        return max(bounds)


def _sum_of_products(wide: Lanes, pairs: Sequence[tuple[SSAValue, SSAValue]]) -> SSAValue:
    return reduce(lambda a, b: wide("add", a, b), (wide("mul_lo32", a, b) for a, b in pairs))


class Narrow(Integers):
    """32-bit lanes, for primes below 2^31."""

    @property
    def _terms(self) -> int:
        return self.room**2

    def _wide_dot(self, pairs: Sequence[tuple[SSAValue, SSAValue]]) -> Lazy:
        """Even and odd lanes are summed apart, in 64 bits."""
        lanes, count = self.lanes, self.lanes.count
        wide = lanes.of("i64", max(1, count // 2))
        evens = [(wide.cast(a, lanes), wide.cast(b, lanes)) for a, b in pairs]
        even = _sum_of_products(wide, evens)
        if count == 1:
            return self._two_digits(lanes.cast(wide.shr(even, 32), wide), lanes.cast(even, wide))
        odd = _sum_of_products(wide, [(wide.shr(a, 32), wide.shr(b, 32)) for a, b in evens])
        even, odd = lanes.cast(even, wide), lanes.cast(odd, wide)
        low = [i // 2 * 2 + i % 2 * count for i in range(count)]
        return self._two_digits(
            lanes.shuffle(even, odd, [i + 1 for i in low]), lanes.shuffle(even, odd, low)
        )


class Wide(Integers):
    """64-bit words, for primes below 2^62."""

    def _unless_below(self, value: SSAValue, difference: SSAValue) -> SSAValue:
        """`m <= 2^63`, so the sign tells; AVX2 has no unsigned minimum of 64 bits."""
        return self.lanes("select", self.lanes("cmp.slt", difference, 0), value, difference)

    @property
    def _terms(self) -> int:
        return self.room // 2

    def _wide_dot(self, pairs: Sequence[tuple[SSAValue, SSAValue]]) -> Lazy:
        """Operands are cut in half, and the three columns of their products summed apart."""
        lanes, half = self.lanes, self.width.radix_bits // 2
        mask = (1 << half) - 1
        cuts = [[(lanes("and", v, mask), lanes.shr(v, half)) for v in pair] for pair in pairs]
        low = _sum_of_products(lanes, [(a[0], b[0]) for a, b in cuts])
        high = _sum_of_products(lanes, [(a[1], b[1]) for a, b in cuts])
        middle = _sum_of_products(lanes, [(a[i], b[1 - i]) for a, b in cuts for i in (0, 1)])
        middle = lanes("add", middle, lanes.shr(low, half))
        # With the carries passed up, both digits are below 2^63.
        return self._two_digits(
            lanes("add", high, lanes.shr(middle, half)),
            lanes("add", lanes("and", low, mask), lanes.shl(lanes("and", middle, mask), half)),
        )


class WideInPieces(Wide):
    """The same for vector units, which multiply only 32 bits by 32."""

    def _times(self, value: SSAValue, factor: Factor) -> Lazy:
        """For a value below 2^63, in seven multiplications where Shoup's product takes nine.

        The factor is `w * 2^31` and `w * 2^63` modulo `q`, one for each half of the value. So the
        sum of the two products is below `3q * 2^31`, and one short Montgomery step reduces it.
        """
        lanes = self.lanes
        halves = value, lanes.shr(value, 32)
        low = _sum_of_products(lanes, list(zip(halves, factor, strict=True)))
        uppers = [lanes.shr(word, 32) for word in factor]
        high = _sum_of_products(lanes, list(zip(halves, uppers, strict=True)))
        return self.claim(self._shifted_down(low, high, PIECE), 4)

    def _shifted_down(self, low: SSAValue, high: SSAValue, bits: int) -> SSAValue:
        """Montgomery's step: `high + low / 2^bits` modulo `q`, and less than `q` above that."""
        lanes, prime, mask = self.lanes, self._multiple(1), (1 << bits) - 1
        multiple = lanes("and", lanes("mul_lo32", low, self.prime_word("reciprocal")), mask)
        low = lanes("add", low, lanes("mul_lo32", multiple, lanes("and", prime, mask)))
        high = lanes("add", high, lanes("mul_lo32", multiple, lanes.shr(prime, bits)))
        return lanes("add", high, lanes.shr(low, bits))

    def _column_sum(self, terms: Sequence[WordTerm]) -> SSAValue:
        """The low column fits its lanes just as long as the result does."""
        return self._shifted_down(*columns(self.lanes, terms), self.width.column_bits)

    def _reduced(self, value: SSAValue) -> Lazy:
        return self._times(value, self._prime_factor("one"))

    def scale(self, a: Lazy, factor: Factor) -> Lazy:
        return self._times(self._below(self.room // 2, a).lanes, factor)

    def _ready(self, value: Lazy) -> Lazy:
        """Such that a butterfly leaves its results ready to be multiplied, if there is room."""
        return self._below(max(self.room // 4, 2), value)

    def butterfly(self, x: Lazy, y: Lazy, factor: Factor) -> tuple[Lazy, Lazy]:
        return super().butterfly(self._ready(x), y, factor)

    def inverse_butterfly(self, x: Lazy, y: Lazy, factor: Factor) -> tuple[Lazy, Lazy]:
        return super().inverse_butterfly(self._ready(x), self._ready(y), factor)

    def settle(self, value: Lazy) -> Lazy:
        return self._ready(value)
