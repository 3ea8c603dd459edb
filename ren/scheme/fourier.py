"""The map from coefficients to the slots that they stand for, as a product of sparse matrices.

It is a fast Fourier transform that takes `c[k] + 1j*c[k + p]` in bit-reversed order. A bootstrap
applies it and then its inverse, so nothing ever has to be put in order.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from itertools import accumulate

import numpy as np

from ren.scheme.encoding import Vector
from ren.support.modular import powers

Matrix = dict[int, Vector]
"""One period of each diagonal, by how far to the left its operand is rotated."""


def _butterflies(stride: int, period: int) -> Matrix:
    """Divided by the root of two, so that it is unitary."""
    twiddles = np.exp(0.25j * np.pi / stride * np.array(powers(5, stride, 8 * stride)))
    ones, zeros = np.ones(stride), np.zeros(stride)
    halves = {0: (ones, -twiddles), stride: (twiddles, zeros), -stride: (zeros, ones)}
    copies = period // (2 * stride)
    return {at: np.tile(np.concatenate(each) / np.sqrt(2), copies) for at, each in halves.items()}


def _followed_by(first: Matrix, second: Matrix) -> Matrix:
    product: Matrix = {}
    for outer, weights in second.items():
        for inner, row in first.items():
            product[outer + inner] = product.get(outer + inner, 0) + weights * np.roll(row, -outer)
    return product


def factors(layers: Sequence[int]) -> list[Matrix]:
    """Unitary, in the order that they are applied. Each has that many layers of butterflies."""
    found = []
    for count, end in zip(layers, accumulate(layers), strict=True):
        each = [_butterflies(1 << layer, 1 << end) for layer in range(end - count, end)]
        found.append(reduce(_followed_by, each, {0: np.ones(1 << end, complex)}))
    return found


def inverse(unitary: Matrix) -> Matrix:
    return {-offset: np.roll(row.conj(), offset) for offset, row in unitary.items()}
