"""Tensors of constants. A large one is a resource, which the text holds once, at its end."""

from __future__ import annotations

from hashlib import sha256
from typing import Any

from xdsl.dialect_interfaces.op_asm import OpAsmDialectInterface
from xdsl.dialects.builtin import (
    Builtin,
    BytesAttr,
    DenseIntOrFPElementsAttr,
    DenseResourceAttr,
    TensorType,
)
from xdsl.utils.exceptions import VerifyException

Elements = DenseIntOrFPElementsAttr | DenseResourceAttr
MAX_INLINE_BYTES = 1024
_ALIGNMENT = (8).to_bytes(4, "little")
"""A blob starts with it."""


def _blobs() -> OpAsmDialectInterface:
    blobs = Builtin.get_interface(OpAsmDialectInterface)
    assert blobs is not None
    return blobs


def elements_attr(data: bytes, type_: TensorType[Any]) -> Elements:
    if len(data) <= MAX_INLINE_BYTES:
        return DenseIntOrFPElementsAttr(type_, BytesAttr(data))
    name, blob = f"blob_{sha256(data).hexdigest()[:16]}", f"0x{(_ALIGNMENT + data).hex().upper()}"
    if _blobs().lookup(name) != blob:
        _blobs().parse_resource(name := _blobs().declare_resource(name), blob)
    return DenseResourceAttr.from_params(name, type_)


def bytes_of(elements: Elements) -> bytes:
    if isinstance(elements, DenseIntOrFPElementsAttr):
        return elements.data.data
    name = elements.resource_handle.data
    if not (blob := _blobs().lookup(name)):
        raise VerifyException(f"needs the resource '{name}', which the text does not hold")
    try:
        return bytes.fromhex(blob.removeprefix("0x"))[len(_ALIGNMENT) :]
    except ValueError:
        raise VerifyException(f"needs the resource '{name}' to be hexadecimal bytes") from None
