"""Between what users hold, integers and arrays, and a poly's words."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from operator import index
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ren.ring import RingSpec
from ren.support.modular import crt_basis

Words = NDArray[Any]


def _integer(value: Any) -> int:
    is_whole = isinstance(value, float | np.floating) and value.is_integer()
    return int(value) if is_whole else index(value)


def _integers(values: Sequence[Any] | Words, what: str) -> Words:
    with suppress(TypeError):  # The usual case, at twice the speed.
        return np.array([index(value) for value in values], dtype=object)
    integers = np.empty(len(values), dtype=object)
    for entry, value in enumerate(values):
        try:
            integers[entry] = _integer(value)
        except TypeError:
            if isinstance(value, list | tuple | np.ndarray):
                raise ValueError(f"{what} must be one-dimensional") from None
            if isinstance(value, float | np.floating):
                raise ValueError(f"{what}: entry {entry} is {value}, not a whole number") from None
            found = f"{type(value).__name__}: entry {entry} is {value!r:.40}"
            raise TypeError(f"{what} must be integers, not {found}") from None
    return integers


def _check_unrounded(residues: Words) -> None:
    """Unlike a coefficient, a residue that is only near its value is worthless."""
    for value in residues.flat:
        if isinstance(value, float | np.floating) and abs(np.spacing(value)) > 1:
            raise ValueError(f"the residue {value} is a float too large to be exact; use integers")


def from_coefficients(data: object, ring: RingSpec) -> Words:
    if not isinstance(data, list | tuple | range | np.ndarray):
        raise TypeError(f"coefficients come in a list or an array, not in {type(data).__name__}")
    if isinstance(data, np.ndarray) and data.ndim != 1:
        raise ValueError(f"coefficients must be one-dimensional, not of shape {data.shape}")
    if len(data) != ring.n:
        raise ValueError(f"the ring has {ring.n} coefficients, but {len(data)} were given")
    if isinstance(data, np.ndarray) and data.dtype.kind in "iu":
        values = data.astype(f"{data.dtype.kind}8")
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
    if array.dtype.kind in "Of":
        _check_unrounded(array)
        array = _integers(array.reshape(-1), "residues").reshape(shape)
    elif array.dtype.kind not in "iu":
        raise TypeError(f"residues must be integers, not {array.dtype}")
    for limb, (row, prime) in enumerate(zip(array, ring.moduli, strict=True)):
        if int(row.max()) >= prime or (array.dtype.kind != "u" and row.min() < 0):
            entry, value = next((j, v) for j, v in enumerate(row.tolist()) if not 0 <= v < prime)
            raise ValueError(f"residue [{limb}, {entry}] is {value}, outside [0, {prime})")
    return array
