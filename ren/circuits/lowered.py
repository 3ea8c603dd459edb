"""A circuit once it is a program of ring routines, and the constants that this takes."""

from __future__ import annotations

from typing import NamedTuple

from ren.circuits.constants import Array, Constant
from ren.circuits.keys import Key
from ren.ir.function import Function
from ren.ring import RingSpec
from ren.scheme.encoding import encode


class Plaintext(NamedTuple):
    values: Constant
    scale: float
    ring: RingSpec

    def residues(self) -> Array:
        return encode(self.values.array, self.scale, self.ring)


class KeyPoly(NamedTuple):
    key: Key
    digit: int
    half: int


class Routines(NamedTuple):
    """A circuit as calls. All of its arguments are in the NTT domain."""

    function: Function
    constants: list[KeyPoly | Plaintext]
    """What it takes after the ciphertexts' parts."""
