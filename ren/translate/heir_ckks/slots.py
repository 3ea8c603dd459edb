"""The slots of one of HEIR's ciphertexts or plaintexts, as a sparse matrix.

Each slot is a weighted sum of values of *sources*: the arguments, and the results of what is not
linear. So rotations, masks and packings leave nothing but their net effect.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ren.circuits.constants import Array

ONE = 0
"""The source whose only value is 1. Its weights are the constant terms."""
_POSITION_BITS, _SOURCE_BITS = 20, 22
_ROW_SHIFT = _POSITION_BITS + _SOURCE_BITS
MAX_SLOTS, MAX_SOURCES = 1 << _POSITION_BITS, 1 << _SOURCE_BITS


class Slots:
    """`size` rows, a power of two, which repeat through the ciphertext."""

    def __init__(self, size: int, keys: Array, weights: Array) -> None:
        self.size, self.weights = size, weights
        self._keys = keys
        """The row, source and position of each weight, in ascending order."""

    @staticmethod
    def of(size: int, rows: Array, source: int, positions: Array | int, weights: Array) -> Slots:
        """`rows` ascend."""
        return _nonzero(size, rows << _ROW_SHIFT | source << _POSITION_BITS | positions, weights)

    @staticmethod
    def constant(values: Array) -> Slots:
        if not np.isfinite(values).all():
            raise ValueError("it holds NaN or infinity, which cannot be encoded")
        return Slots.of(len(values), np.arange(len(values)), ONE, 0, values).shortest()

    @staticmethod
    def sum(terms: Sequence[Slots]) -> Slots:
        size = max(term.size for term in terms)
        terms = [term.repeated(size) for term in terms]
        keys = np.concatenate([term._keys for term in terms])
        order = keys.argsort(kind="stable")
        firsts = np.flatnonzero(np.diff(keys[order], prepend=-1))
        weights = np.concatenate([term.weights for term in terms])[order]
        return _nonzero(size, keys[order[firsts]], np.add.reduceat(weights, firsts)).shortest()

    @property
    def rows(self) -> Array:
        return self._keys >> _ROW_SHIFT

    @property
    def sources(self) -> Array:
        return self._keys >> _POSITION_BITS & MAX_SOURCES - 1

    @property
    def positions(self) -> Array:
        return self._keys & MAX_SLOTS - 1

    @cached_property
    def read(self) -> tuple[int, ...]:
        """The sources that it depends on."""
        return tuple(source for source in np.unique(self.sources).tolist() if source != ONE)

    @cached_property
    def counts(self) -> Array:
        """Of the weights in each row."""
        return np.bincount(self.rows, minlength=self.size)

    @property
    def constants(self) -> Array:
        terms = self.part(self.sources == ONE)
        return np.bincount(terms.rows, terms.weights, self.size)

    def part(self, kept: Array) -> Slots:
        """With some of the weights."""
        return Slots(self.size, self._keys[kept], self.weights[kept])

    def take(self, rows: Array) -> Slots:
        """These rows in turn, and zero for each -1."""
        counts = np.where(rows < 0, 0, self.counts[rows % self.size])
        shifts = np.cumsum(self.counts)[rows % self.size] - np.cumsum(counts)
        chosen = np.arange(counts.sum()) + np.repeat(shifts, counts)
        columns = self._keys[chosen] & (1 << _ROW_SHIFT) - 1
        keys = np.repeat(np.arange(len(rows)), counts) << _ROW_SHIFT | columns
        return Slots(len(rows), keys, self.weights[chosen])

    def repeated(self, size: int) -> Slots:
        return self if size == self.size else self.take(np.arange(size))

    def rotated(self, step: int) -> Slots:
        return self.take(np.arange(self.size) + step % self.size)

    def times(self, factors: Array) -> Slots:
        whole = self.repeated(max(self.size, len(factors)))
        weights = whole.weights * factors[whole.rows % len(factors)]
        return _nonzero(whole.size, whole._keys, weights).shortest()

    def equals(self, other: Slots) -> bool:
        """But for the rounding of sums that were made in another order."""
        return np.array_equal(self._keys, other._keys) and np.allclose(
            self.weights, other.weights, rtol=1e-14, atol=0
        )

    def shortest(self) -> Slots:
        """One period of it."""
        half, count = self.size // 2, len(self._keys) // 2
        first = Slots(half, self._keys[:count], self.weights[:count])
        second = Slots(half, self._keys[count:] - (half << _ROW_SHIFT), self.weights[count:])
        return first.shortest() if half and first.equals(second) else self


def _nonzero(size: int, keys: Array, weights: Array) -> Slots:
    return Slots(size, keys, weights).part(weights != 0)


@dataclass(eq=False, slots=True)
class Entry:
    """An element of a clear tensor that is not known during the import."""

    slots: Slots
    row: int


def entries_of(slots: Slots, shape: Sequence[int]) -> Array:
    count = int(np.prod(shape))
    return np.fromiter((Entry(slots, row) for row in range(count)), object, count).reshape(shape)


def gathered(elements: Array, size: int) -> Slots:
    """Of numbers and entries, and then zeros."""
    numbers, picks = np.zeros(size), dict[Slots, Array]()
    if elements.dtype != object:
        numbers[: elements.size] = elements.ravel()
        return Slots.constant(numbers)
    for place, element in enumerate(elements.flat):
        if not isinstance(element, Entry):
            numbers[place] = element
            continue
        if element.slots not in picks:
            picks[element.slots] = np.full(size, -1)
        picks[element.slots][place] = element.row
    return Slots.sum([Slots.constant(numbers), *(each.take(rows) for each, rows in picks.items())])
