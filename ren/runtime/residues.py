"""Between what users hold, integers and arrays, and a poly's words."""

from __future__ import annotations

from collections.abc import Sequence
from operator import index
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ren.ring import RingSpec
from ren.support.modular import crt_basis

Words = NDArray[Any]


def _integers(values: Sequence[Any] | Words, what: str) -> Words:
    try:
        return np.array([index(value) for value in values], dtype=object)
    except TypeError:
        entry, wrong = next(
            (entry, value)
            for entry, value in enumerate(values)
            if not hasattr(value, "__index__") or isinstance(value, np.ndarray)
        )
        if isinstance(wrong, list | tuple | np.ndarray):
            raise ValueError(f"{what} must be one-dimensional") from None
        found = f"{type(wrong).__name__}: entry {entry} is {wrong!r:.40}"
        raise TypeError(f"{what} must be integers, not {found}") from None


def from_coefficients(data: object, ring: RingSpec) -> Words:
    if not isinstance(data, list | tuple | range | np.ndarray):
        raise TypeError(f"coefficients come in a list or an array, not in {type(data).__name__}")
    if isinstance(data, np.ndarray) and data.ndim != 1:
        raise ValueError(f"coefficients must be one-dimensional, not of shape {data.shape}")
    if len(data) != ring.n:
        raise ValueError(f"the ring has {ring.n} coefficients, but {len(data)} were given")
    if isinstance(data, np.ndarray) and data.dtype.kind in "iu":
        values = data.astype(f"{data.dtype.kind}8")
    elif isinstance(data, np.ndarray) and data.dtype.kind == "f":
        if len(wrong := np.flatnonzero(~np.isfinite(data) | (data != np.trunc(data)))):
            raise ValueError(f"coefficient {wrong[0]} is {data[wrong[0]]}, not a whole number")
        values = np.array([int(value) for value in data], dtype=object)
    else:
        values = _integers(data, "coefficients")
    return np.array([values % prime for prime in ring.moduli], dtype=ring.dtype.value)


def to_coefficients(words: Words, ring: RingSpec) -> list[int]:
    terms = (row.astype(object) * b for row, b in zip(words, crt_basis(ring.moduli), strict=True))
    return [value % ring.q for value in np.asarray(sum(terms)).tolist()]


def checked(data: object, ring: RingSpec) -> Words:
    """`data` as an array, once it is known to hold `(L, n)` residues."""
    array = np.asarray(data) if isinstance(data, np.ndarray) else np.array(data, dtype=object)
    shape = (len(ring.moduli), ring.n)
    if array.shape != shape:
        raise ValueError(f"the residues must have shape {shape}, not {array.shape}")
    if array.dtype.kind == "O":
        array = _integers(array.reshape(-1), "residues").reshape(shape)
    elif array.dtype.kind not in "iu":
        raise TypeError(f"residues must be integers, not {array.dtype}")
    for limb, (row, prime) in enumerate(zip(array, ring.moduli, strict=True)):
        if int(row.max()) >= prime or (array.dtype.kind != "u" and row.min() < 0):
            entry, value = next((j, v) for j, v in enumerate(row.tolist()) if not 0 <= v < prime)
            raise ValueError(f"residue [{limb}, {entry}] is {value}, outside [0, {prime})")
    return array
