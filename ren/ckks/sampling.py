"""Polys from seeds and from small integers, as keys and ciphertexts are made of."""

from __future__ import annotations

from typing import Any

from numpy.typing import NDArray

from ren.poly import Poly
from ren.ring import Domain, RingSpec
from ren.scheme import encoding, randomness
from ren.scheme.randomness import Stream
from ren.scheme.security import ERROR_DEVIATION


def seeded(seed: bytes, number: int, ring: RingSpec) -> Poly:
    """The uniform half of a key."""
    return Poly.from_residues(randomness.uniform(Stream(seed, number), ring), ring, Domain.NTT)


def poly_of(integers: NDArray[Any], ring: RingSpec) -> Poly:
    return Poly.from_residues(encoding.to_residues(integers, ring), ring)


def error(stream: Stream, ring: RingSpec) -> Poly:
    return poly_of(randomness.gaussian(stream, ring.n, ERROR_DEVIATION), ring)
