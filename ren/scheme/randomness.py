"""The distributions of lattice cryptography, drawn from AES-256 in counter mode.

No state outlives a `Stream`, and each takes its key from the system. So there is nothing for two
threads, a forked child or a pickle to share.
"""

from __future__ import annotations

import os
from functools import lru_cache
from math import ceil, isfinite
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ren.ring import RingSpec

SEED_BYTES = 32
MAX_DEVIATION = 2.0**12
Integers = NDArray[np.int64]
Rng: TypeAlias = "np.random.Generator | int | None"
_CELL_BITS = 16


def fresh_seed() -> bytes:
    return os.urandom(SEED_BYTES)


class Stream:
    """Random bytes. Streams of one seed are independent if their numbers differ."""

    def __init__(self, seed: bytes | None = None, number: int = 0) -> None:
        from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

        counter = modes.CTR(number.to_bytes(8, "big") + bytes(8))
        self._cipher = Cipher(algorithms.AES256(seed or fresh_seed()), counter).encryptor()

    @staticmethod
    def of(rng: Rng) -> Stream:
        """A fresh one, unless a test gives a generator or a seed."""
        return Stream(None if rng is None else np.random.default_rng(rng).bytes(SEED_BYTES))

    def fill(self, array: NDArray[Any]) -> None:
        self._cipher.update_into(_zeros(array.nbytes), array.view(np.uint8).data)

    def words(self, count: int, dtype: str = "<u8") -> NDArray[Any]:
        array = np.empty(count, dtype)
        self.fill(array)
        return array

    def fill_below(self, array: NDArray[Any], bound: int) -> None:
        """By rejection. Stored keys hold only a seed, so this order of drawing is a file format."""
        mask = (1 << (bound - 1).bit_length()) - 1
        self.fill(array)
        array &= mask
        rejected = np.flatnonzero(array >= bound) if array.max() >= bound else np.empty(0, np.intp)
        while len(rejected):
            array[rejected] = again = self.words(len(rejected), array.dtype.str) & mask
            rejected = rejected[again >= bound]


@lru_cache(maxsize=8)
def _zeros(size: int) -> bytes:
    return bytes(size)


def uniform(stream: Stream, ring: RingSpec) -> NDArray[Any]:
    """`(L, n)` residues."""
    words = np.empty((len(ring.moduli), ring.n), ring.dtype.value)
    for row, prime in zip(words, ring.moduli, strict=True):
        stream.fill_below(row, prime)
    return words


def ternary(stream: Stream, count: int) -> Integers:
    """-1, 0 and 1, equally often."""
    draws = np.empty(count, np.uint8)
    stream.fill_below(draws, 255)
    return (draws // 85).astype(np.int64) - 1


def sparse_ternary(stream: Stream, count: int, weight: int) -> Integers:
    """Exactly `weight` entries are 1 or -1."""
    if not 0 <= weight <= count:
        raise ValueError(f"h must be from 0 to the degree, {count}, not {weight}")
    places = np.lexsort((stream.words(count), stream.words(count)))[:weight]
    values = np.zeros(count, np.int64)
    values[places] = (stream.words(weight, "u1") & 1).astype(np.int64) * 2 - 1
    return values


@lru_cache(maxsize=8)
def gaussian_tables(deviation: float) -> tuple[NDArray[np.uint64], NDArray[np.int32]]:
    """The 64-bit words at which a draw's value steps up, and the value for each word's top bits.

    Where those do not settle it, the table holds a value just past the largest.
    """
    reach = ceil(10 * deviation)
    weights = np.exp(-0.5 * (np.arange(-reach, reach + 1) / deviation) ** 2)
    # The lower half is mirrored, since floats near 1 are too coarse for the upper tail.
    lower = np.ldexp(np.cumsum(weights[:reach]) / weights.sum(), 64).astype(np.uint64)
    lower = lower[lower > 0]
    steps = np.concatenate([lower, -lower[::-1]])
    starts = np.arange(1 << _CELL_BITS, dtype=np.uint64) << np.uint64(64 - _CELL_BITS)
    cells = np.searchsorted(steps, starts, side="right") - len(lower)
    cells[steps >> np.uint64(64 - _CELL_BITS)] = len(steps) + 1
    return steps, cells.astype(np.int32)


def gaussian(stream: Stream, count: int, deviation: float) -> Integers:
    """The discrete Gaussian, by inverting its distribution function to 64 bits."""
    if not (isfinite(deviation) and 0 < deviation <= MAX_DEVIATION):
        raise ValueError(
            f"the deviation must be above 0 and at most {MAX_DEVIATION:.0f}, not {deviation}"
        )
    steps, cells = gaussian_tables(deviation)
    tops = stream.words(count, "<u2")
    values = cells.take(tops)
    unsettled = np.flatnonzero(values > len(steps))
    draws = tops[unsettled].astype(np.uint64) << np.uint64(64 - _CELL_BITS)
    draws |= stream.words(len(unsettled)) >> np.uint64(_CELL_BITS)
    values[unsettled] = np.searchsorted(steps, draws, side="right") - len(steps) // 2
    return values.astype(np.int64)


def smooth_gaussian(stream: Stream, count: int, deviation: float) -> NDArray[np.float64]:
    """Real numbers of any deviation: a discrete Gaussian, with the gaps filled evenly."""
    steps = 8.0
    values: NDArray[np.float64] = stream.words(count, "<i4") * 2.0**-32
    values += gaussian(stream, count, steps)
    values *= deviation / steps
    return values
