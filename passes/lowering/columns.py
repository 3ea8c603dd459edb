"""Sums of whole words times known factors, kept unreduced in two columns of 64 bits.

Vector units multiply 32 bits by 32. A word is cut in two, and each half has its own factor modulo
`q`, in two pieces. So a term takes four products and no carry, and a whole sum one reduction.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from xdsl.ir import SSAValue

from ren.passes.lowering.emitter import Lanes


class WordTerm(NamedTuple):
    words: SSAValue
    cut: int
    """The bits of the lower half. The upper half has no more."""
    factor: Sequence[SSAValue]
    """The vectors of `Width.factor`, for that cut."""


def columns(lanes: Lanes, terms: Sequence[WordTerm]) -> tuple[SSAValue, SSAValue]:
    """The sums of the products with the factors' low pieces, and with their high pieces."""
    sums: list[SSAValue] = []
    for words, cut, factor in terms:
        lower = words if cut == 32 else lanes("and", words, (1 << cut) - 1)
        for half, pieces in (lower, factor[:2]), (lanes.shr(words, cut), factor[2:]):
            products = [lanes("mul_lo32", half, piece) for piece in pieces]
            sums = [lanes("add", *pair) for pair in zip(sums, products, strict=False)] or products
    return sums[0], sums[1]
