"""Sums of whole words times known factors, kept unreduced in columns of 64 bits.

A word that is too wide for the multiplier is cut in two, and each part has its own factor modulo
`q`, in as many pieces as `q` needs. So no product has a carry, and a whole sum has one reduction.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from xdsl.ir import SSAValue

from ren.passes.lowering.emitter import Lanes
from ren.runtime.widths import DIGIT, TOP, parts_of

_Digits = dict[int, SSAValue]
"""Columns, by their power of `2^DIGIT`."""
_LONGEST_CHAIN = 5
"""Each multiply-add waits for the last, so more terms take turns in two sets of columns."""


class _Part(NamedTuple):
    value: SSAValue
    bits: int
    """The multiplier reads no more of it."""
    factor: Sequence[SSAValue]
    """Its pieces, the lowest first."""


class WordTerm(NamedTuple):
    words: SSAValue
    cut: int
    """`Width.cut`: no part of a word has more bits."""
    factor: Sequence[SSAValue]
    """The vectors of `Width.factor`, for that cut."""

    @property
    def _sizes(self) -> list[int]:
        return [self.cut, TOP if self.cut > 32 else self.cut][: parts_of(self.cut)]

    @property
    def weight(self) -> int:
        """The term is below this many times `q`."""
        return sum(1 << bits for bits in self._sizes)

    def parts(self, lanes: Lanes) -> list[_Part]:
        words, cut, factor = self
        if parts_of(cut) == 1:
            return [_Part(words, cut, factor)]
        lower = words if cut in (32, DIGIT) else lanes("and", words, (1 << cut) - 1)
        middle = len(factor) // 2
        values, factors = (lower, lanes.shr(words, cut)), (factor[:middle], factor[middle:])
        return list(map(_Part, values, self._sizes, factors))


def columns(lanes: Lanes, terms: Sequence[WordTerm]) -> tuple[SSAValue, SSAValue]:
    """By 32-bit products: the sums of those with the factors' low pieces, and with the high."""
    sums: list[SSAValue] = []
    for term in terms:
        for half, _, pieces in term.parts(lanes):
            products = [lanes("mul_lo32", half, piece) for piece in pieces]
            sums = [lanes("add", *pair) for pair in zip(sums, products, strict=False)] or products
    return sums[0], sums[1]


def _add(lanes: Lanes, sums: _Digits, power: int, value: SSAValue) -> None:
    sums[power] = lanes("add", sums[power], value) if power in sums else value


def _accumulate(lanes: Lanes, sums: _Digits, part: _Part, bits: int, terms: int) -> None:
    for power, digit in enumerate(part.factor):
        size = part.bits + min(bits - DIGIT * power, DIGIT)
        # One whole product serves for two halves, if its column has room for one of each term.
        if size > DIGIT and (power or size + terms.bit_length() <= 64):
            _add(lanes, sums, power, lanes("mul", part.value, digit))
            continue
        sums[power] = lanes.add_low(sums.get(power, 0), part.value, digit)
        if size > DIGIT:
            sums[power + 1] = lanes.add_high(sums.get(power + 1, 0), part.value, digit)


def digit_columns(
    lanes: Lanes, terms: Sequence[WordTerm], bits: int, start: SSAValue | None = None
) -> _Digits:
    """By 52-bit products, for a prime of `bits` bits. The low column has `start` too."""
    sums, others = {0: start} if start else {}, _Digits()
    for number, term in enumerate(terms):
        chain = others if number % 2 and len(terms) > _LONGEST_CHAIN else sums
        for part in term.parts(lanes):
            _accumulate(lanes, chain, part, bits, len(terms))
    for power, column in others.items():
        _add(lanes, sums, power, column)
    return sums


def digit_sum(
    lanes: Lanes, terms: Sequence[WordTerm], bits: int, prime: SSAValue, reciprocal: SSAValue
) -> SSAValue:
    """For a prime of two digits: the sum over `2^DIGIT` modulo `q`, and less than `q` above that,
    after Montgomery's step."""
    sums, digits = digit_columns(lanes, terms, bits), [prime, lanes.shr(prime, DIGIT)]
    _accumulate(lanes, sums, _Part(lanes.add_low(0, sums[0], reciprocal), DIGIT, digits), bits, 1)
    return lanes("add", sums[1], lanes.shr(sums[0], DIGIT))
