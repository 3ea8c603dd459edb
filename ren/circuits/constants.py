"""The clear data of a circuit."""

from __future__ import annotations

from fractions import Fraction
from hashlib import sha256
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ren.scheme.encoding import period_of

Array = NDArray[Any]
MAX_INTEGER = 2**53
"""From here on every float is whole, whatever it stands for."""


def padded(rows: Array, length: int) -> Array:
    """Rows of `length` values, or of one for them all, with their zeros."""
    whole = np.zeros((*rows.shape[:-1], period_of(length)), rows.dtype)
    whole[..., :length] = rows
    return whole


def repeated(rows: Array, period: int) -> Array:
    """The first `period` slots."""
    copies = period // rows.shape[-1]
    return np.tile(rows, copies) if copies > 1 else rows[..., :period]


class Constant:
    """A frozen copy of a number or an array, in doubles. It compares by value."""

    __slots__ = ("array", "digest")

    def __init__(self, values: ArrayLike) -> None:
        # NumPy keeps a fraction, or an integer past 64 bits, as an object.
        given = np.asarray(float(values) if isinstance(values, int | Fraction) else values)
        if np.ma.is_masked(values) or given.dtype.kind not in "biufc":
            kind = "masked entries" if np.ma.is_masked(values) else f"{given.dtype} data"
            raise TypeError(f"a clear operand must hold numbers, not {kind}")
        self.array: Array = given.astype(complex if given.dtype.kind == "c" else float, order="C")
        if not np.isfinite(self.array).all():
            raise ValueError("a clear operand holds NaN or infinity, which cannot be encoded")
        self.array.flags.writeable = False
        header = f"{self.array.dtype.kind}{self.array.shape}".encode()
        (hashed := sha256(header)).update(self.array.reshape(-1).view(np.uint8).data)
        self.digest = hashed.hexdigest()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Constant) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    def __repr__(self) -> str:
        return f"Constant({self.array.item() if self.is_number else self.array.shape})"

    @property
    def is_number(self) -> bool:
        return self.array.ndim == 0

    @property
    def is_complex(self) -> bool:
        return bool(self.array.dtype.kind == "c")

    @property
    def is_integer(self) -> bool:
        """A number `a + bi` with whole `a` and `b`. A product with one is exact."""
        if not self.is_number:
            return False
        number = complex(self.array)
        return all(part % 1 == 0 and abs(part) < MAX_INTEGER for part in (number.real, number.imag))


class Diagonals(NamedTuple):
    """The sum over `i` of `rows[i]` times the slots rotated left by `offsets[i]`."""

    rows: Constant
    offsets: tuple[int, ...]
    baby: int
    """Each rotation is a baby step below this, and then a giant step that is a multiple of it."""

    @property
    def baby_steps(self) -> list[int]:
        return sorted({offset % self.baby for offset in self.offsets})

    @property
    def giant_steps(self) -> list[int]:
        return sorted({offset - offset % self.baby for offset in self.offsets})
