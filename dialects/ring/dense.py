"""A constant poly's residues as an attribute: an `L x n` tensor of its ring's words."""

from __future__ import annotations

import struct

from xdsl.dialects.builtin import IntegerType, TensorType
from xdsl.utils.exceptions import VerifyException

from ren.dialects.resources import Elements, bytes_of, elements_attr
from ren.ring import RingSpec


def _tensor_type(ring: RingSpec) -> TensorType[IntegerType]:
    return TensorType(IntegerType(ring.dtype.bits), (len(ring.moduli), ring.n))


def residues_attr(words: bytes, ring: RingSpec) -> Elements:
    return elements_attr(words, _tensor_type(ring))


def verify_residues(residues: Elements, ring: RingSpec) -> None:
    words = bytes_of(residues)
    if residues.type != _tensor_type(ring) or len(words) != ring.nbytes:
        raise VerifyException(f"needs residues that fill a {_tensor_type(ring)}")
    limbs = struct.iter_unpack(f"<{ring.n}{'Q' if ring.dtype.bits == 64 else 'I'}", words)
    for prime, limb in zip(ring.moduli, limbs, strict=True):
        if max(limb) >= prime:
            raise VerifyException(f"has a residue outside [0, {prime})")
