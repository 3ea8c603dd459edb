"""The ciphertext arithmetic of CKKS. Each key switch is a call of a routine.

A ciphertext is `(c0, c1)` or `(c0, c1, c2)`, and decrypts as `c0 + c1*s + c2*s^2`. Results are
lazy, and in the NTT domain. With the defaults they equal Microsoft SEAL's, word for word.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from operator import index

from ren.ir import Node, formulas
from ren.ir.formulas import Digits, Formula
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
    return isinstance(parts, tuple | Collection) and all(isinstance(part, Poly) for part in parts)


def _parts(ct: Sequence[Poly]) -> Sequence[Poly]:
    if not _are_polys(ct):
        raise TypeError(f"a ciphertext is a tuple of polys, not {ct!r:.60}")
    return ct


def _two_parts(ct: Sequence[Poly]) -> tuple[Poly, Poly]:
    if len(_parts(ct)) != 2:
        advice = "; relinearize it first" if len(ct) == 3 else ""
        raise ValueError(f"this needs a ciphertext of two parts, not {len(ct)}{advice}")
    return ct[0], ct[1]


def _nodes(polys: Sequence[Poly], like: Poly) -> list[Node]:
    """Of polys that must agree with `like` on their device."""
    nodes = [poly._graph for poly in polys]
    devices = {like.device, *[node.facts.device for node in nodes]} - {None}
    if len(devices) > 1:
        raise ValueError(f"the devices differ: {' and '.join(sorted(map(str, devices)))}; use to()")
    return nodes


def _in_one_ring(parts: Sequence[Poly]) -> list[Node]:
    for other in parts:
        if other.ring is not parts[0].ring:
            raise ValueError(f"the rings differ: {parts[0].ring} and {other.ring}")
    return _nodes(parts, parts[0])


def _switched(
    formula: Formula, parts: Sequence[Poly], key: KeySwitchKey, *scalars: int
) -> Ciphertext:
    nodes, ring, top = _in_one_ring(parts), parts[0].ring, key.pairs[0][0].ring
    limbs = len(ring.moduli)
    if top.moduli[: -key.special][:limbs] != ring.moduli or not ring.is_quotient_of(top):
        raise ValueError(f"{ring} is not a level of the key, which is over {top}")
    polys = [poly for pair in key.pairs[: -(-limbs // key.digit)] for poly in pair]
    placed = next((part for part in parts if part.device), parts[0])
    digits = Digits(key.special, key.digit, key.residue)
    return tuple(map(Poly, formulas.call(formula, nodes, _nodes(polys, placed), digits, *scalars)))


def _check_levels_left(parts: Sequence[Poly]) -> None:
    if any(len(part.ring.moduli) == 1 for part in parts):
        raise ValueError("the ciphertext is at its last level; no prime is left to divide by")


def tensor(a: Sequence[Poly], b: Sequence[Poly]) -> Ciphertext:
    """The three-part product."""
    return tuple(map(Poly, formulas.tensor(*_in_one_ring([*_two_parts(a), *_two_parts(b)]))))


def key_switch(d: Poly, key: KeySwitchKey) -> Ciphertext:
    """A ciphertext of `d` times the secret that `key` encrypts."""
    return _switched(formulas.key_switch, [d], key)


def relinearize(ct: Sequence[Poly], key: KeySwitchKey) -> Ciphertext:
    """Two parts that decrypt as the three do. `key` encrypts `s^2`."""
    if len(_parts(ct)) != 3:
        raise ValueError(f"relinearize needs a ciphertext of three parts, not {len(ct)}")
    return _switched(formulas.relinearize, list(ct), key)


def rescale(ct: Sequence[Poly]) -> Ciphertext:
    """Each part divided by its last prime, and rounded."""
    _check_levels_left(_parts(ct))
    return tuple(map(Poly, formulas.rescale([part._graph for part in ct])))


def multiply(a: Sequence[Poly], b: Sequence[Poly], key: KeySwitchKey) -> Ciphertext:
    """The two-part product, one level down."""
    _check_levels_left(parts := [*_two_parts(a), *_two_parts(b)])
    return _switched(formulas.multiply, parts, key)


def apply_galois(ct: Sequence[Poly], g: int, key: KeySwitchKey) -> Ciphertext:
    """`X -> X^g`, with a `key` that encrypts `s(X^g)`. Rotating slots by `k` is `g = 3^k`."""
    parts = _two_parts(ct)
    if index(g) % 2 == 0:
        raise ValueError(f"an automorphism needs an odd exponent, not {g}")
    return _switched(formulas.apply_galois, parts, key, index(g) % (2 * parts[0].ring.n))
