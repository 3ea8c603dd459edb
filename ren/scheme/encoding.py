"""Between vectors and the coefficients of a poly. Slot `j` is the value at `zeta^(5^j)`.

A vector is padded with zeros to its period `p`, a power of two, and repeated through the slots. So
its poly has only `2p` coefficients, evenly spaced, and those are all that is transformed.
"""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ren.ring import RingSpec
from ren.support.modular import balanced, crt_basis, powers

Floats = NDArray[np.float64]
Vector = NDArray[Any]
"""Of 64-bit floats, or of complex numbers made of them."""


def period_of(length: int) -> int:
    return 1 << (length - 1).bit_length()


def as_vector(values: ArrayLike, slots: int) -> Vector:
    """A number or a vector as users give it, once it is known to be finite and to fit."""
    if np.ma.is_masked(values):
        raise ValueError("a masked array has entries with no value; fill them first")
    array = np.asarray(values)
    if array.dtype.kind not in "biufc":
        raise TypeError(f"the values must be real or complex numbers, not {array.dtype.name}")
    if array.ndim > 1:
        raise ValueError(f"the values must be a vector, not of shape {array.shape}; flatten them")
    if not 1 <= array.size <= slots:
        raise ValueError(f"a vector has from 1 to {slots} values here, not {array.size}")
    vector = array.astype(complex if array.dtype.kind == "c" else float, copy=False).reshape(-1)
    if not (finite := np.isfinite(vector)).all():
        raise ValueError(f"value {finite.argmin()} is {vector[finite.argmin()]}, not finite")
    return vector


@lru_cache(maxsize=32)
def transform_tables(period: int) -> tuple[NDArray[np.intp], Vector]:
    """Where the transform has each slot, and the powers of `zeta`.

    With `w[k] = c[k] + 1j*c[k + p]`, the value at `zeta^(4t + 1)` is entry `t` of the inverse
    transform of `w[k] * zeta^k`.
    """
    places = np.array(powers(5, period, 4 * period), dtype=np.intp) // 4
    return places, np.exp(0.5j * np.pi / period * np.arange(period))


def to_coefficients(vector: Vector, scale: float) -> Floats:
    """The `2p` coefficients, rounded."""
    period = period_of(len(vector))
    places, twist = transform_tables(period)
    spectrum = np.zeros(period, dtype=complex)
    spectrum[places[: len(vector)]] = vector
    folded = np.fft.fft(spectrum, out=spectrum)
    folded *= twist.conj()
    coefficients: Floats = np.concatenate([folded.real, folded.imag])
    coefficients *= scale / period
    return np.rint(coefficients, out=coefficients)


def to_slots(coefficients: Floats, scale: float) -> Vector:
    """The `p` complex values that `2p` coefficients stand for."""
    period = len(coefficients) // 2
    places, twist = transform_tables(period)
    folded = np.empty(period, dtype=complex)
    folded.real, folded.imag = coefficients[:period], coefficients[period:]
    folded *= twist
    slots: Vector = np.fft.ifft(folded, norm="forward", out=folded)[places]
    slots *= 1 / scale
    return slots


def to_residues(integers: NDArray[Any], ring: RingSpec) -> NDArray[np.uint64]:
    """The `(L, n)` words of evenly spaced coefficients, which may be whole floats of any size."""
    words = np.zeros((len(ring.moduli), ring.n), dtype=np.uint64)
    rows = words.view(np.int64)[:, :: ring.n // len(integers)]
    if np.abs(integers).max() < 2.0**63:
        small = integers.astype(np.int64, copy=False)
        for row, prime in zip(rows, ring.moduli, strict=True):
            np.subtract(small, small // prime * prime, out=row)  # `%` is not vectorized.
    else:
        large = np.array([int(value) for value in integers.tolist()], dtype=object)
        for row, prime in zip(rows, ring.moduli, strict=True):
            row[:] = large % prime
    return words


def from_residues(words: NDArray[Any], moduli: tuple[int, ...]) -> Floats:
    """The balanced integers that the columns stand for, as the nearest floats."""
    basis, modulus = crt_basis(moduli), int(np.prod(moduli, dtype=object))
    total = sum(row.astype(object) * factor for row, factor in zip(words, basis, strict=True))
    return np.array([float(balanced(value, modulus)) for value in np.asarray(total)])


def encode(vector: Vector, scale: float, ring: RingSpec) -> NDArray[np.uint64]:
    """The `(L, n)` residues of the coefficients. They wrap if they outgrow the ring."""
    if not 1 <= len(vector) <= ring.n // 2:
        raise ValueError(f"a vector has from 1 to {ring.n // 2} values here, not {len(vector)}")
    with np.errstate(over="ignore", invalid="ignore"):
        coefficients = to_coefficients(vector, scale)
    if not np.isfinite(coefficients).all():
        raise ValueError("the values are not finite, or too large to encode")
    return to_residues(coefficients, ring)


def decode(words: NDArray[Any], scale: float, ring: RingSpec, length: int) -> Vector:
    """The inverse of `encode`, as complex numbers. Each is the mean of its copies."""
    spaced = words[:, :: ring.n // (2 * period_of(length))]
    return to_slots(from_residues(spaced, ring.moduli), scale)[:length]
