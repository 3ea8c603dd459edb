"""Sums of whole words times known factors, kept unreduced in columns of 64 bits.

A word that is too wide for the multiplier is cut in two, and each part has its own factor modulo
`q`, in as many pieces as `q` needs. So no product has a carry, and a whole sum has one reduction.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from xdsl.ir import SSAValue

from ren.passes.lowering.emitter import Lanes
from ren.runtime.widths import DIGIT, parts_of

_Digits = dict[int, SSAValue]
"""Columns, by their power of `2^DIGIT`."""
_LONGEST_CHAIN = 5
"""Each multiply-add waits for the last, so more terms take turns in two sets of columns."""


class WordTerm(NamedTuple):
    words: SSAValue
    cut: int
    """`Width.cut`: no part of a word has more bits."""
    factor: Sequence[SSAValue]
    """The vectors of `Width.factor`, for that cut."""

    @property
    def weight(self) -> int:
        """The term is below this many times `q`."""
        return parts_of(self.cut) << self.cut

    def parts(self, lanes: Lanes) -> list[tuple[SSAValue, Sequence[SSAValue]]]:
        """Each with the pieces of its factor, the lowest first."""
        words, cut, factor = self
        if parts_of(cut) == 1:
            return [(words, factor)]
        lower = words if cut == 32 else lanes("and", words, (1 << cut) - 1)
        middle = len(factor) // 2
        return [(lower, factor[:middle]), (lanes.shr(words, cut), factor[middle:])]


def columns(lanes: Lanes, terms: Sequence[WordTerm]) -> tuple[SSAValue, SSAValue]:
    """By 32-bit products: the sums of those with the factors' low pieces, and with the high."""
    sums: list[SSAValue] = []
    for term in terms:
        for half, pieces in term.parts(lanes):
            products = [lanes("mul_lo32", half, piece) for piece in pieces]
            sums = [lanes("add", *pair) for pair in zip(sums, products, strict=False)] or products
    return sums[0], sums[1]


def digit_sum(
    lanes: Lanes, terms: Sequence[WordTerm], bits: int, prime: SSAValue, reciprocal: SSAValue
) -> SSAValue:
    """By 52-bit products, for a prime of `bits` bits: the sum over `2^DIGIT` modulo `q`, and less
    than `q` above that, after Montgomery's step."""

    def accumulate(sums: _Digits, value: SSAValue, size: int, factor: Sequence[SSAValue]) -> None:
        for power, digit in enumerate(factor):
            sums[power] = lanes.add_low(sums.get(power, 0), value, digit)
            if not power or size + bits > 2 * DIGIT:
                sums[power + 1] = lanes.add_high(sums.get(power + 1, 0), value, digit)

    parts = [(part, term.cut, factor) for term in terms for part, factor in term.parts(lanes)]
    sums, others = _Digits(), _Digits()
    for number, part in enumerate(parts):
        accumulate(others if number % 2 and len(parts) > _LONGEST_CHAIN else sums, *part)
    for power, column in others.items():
        sums[power] = lanes("add", sums[power], column) if power in sums else column
    digits = [prime, lanes.shr(prime, DIGIT)] if bits > DIGIT else [prime]
    accumulate(sums, lanes.add_low(0, sums[0], reciprocal), DIGIT, digits)
    total = lanes("add", sums[1], lanes.shr(sums[0], DIGIT))
    return lanes("add", total, lanes.shl(sums[2], DIGIT)) if 2 in sums else total
