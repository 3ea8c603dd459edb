"""Polys from seeds and from small integers, which keys and ciphertexts are made of."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

from numpy.typing import NDArray

from ren.device import Buffer, Device
from ren.ir.op import Label
from ren.poly import Poly
from ren.ring import Domain, RingSpec
from ren.scheme import encoding, randomness
from ren.scheme.randomness import Stream
from ren.scheme.security import ERROR_DEVIATION

_LARGEST_ERROR = 32


def _holding(words: NDArray[Any], ring: RingSpec, domain: Domain, device: str | None) -> Poly:
    """Of words that are residues by construction, and so need no check."""
    buffer = Buffer.holding(words, ring.dtype, Device.resolve(device))
    return Poly._of_buffer(buffer, Label(ring, domain))


def uniform(stream: Stream, ring: RingSpec, device: str | None = None) -> Poly:
    return _holding(randomness.uniform(stream, ring), ring, Domain.NTT, device)


@lru_cache(maxsize=256)
def _fewest_limbs(ring: RingSpec, bound: float) -> RingSpec:
    rings = (ring[:limbs] for limbs in range(1, len(ring.moduli)))
    return next((part for part in rings if part.q > 2 * bound), ring)


def small(integers: NDArray[Any], bound: float, ring: RingSpec, device: str | None) -> Poly:
    """In just the limbs of `ring` that `bound` needs. Compiled code lifts it to the rest faster
    than NumPy could. The bound is public, so the code that runs says nothing of the integers."""
    ring = _fewest_limbs(ring, bound)
    return _holding(encoding.to_residues(integers, ring), ring, Domain.COEFF, device)


def error(stream: Stream, ring: RingSpec, device: str | None) -> Poly:
    return small(randomness.gaussian(stream, ring.n, ERROR_DEVIATION), _LARGEST_ERROR, ring, device)
