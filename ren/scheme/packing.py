"""Many short vectors in the NTT slots of one poly.

The poly of a vector of period `p` has `2p` coefficients, a *run* of `n / 2p` apart. So its slots
come in runs of equal words, and one word of each run says it all. The other places in the runs can
hold other vectors, which `ring.spread` takes out again.
"""

from __future__ import annotations

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ren.ring import RingSpec
from ren.scheme.encoding import encode, period_of
from ren.support.modular import smallest_root

Words = NDArray[np.uint64]


def run_length(n: int, length: int) -> int:
    return n // (2 * period_of(length))


def packed(vectors: NDArray[Any], scale: float, ring: RingSpec) -> Words:
    """The `(L, n)` slots. Place `j` of each run is that of vector `j`, or zero."""
    run = run_length(ring.n, vectors.shape[1])
    short = RingSpec(ring.n // run, ring.moduli, ring.dtype)
    coefficients = np.stack([encode(vector, scale, short) for vector in vectors], -1)
    slots = np.zeros((len(ring.moduli), short.n, run), np.uint64)
    for limb, prime, out in zip(coefficients, ring.moduli, slots, strict=True):
        out[:, : len(vectors)] = _transformed(limb, prime, _twiddles(ring.n, short.n, prime))
    return slots.reshape(len(ring.moduli), ring.n)


class _Factors(NamedTuple):
    """Residues, with both halves of the quotient of `2^64` times each by the prime."""

    values: Words
    upper: Words
    lower: Words

    @staticmethod
    def of(value: int, prime: int) -> _Factors:
        return _Factors(*np.array([[value, *divmod((value << 64) // prime, 1 << 32)]], np.uint64).T)


def _below(bound: int, words: Words) -> Words:
    return np.asarray(np.minimum(words, words - bound))  # A negative would wrap, and lose.


def _product(words: Words, factors: _Factors, prime: int) -> Words:
    """Shoup's. Its quotient is short by less than 4."""
    top, bottom = words >> 32, words & 0xFFFFFFFF
    quotient = top * factors.upper + (top * factors.lower >> 32) + (bottom * factors.upper >> 32)
    return _below(prime, _below(2 * prime, words * factors.values - quotient * prime))


@lru_cache(maxsize=256)
def _twiddles(n: int, size: int, prime: int) -> _Factors:
    """Those of the ring's first stages, in bit-reversed order, as columns."""
    root, roots = smallest_root(n, prime), np.ones((1, 1), np.uint64)
    while len(roots) < size:
        step = _Factors.of(pow(root, n // (2 * len(roots)), prime), prime)
        roots = np.concatenate([roots, _product(roots, step, prime)])
    # Less its remainder, a dividend is a multiple of the prime, whose inverse then divides it.
    remainders = _product(roots, _Factors.of((1 << 64) % prime, prime), prime)
    quotients = remainders * np.uint64(pow(-prime, -1, 1 << 64))
    return _Factors(roots, *np.divmod(quotients, np.uint64(1 << 32)))


def _transformed(columns: Words, prime: int, twiddles: _Factors) -> Words:
    """The NTT of each column."""
    for blocks in (1 << stage for stage in range(len(columns).bit_length() - 1)):
        low, high = columns.reshape(blocks, 2, -1).swapaxes(0, 1)
        product = _product(high, _Factors(*(it[blocks : 2 * blocks] for it in twiddles)), prime)
        sums = np.stack([low + product, low + prime - product], 1)
        columns = _below(prime, sums).reshape(columns.shape)
    return columns
