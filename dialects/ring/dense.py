"""A constant poly's residues as an attribute: an `L x n` tensor of its ring's words."""

from __future__ import annotations

import struct

from xdsl.dialects.builtin import BytesAttr, DenseIntOrFPElementsAttr, IntegerType, TensorType
from xdsl.utils.exceptions import VerifyException

from ren.ring import RingSpec


def _tensor_type(ring: RingSpec) -> TensorType[IntegerType]:
    return TensorType(IntegerType(ring.dtype.bits), (len(ring.moduli), ring.n))


def residues_attr(words: bytes, ring: RingSpec) -> DenseIntOrFPElementsAttr:
    return DenseIntOrFPElementsAttr(_tensor_type(ring), BytesAttr(words))


def verify_residues(residues: DenseIntOrFPElementsAttr, ring: RingSpec) -> None:
    if residues.type != _tensor_type(ring) or len(residues.data.data) != ring.nbytes:
        raise VerifyException(f"needs residues that fill a {_tensor_type(ring)}")
    limbs = struct.iter_unpack(
        f"<{ring.n}{'Q' if ring.dtype.bits == 64 else 'I'}", residues.data.data
    )
    for prime, limb in zip(ring.moduli, limbs, strict=True):
        if max(limb) >= prime:
            raise VerifyException(f"has a residue outside [0, {prime})")
