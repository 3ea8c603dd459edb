"""The ring's operations on Python integers, straight from their definitions.

A poly is an `(L, n)` array of objects. Nothing here is shared with the compiled path.
"""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ren.ir.op import run_and_place
from ren.ring import Domain, RingSpec
from ren.support.modular import bit_reversal, crt_basis, powers, smallest_root

Integers = NDArray[Any]


def integers(values: Any) -> Integers:
    return np.array(values, dtype=object)


def moduli_column(ring: RingSpec) -> Integers:
    return integers(ring.moduli)[:, None]


def to_residues(coefficients: Integers, ring: RingSpec) -> Integers:
    return integers(coefficients[None, :] % moduli_column(ring))


def to_coefficients(residues: Integers, ring: RingSpec) -> Integers:
    """Each in `[0, Q)`."""
    return integers((residues * integers(crt_basis(ring.moduli))[:, None]).sum(axis=0) % ring.q)


def centered(values: Integers, modulus: int) -> Integers:
    return integers((values + modulus // 2) % modulus - modulus // 2)


def constant(value: int, n: int, domain: Domain) -> Integers:
    return integers([value] + [value if domain is Domain.NTT else 0] * (n - 1))


@lru_cache(maxsize=64)
def _root_powers(n: int, prime: int) -> Integers:
    return integers(powers(smallest_root(n, prime), 2 * n, prime))


def _slot_exponents(n: int) -> NDArray[np.int64]:
    return 2 * np.array(bit_reversal(n), dtype=np.int64) + 1


def monomial(exponent: int, n: int, prime: int) -> Integers:
    """The NTT of `X^exponent`."""
    return _root_powers(n, prime)[_slot_exponents(n) * (exponent % (2 * n)) % (2 * n)]


def _split_roots(n: int, blocks: int) -> NDArray[np.int64]:
    """Block `i` is a residue modulo `X^m - r^2`, and this is the exponent of its `r`."""
    return np.array(bit_reversal(n)[blocks : 2 * blocks], dtype=np.int64)[:, None]


def ntt(limb: Integers, prime: int) -> Integers:
    n, blocks = len(limb), 1
    while blocks < n:
        low, high = limb.reshape(blocks, 2, -1).swapaxes(0, 1)
        high = high * _root_powers(n, prime)[_split_roots(n, blocks)] % prime
        limb, blocks = np.stack([low + high, low - high], axis=1).reshape(n), 2 * blocks
    return limb % prime


def intt(limb: Integers, prime: int) -> Integers:
    n = len(limb)
    blocks = n // 2
    while blocks:
        plus, minus = limb.reshape(blocks, 2, -1).swapaxes(0, 1)
        high = (plus - minus) * _root_powers(n, prime)[-_split_roots(n, blocks)] % prime
        limb, blocks = np.stack([plus + minus, high], axis=1).reshape(n), blocks // 2
    return integers(limb * pow(n, -1, prime) % prime)


def automorphism(limb: Integers, prime: int, k: int, domain: Domain) -> Integers:
    n = len(limb)
    k %= 2 * n
    if domain is Domain.NTT:
        return integers(limb[np.array(bit_reversal(n))[_slot_exponents(n) * k % (2 * n) // 2]])
    exponents = np.arange(n) * k % (2 * n)
    result = np.empty_like(limb)
    result[exponents % n] = np.where(exponents < n, limb, -limb)
    return result % prime


def from_bytes(words: bytes, ring: RingSpec) -> Integers:
    return integers(np.frombuffer(words, f"<u{ring.dtype.itemsize}").reshape(-1, ring.n))


def _natural_order(root: int, n: int, prime: int) -> NDArray[np.int64]:
    """For each `j`, the slot that holds the value at `root^(2j+1)`."""
    slots = {point: slot for slot, point in enumerate(monomial(1, n, prime))}
    return np.array([slots[point] for point in powers(root * root, n, prime, first=root % prime)])


def evaluate(slots: Integers, prime: int, root: int) -> Integers:
    return slots[_natural_order(root, len(slots), prime)]


def interpolate(values: Integers, prime: int, root: int) -> Integers:
    return values[np.argsort(_natural_order(root, len(values), prime))]


def spread(slots: Integers, source: int) -> Integers:
    run, place = run_and_place(source)
    return np.repeat(slots[place::run], run)
