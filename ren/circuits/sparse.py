"""Matrices as their non-zero entries, and the matrices of convolutions."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ren.circuits.constants import Array
from ren.circuits.types import MAX_LENGTH
from ren.scheme.encoding import period_of

MAX_ENTRIES = 1 << 26
"""Of a convolution's matrix, and of any matrix's diagonals."""


class Sparse(NamedTuple):
    shape: tuple[int, int]
    rows: Array
    columns: Array
    values: Array

    @staticmethod
    def of(matrix: Array) -> Sparse:
        rows, columns = np.nonzero(matrix)
        return Sparse((len(matrix), matrix.shape[1]), rows, columns, matrix[rows, columns])

    def dense(self) -> Array:
        matrix = np.zeros(self.shape, self.values.dtype)
        matrix[self.rows, self.columns] = self.values
        return matrix

    @property
    def offsets(self) -> Array:
        """Which diagonal each entry is on. They wrap at the shorter side's period."""
        return np.asarray((self.columns - self.rows) % period_of(min(self.shape)))

    @property
    def diagonals(self) -> Array:
        """The offsets of those that are not zero."""
        return np.flatnonzero(np.bincount(self.offsets))


def correlation(weights: Array, size: tuple[int, int], tops: range, lefts: range) -> Sparse:
    """Each filter's product with a window of the images, at each of these corners.

    `weights` are by filter, image, row and column. Both vectors are by plane, row and column, and
    what a window has outside an image is zero.
    """
    filters, images, downs, acrosses = taps = np.nonzero(weights)
    count, (height, width) = len(tops) * len(lefts), size
    if (length := len(weights) * count) > MAX_LENGTH:
        raise ValueError(f"this convolution gives {length:,} values; the limit is {MAX_LENGTH:,}")
    check_entries(count * len(filters), "this convolution's matrix has")
    ys, xs = np.add.outer(downs, tops)[:, :, None], np.add.outer(acrosses, lefts)[:, None, :]
    tap, top, left = np.nonzero((ys >= 0) & (ys < height) & (xs >= 0) & (xs < width))
    return Sparse(
        (length, weights.shape[1] * height * width),
        filters[tap] * count + top * len(lefts) + left,
        (images[tap] * height + ys[tap, top, 0]) * width + xs[tap, 0, left],
        weights[taps][tap],
    )


def check_entries(count: int, subject: str) -> None:
    if count > MAX_ENTRIES:
        raise ValueError(
            f"{subject} {count:,} entries, but the limit is {MAX_ENTRIES:,}; split up the vector"
        )
