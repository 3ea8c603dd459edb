"""Many short vectors in the NTT slots of one poly.

The poly of a vector of period `p` has `2p` coefficients, a *run* of `n / 2p` apart. So its slots
come in runs of equal words, and one word of each run says it all. The other places in the runs can
hold other vectors, which `ring.spread` takes out again.
"""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ren.ring import RingSpec
from ren.scheme.encoding import encode, period_of
from ren.support.modular import bit_reversal, powers, smallest_root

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
        out[:, : len(vectors)] = _transformed(limb, *_twiddles(ring.n, short.n, prime))
    return slots.reshape(len(ring.moduli), ring.n)


@lru_cache(maxsize=256)
def _twiddles(n: int, size: int, prime: int) -> tuple[np.uint64, Words]:
    """Those of the ring's first stages, each with both halves of its quotient by the prime."""
    roots = powers(pow(smallest_root(n, prime), n // size, prime), size, prime)
    rows = [(roots[at], *divmod((roots[at] << 64) // prime, 1 << 32)) for at in bit_reversal(size)]
    return np.uint64(prime), np.array(rows, np.uint64).T[..., None]


def _transformed(columns: Words, prime: np.uint64, twiddles: Words) -> Words:
    """The NTT of each column, with Shoup's product. Its quotient is short by less than 4."""

    def below(bound: np.uint64, words: Words) -> Words:
        return np.asarray(np.minimum(words, words - bound))  # A negative would wrap, and lose.

    for blocks in (1 << stage for stage in range(len(columns).bit_length() - 1)):
        low, high = columns.reshape(blocks, 2, -1).swapaxes(0, 1)
        root, upper, lower = twiddles[:, blocks : 2 * blocks]
        top, bottom = high >> 32, high & 0xFFFFFFFF
        quotient = top * upper + (top * lower >> 32) + (bottom * upper >> 32)
        product = below(prime, below(2 * prime, high * root - quotient * prime))
        sums = np.stack([low + product, low + prime - product], 1)
        columns = below(prime, sums).reshape(columns.shape)
    return columns
