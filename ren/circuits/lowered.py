"""A circuit once it is a program of ring routines, and the constants that this takes."""

from __future__ import annotations

from typing import NamedTuple

from ren.circuits.constants import Array, Constant
from ren.circuits.keys import Key
from ren.ir.function import Function
from ren.ring import Domain, RingSpec
from ren.scheme.encoding import encode
from ren.scheme.packing import packed


class Plaintext(NamedTuple):
    values: Constant
    scale: float
    ring: RingSpec
    domain: Domain = Domain.NTT
    """Coefficients are the compact form, in just the limbs that their size needs."""

    @property
    def is_packed(self) -> bool:
        """It holds several vectors, and its `residues` are NTT slots instead of coefficients."""
        return self.values.array.ndim > 1

    def residues(self) -> Array:
        return (packed if self.is_packed else encode)(self.values.array, self.scale, self.ring)


class KeyPoly(NamedTuple):
    key: Key
    digit: int
    half: int


class Routines(NamedTuple):
    """A circuit as calls. It gives the parts of each result, then of each bootstrap's residual."""

    function: Function
    constants: list[KeyPoly | Plaintext]
    """What it takes after the ciphertexts' parts."""
