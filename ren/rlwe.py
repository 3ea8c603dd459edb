"""The ciphertext arithmetic of CKKS, written in `Poly` operations alone.

A ciphertext is `(c0, c1)` or `(c0, c1, c2)`, and decrypts as `c0 + c1*s + c2*s^2`. Results are
lazy, and in the NTT domain. With the defaults they equal Microsoft SEAL's, word for word.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add

from ren.poly import Poly
from ren.ring import Residue

__all__ = [
    "KeySwitchKey",
    "apply_galois",
    "key_switch",
    "multiply",
    "relinearize",
    "rescale",
    "tensor",
]

Ciphertext = tuple[Poly, ...]


@dataclass(frozen=True)
class KeySwitchKey:
    """A pair `(b, a)` for each digit of `digit` limbs, over the top level's moduli followed by
    `special` more. `BALANCED` digits let rotations of one ciphertext share their lifts."""

    pairs: Sequence[Sequence[Poly]]
    special: int = 1
    digit: int = 1
    residue: Residue = Residue.NONNEGATIVE

    def __post_init__(self) -> None:
        pairs = tuple(map(tuple, self.pairs))
        object.__setattr__(self, "pairs", pairs)
        object.__setattr__(self, "residue", Residue(self.residue))
        if not pairs or any(len(pair) != 2 or not _are_polys(pair) for pair in pairs):
            raise ValueError("a key is one pair of polys (b, a) for each digit")
        ring = pairs[0][0].ring
        if any(poly.ring is not ring for pair in pairs for poly in pair):
            raise ValueError("all polys of a key must be in one ring")
        limbs = len(ring.moduli) - self.special
        if self.special < 1 or self.digit < 1 or limbs < 1:
            raise ValueError(
                "a key needs a special prime, another prime, and digits of a limb or more"
            )
        if len(pairs) != (digits := -(-limbs // self.digit)):
            raise ValueError(
                f"{limbs} limbs in digits of {self.digit} need {digits} pairs, not {len(pairs)}"
            )


def _are_polys(parts: object) -> bool:
    return isinstance(parts, Collection) and all(isinstance(part, Poly) for part in parts)


def _parts(ct: Sequence[Poly]) -> Sequence[Poly]:
    if not _are_polys(ct):
        raise TypeError(f"a ciphertext is a tuple of polys, not {ct!r:.60}")
    return ct


def _two_parts(ct: Sequence[Poly]) -> tuple[Poly, Poly]:
    if len(_parts(ct)) != 2:
        advice = "; relinearize it first" if len(ct) == 3 else ""
        raise ValueError(f"this needs a ciphertext of two parts, not {len(ct)}{advice}")
    return ct[0], ct[1]


def _in_ntt(*parts: Poly) -> Ciphertext:
    return tuple(part.ntt() for part in parts)


def tensor(a: Sequence[Poly], b: Sequence[Poly]) -> Ciphertext:
    """The three-part product."""
    (a0, a1), (b0, b1) = _two_parts(a), _two_parts(b)
    return _in_ntt(a0 * b0, a0 * b1 + a1 * b0, a1 * b1)


def key_switch(d: Poly, key: KeySwitchKey) -> Ciphertext:
    """A ciphertext of `d` times the secret that `key` encrypts."""
    ring, top = d.ring, key.pairs[0][0].ring
    limbs = len(ring.moduli)
    if top[: -key.special][:limbs] is not ring:
        raise ValueError(f"{ring} is not a level of the key, which is over {top}")
    extended = ring.with_moduli(ring.moduli + top.moduli[-key.special :])
    digits = [
        d.to_quotient_ring(ring[first : first + key.digit]).lift_to_ring(extended, key.residue)
        for first in range(0, limbs, key.digit)
    ]

    def inner_product(side: int) -> Poly:
        factors = (pair[side].to_quotient_ring(extended) for pair in key.pairs)
        return reduce(add, map(Poly.__mul__, digits, factors))

    return _in_ntt(*(inner_product(side).rescale(ring.moduli) for side in (0, 1)))


def relinearize(ct: Sequence[Poly], key: KeySwitchKey) -> Ciphertext:
    """Two parts that decrypt as the three do. `key` encrypts `s^2`."""
    if len(_parts(ct)) != 3:
        raise ValueError(f"relinearize needs a ciphertext of three parts, not {len(ct)}")
    k0, k1 = key_switch(ct[2], key)
    return _in_ntt(ct[0] + k0, ct[1] + k1)


def rescale(ct: Sequence[Poly]) -> Ciphertext:
    """Each part divided by its last prime, and rounded."""
    if any(len(part.ring.moduli) == 1 for part in _parts(ct)):
        raise ValueError("the ciphertext is at its last level; no prime is left to divide by")
    return _in_ntt(*(part.rescale(part.ring.moduli[:-1]) for part in ct))


def multiply(a: Sequence[Poly], b: Sequence[Poly], key: KeySwitchKey) -> Ciphertext:
    """The two-part product, one level down."""
    return rescale(relinearize(tensor(a, b), key))


def apply_galois(ct: Sequence[Poly], g: int, key: KeySwitchKey) -> Ciphertext:
    """`X -> X^g`, with a `key` that encrypts `s(X^g)`. Rotating slots by `k` is `g = 3^k`."""
    t0, t1 = (part.automorphism(g) for part in _two_parts(ct))
    k0, k1 = key_switch(t1, key)
    return _in_ntt(t0 + k0, k1)
