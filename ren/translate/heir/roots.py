"""The roots of unity that HEIR's transforms use."""

from __future__ import annotations

from functools import lru_cache
from itertools import count
from math import gcd

from xdsl.dialects.builtin import IntegerAttr
from xdsl.ir import Operation

from ren.ring import RingSpec
from ren.support.modular import is_prime
from ren.translate.heir.dialects.attributes import ModValueAttr, RootAttr
from ren.translate.heir.refusal import Refusal
from ren.translate.heir.rings import transform_ring
from ren.translate.heir.words import from_residues

TRANSFORMS = ("polynomial.ntt", "polynomial.intt")


def _prime_factors(number: int) -> set[int]:
    """By Pollard's rho, since `q - 1` can have two factors too large for trial division."""
    if number == 1 or is_prime(number):
        return {number} - {1}
    divisor = 2 if number % 2 == 0 else number
    increments = count(1)
    while divisor == number:
        slow, fast, step, divisor = 2, 2, next(increments), 1
        while divisor == 1:
            slow, fast = (slow**2 + step) % number, ((fast**2 + step) ** 2 + step) % number
            divisor = gcd(slow - fast, number)
    return _prime_factors(divisor) | _prime_factors(number // divisor)


@lru_cache(maxsize=1024)
def default_root(n: int, prime: int) -> int:
    """What `--attach-ntt-roots` picks: a power of the smallest generator."""
    cofactors = [(prime - 1) // factor for factor in _prime_factors(prime - 1)]
    generator = next(g for g in count(2) if all(pow(g, e, prime) != 1 for e in cofactors))
    return pow(generator, (prime - 1) // (2 * n), prime)


def forward_root(op: Operation) -> int:
    """Of a transform, modulo `Q`. The root that is written on an `intt` is its inverse."""
    ring, written = transform_ring(op.operands[0].type), op.properties.get("root")
    if not isinstance(written, RootAttr):
        return from_residues([default_root(ring.n, prime) for prime in ring.moduli], ring.moduli)
    root = _value(written, ring)
    if written.data.degree != 2 * ring.n or pow(root, ring.n, ring.q) != ring.q - 1:
        residues = ", ".join(f"{root % prime} mod {prime}" for prime in ring.moduli)
        raise Refusal(
            f"x**{ring.n} + 1 needs a primitive root of degree {2 * ring.n}, "
            f"and {residues} with degree {written.data.degree} is not one"
        )
    return pow(root, -1 if op.name == "polynomial.intt" else 1, ring.q)


def _value(root: RootAttr, ring: RingSpec) -> int:
    value = root.data.value
    if isinstance(value, IntegerAttr):
        return int(value.value.data)
    limbs = (value.data,) if isinstance(value, ModValueAttr) else value.data
    if (moduli := tuple(limb.type.data.value for limb in limbs)) != ring.moduli:
        raise Refusal(f"its root is modulo {list(moduli)}, but its ring {list(ring.moduli)}")
    return from_residues([limb.value for limb in limbs], moduli)


class UsualRoots:
    """For evaluations that no transform has touched yet: the root that the first one will use."""

    def __init__(self, *scopes: Operation) -> None:
        self._roots: dict[tuple[int, int], int] = {}
        for op in (op for scope in scopes for op in scope.walk() if op.name in TRANSFORMS):
            try:
                ring, root = transform_ring(op.operands[0].type), forward_root(op)
            except Refusal:
                continue  # It is reported when the op is reached.
            for prime in ring.moduli:
                self._roots.setdefault((ring.n, prime), root)

    def __call__(self, ring: RingSpec) -> int:
        roots = [self._roots.get((ring.n, p)) or default_root(ring.n, p) for p in ring.moduli]
        return from_residues(roots, ring.moduli)
