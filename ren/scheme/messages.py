"""Keys and ciphertexts as an object's C functions take them: a header, and then polys in NTT form.

This is layout 1, which docs/c-server.md describes. Every word is 64 bits, and little-endian.
"""

from __future__ import annotations

from collections.abc import Iterable
from hashlib import sha256
from itertools import accumulate
from struct import Struct
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ren.ring import RingSpec
from ren.scheme.params import Params

KEYS, ENCRYPTION_KEY, CIPHERTEXT, RESIDUAL = b"RENKEYS1", b"RENENCK1", b"RENCIPH1", b"RENRESI1"
KINDS = {KEYS: "a circuit's keys", ENCRYPTION_KEY: "an encryption key"}
MAX_RESIDUALS = 2**16 - 1

_HEADER, _SHAPE = Struct("<8sQ8s16s8sdd"), Struct("<IBBH")
HEADER_BYTES, KEY_BYTES = _HEADER.size, 16
MAGIC, CHECKSUM, PARAMS, KEY, SHAPE, NOISE, TOLERANCE = 0, 8, 16, 24, 40, 48, 56
"""Where each field starts."""
MOST_NOISE = 1e300
_CHUNK = 1 << 16


class Shape(NamedTuple):
    length: int
    level: int
    is_complex: bool
    residuals: int = 0
    """How many of those that come before it are its own."""

    def __bytes__(self) -> bytes:
        return _SHAPE.pack(*self)

    @staticmethod
    def of(field: bytes) -> Shape:
        return Shape(*_SHAPE.unpack(field))


class Header(NamedTuple):
    magic: bytes
    checksum: int
    params: bytes
    key: bytes
    shape: bytes
    """A ciphertext's `Shape`; for keys, a hash of which polys follow."""
    noise: float = 0.0
    tolerance: float = 0.0
    """0 for none."""

    def __bytes__(self) -> bytes:
        return _HEADER.pack(*self)

    @staticmethod
    def of(data: bytes | memoryview) -> Header:
        return Header(*_HEADER.unpack_from(data))


class Layout(NamedTuple):
    """What is known of a message before there is a key."""

    header: Header
    rings: tuple[RingSpec, ...]
    """Of its polys."""

    @staticmethod
    def of_keys(magic: bytes, params: Params, polys: Iterable[tuple[str, RingSpec]]) -> Layout:
        """Each poly has a name."""
        listed = list(polys)
        text = "".join(f"{name} {len(ring.moduli)}\n" for name, ring in listed)
        header = _header(magic, params, sha256(text.encode()).digest()[:8])
        return Layout(header, tuple(ring for _, ring in listed))

    @staticmethod
    def of_ciphertext(params: Params, shape: Shape, noise: float, tolerance: float = 0) -> Layout:
        sizes = min(noise, MOST_NOISE), min(tolerance, MOST_NOISE)
        header = _header(CIPHERTEXT, params, bytes(shape), *sizes)
        return Layout(header, (params.rings[shape.level],) * 2)

    @staticmethod
    def of_residual(params: Params, is_complex: bool, deviation: float) -> Layout:
        """The error of a bootstrap, which `decrypt` checks."""
        shape = Shape(params.bootstrap_slots, 0, is_complex)
        return Layout(_header(RESIDUAL, params, bytes(shape), deviation), (params.rings[0],) * 2)

    @property
    def offsets(self) -> list[int]:
        """Of its polys, in bytes."""
        return [*accumulate((ring.nbytes for ring in self.rings), initial=HEADER_BYTES)][:-1]

    @property
    def size(self) -> int:
        return HEADER_BYTES + sum(ring.nbytes for ring in self.rings)


def _header(magic: bytes, params: Params, shape: bytes, *sizes: float) -> Header:
    return Header(magic, 0, bytes.fromhex(params.fingerprint), bytes(KEY_BYTES), shape, *sizes)


def checksum(words: NDArray[np.uint64]) -> int:
    """Word `i` times `2i + 1`, for all that follow the checksum. An odd weight loses no change."""
    total = 0
    for start in range(PARAMS // 8, len(words), _CHUNK):
        chunk = words[start : start + _CHUNK]
        total += int(chunk @ (2 * np.arange(start, start + len(chunk), dtype=np.uint64) + 1))
    return total % 2**64
