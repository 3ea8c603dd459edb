"""Keys and ciphertexts as bytes, for and from the C functions of a circuit's object."""

from __future__ import annotations

from collections.abc import Iterable
from math import isfinite, sqrt
from secrets import randbits

import numpy as np

from ren.ckks.ciphertext import Ciphertext
from ren.ckks.circuit import Circuit
from ren.ckks.interface import Interface, encryption_key_layout
from ren.ckks.operands import key_poly
from ren.ckks.public import PublicKeys
from ren.ckks.residuals import NAME_BITS, Residual, is_deviation, merged
from ren.errors import RenError
from ren.poly import Poly
from ren.ring import Domain
from ren.runtime.memory import require_memory
from ren.scheme import messages
from ren.scheme.messages import Header, Layout, Shape
from ren.scheme.params import Params

__all__ = ["pack_arguments", "pack_encryption_key", "pack_keys", "unpack"]


def _packed(layout: Layout, key: str, polys: Iterable[Poly]) -> bytearray:
    require_memory(layout.size)
    data = bytearray(layout.size)
    data[: messages.HEADER_BYTES] = bytes(layout.header._replace(key=bytes.fromhex(key)))
    words = np.frombuffer(data, "<u8")
    for poly, ring, start in zip(polys, layout.rings, layout.offsets, strict=True):
        residues = poly.to_quotient_ring(ring).residues(Domain.NTT)
        words[start // 8 :][: residues.size] = residues.reshape(-1)
    words[messages.CHECKSUM // 8] = messages.checksum(words)
    return data


def _check_public(keys: object) -> None:
    if not isinstance(keys, PublicKeys):
        raise TypeError(f"only public keys can be packed, not {type(keys).__name__}")


def pack_keys(circuit: Circuit, keys: PublicKeys) -> bytearray:
    """What the circuit's object needs of `keys`."""
    interface = Interface(circuit)
    _check_public(keys)
    for key in circuit._check_keys(keys):
        raise ValueError(
            f"an object needs the very key for {key}; make it with secret.public_keys(circuit)"
        )
    polys = (key_poly(keys, which) for which in interface.key_polys)
    return _packed(interface.keys, keys.fingerprint, polys)


def pack_encryption_key(keys: PublicKeys) -> bytearray:
    """For an object that `ren-translate --client` made."""
    _check_public(keys)
    return _packed(encryption_key_layout(keys.params), keys.fingerprint, keys.encryption)


def pack_arguments(circuit: Circuit, *arguments: Ciphertext) -> bytearray:
    """One after the other, each at the level where the circuit takes it."""
    layouts, data = Interface(circuit).arguments, bytearray()
    circuit._check_ciphertexts(arguments, None)
    for position, (ct, wanted) in enumerate(zip(arguments, layouts, strict=True)):
        shape = Shape.of(wanted.header.shape)
        if ct.level < shape.level:
            raise ValueError(
                f"the object of @{circuit.name} takes argument {position} at level {shape.level}, "
                f"and this has only {ct.level} left"
            )
        if ct.residuals:
            raise ValueError(
                f"argument {position} has been bootstrapped, and an object would not pass on what "
                "decrypt needs to check that; compile both steps as one circuit"
            )
        # The imaginary parts of real values are as noisy as those are.
        noise = ct.noise * sqrt(1 + (shape.is_complex and not ct.is_complex))
        layout = Layout.of_ciphertext(ct.params, shape, noise)
        data += _packed(layout, ct.fingerprint, ct._at_level(shape.level).parts)
    return data


def unpack(data: bytes | bytearray | memoryview, params: Params) -> list[Ciphertext]:
    """The ciphertexts that follow each other in `data`. Anything else is a `RenError`."""
    if not isinstance(params, Params):
        raise TypeError(f"unpack needs Params, such as secret.params, not {type(params).__name__}")
    rest, found = memoryview(data).cast("B"), list[Ciphertext]()
    residuals: dict[bytes, list[Residual]] = {}
    is_whole = False
    while rest or not is_whole:
        try:
            header, layout = _read_header(rest, params)
            parts, earlier = _read_parts(rest, header, layout), residuals.setdefault(header.key, [])
            if is_whole := header.magic == messages.CIPHERTEXT:
                found.append(_ciphertext(header, parts, earlier, params))
            else:
                is_complex, name = Shape.of(header.shape).is_complex, randbits(NAME_BITS)
                earlier.append(Residual(parts, bool(is_complex), header.noise, frozenset([name])))
        except ValueError as error:
            raise RenError(f"cannot unpack ciphertext {len(found)}: {error}") from None
        rest = rest[layout.size :]
    return found


def _read_header(data: memoryview, params: Params) -> tuple[Header, Layout]:
    if len(data) < messages.HEADER_BYTES:
        raise ValueError(f"it is cut short, at {len(data)} bytes")
    header = Header.of(data)
    if header.magic not in (messages.CIPHERTEXT, messages.RESIDUAL):
        raise ValueError(f"it is {messages.KINDS.get(header.magic, 'no message of layout 1')}")
    if header.params.hex() != params.fingerprint:
        raise ValueError(
            f"its parameters have the fingerprint {header.params.hex()}, "
            f"and {params} have {params.fingerprint}"
        )
    length, level, is_complex, _ = shape = Shape.of(header.shape)
    is_valid = 1 <= length <= params.slots and level <= params.depth and is_complex < 2
    is_valid &= all(isfinite(it) and it >= 0 for it in (header.noise, header.tolerance))
    if header.magic == messages.RESIDUAL:
        is_valid &= (length, level) == (params.bootstrap_slots, 0) and is_deviation(header.noise)
    if not is_valid:
        raise ValueError("its header is damaged")
    return header, Layout.of_ciphertext(params, shape, header.noise)


def _read_parts(data: memoryview, header: Header, layout: Layout) -> tuple[Poly, ...]:
    if len(data) < layout.size:
        raise ValueError(f"it is cut short, at {len(data)} of {layout.size} bytes")
    words, ring = np.frombuffer(data[: layout.size], "<u8"), layout.rings[0]
    if messages.checksum(words) != header.checksum:
        raise ValueError("it is damaged: its checksum does not match")
    parts = words[messages.HEADER_BYTES // 8 :].reshape(2, -1, ring.n)
    return tuple(Poly.from_residues(part, ring, Domain.NTT) for part in parts)


def _ciphertext(
    header: Header, parts: tuple[Poly, ...], earlier: list[Residual], params: Params
) -> Ciphertext:
    length, _, is_complex, count = Shape.of(header.shape)
    if count > len(earlier):
        raise ValueError(
            f"it must follow the residuals of its bootstraps: {count}, not {len(earlier)}"
        )
    return Ciphertext(
        params=params,
        fingerprint=header.key.hex(),
        parts=parts,
        length=length,
        is_complex=bool(is_complex),
        noise=header.noise,
        tolerance=header.tolerance or None,
        residuals=merged(earlier[len(earlier) - count :]),
    )
