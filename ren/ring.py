"""The ring `Z_Q[X]/(X^n + 1)`, with `Q` a product of word-sized primes."""

from __future__ import annotations

from collections.abc import Iterable
from enum import Enum
from itertools import islice
from math import prod
from operator import index
from threading import RLock
from typing import Any, NamedTuple, NoReturn
from weakref import WeakValueDictionary

from ren.support.dtype import DType, dtypes
from ren.support.forks import fork_safe
from ren.support.modular import is_prime

__all__ = ["Domain", "Residue", "RingSpec", "ntt_primes"]

MAX_DEGREE = 1 << 17
MAX_LIMBS = 200
_MODULUS_BITS = {dtypes.uint32: 31, dtypes.uint64: 62}


class Domain(Enum):
    """What a poly's words are: its coefficients, or its values at the roots of `X^n + 1`."""

    COEFF = "coeff"
    NTT = "ntt"

    __hash__ = object.__hash__


class Residue(Enum):
    """Which integer stands for a coefficient when it moves to a larger modulus."""

    BALANCED = "balanced"
    NONNEGATIVE = "nonnegative"

    __hash__ = object.__hash__


class UnsuitableModulus(ValueError):
    """Keeps the way out apart from the complaint, so that a diagnostic can make it a note."""

    def __init__(self, complaint: str, advice: str) -> None:
        super().__init__(complaint, advice)
        self.complaint, self.advice = complaint, advice

    def __str__(self) -> str:
        return f"{self.complaint}; {self.advice}"


_interned: WeakValueDictionary[tuple[int, tuple[int, ...], DType], RingSpec] = WeakValueDictionary()
_interning = fork_safe(RLock())


class RingSpec:
    """A degree, an ordered list of primes and a word type. Equal arguments give one object."""

    __slots__ = ("__weakref__", "dtype", "moduli", "n", "nbytes", "q", "storage_size")
    n: int
    moduli: tuple[int, ...]
    dtype: DType
    q: int
    storage_size: int
    nbytes: int

    def __new__(cls, n: int, moduli: Iterable[int], dtype: DType = dtypes.uint64) -> RingSpec:
        try:
            key = (index(n), tuple(map(index, moduli)), dtype)
        except TypeError:
            raise ValueError("a ring's degree and moduli must be integers") from None
        if known := _interned.get(key):
            return known
        _check(*key)
        ring = super().__new__(cls)
        n, moduli, _ = key
        size = n * len(moduli)
        derived = {"q": prod(moduli), "storage_size": size, "nbytes": size * dtype.itemsize}
        for name, value in {"n": n, "moduli": moduli, "dtype": dtype, **derived}.items():
            object.__setattr__(ring, name, value)
        with _interning:
            return _interned.setdefault(key, ring)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("a RingSpec cannot be changed")

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError("a RingSpec cannot be changed")

    def __reduce__(self) -> tuple[Any, ...]:
        return RingSpec, self.key

    def __repr__(self) -> str:
        word = "" if self.dtype is dtypes.uint64 else f", dtype={self.dtype!r}"
        return f"RingSpec(n={self.n}, moduli={self.moduli}{word})"

    def __getitem__(self, limbs: slice) -> RingSpec:
        if not isinstance(limbs, slice):
            raise TypeError("index a ring with a slice of its limbs, as in ring[1:2]")
        return self.with_moduli(self.moduli[limbs])

    @property
    def key(self) -> tuple[int, tuple[int, ...], DType]:
        return self.n, self.moduli, self.dtype

    def with_moduli(self, moduli: Iterable[int]) -> RingSpec:
        return RingSpec(self.n, moduli, self.dtype)

    def is_quotient_of(self, other: RingSpec) -> bool:
        return self.n == other.n and self.dtype is other.dtype and other.q % self.q == 0


class Label(NamedTuple):
    """What some words are a poly of."""

    ring: RingSpec
    domain: Domain


def ntt_primes(n: int, bits: Iterable[int]) -> tuple[int, ...]:
    """Distinct primes that suit degree `n`: for each width, the largest not yet taken."""
    check_degree(n := index(n))
    primes: list[int] = []
    for width in map(index, bits):
        if not 2 <= width <= 62:
            raise ValueError(f"a modulus has from 2 to 62 bits, not {width}")
        top = min((p - 1 for p in primes if p.bit_length() == width), default=1 << width)
        found = next(iter(_suitable_primes(n, top, 1 << (width - 1))), None)
        if found is None:
            raise ValueError(f"there are not enough {width}-bit primes that are 1 mod {2 * n}")
        primes.append(found)
    return tuple(primes)


def _suitable_primes(n: int, start: int, stop: int) -> Iterable[int]:
    """Those from `start` towards `stop`, which may lie on either side."""
    below = (start - 1) // (2 * n) * (2 * n) + 1
    if stop < start:
        return filter(is_prime, range(below, stop, -2 * n))
    return filter(is_prime, range(below + 2 * n, stop, 2 * n))


def check_degree(n: int) -> None:
    if not 2 <= n <= MAX_DEGREE or n & (n - 1):
        raise ValueError(f"the degree must be a power of two from 2 to {MAX_DEGREE}, not {n}")


def _check(n: int, moduli: tuple[int, ...], dtype: DType) -> None:
    check_degree(n)
    if dtype not in _MODULUS_BITS:
        raise ValueError(f"a ring's words are dtypes.uint32 or dtypes.uint64, not {dtype!r}")
    if not 1 <= len(moduli) <= MAX_LIMBS:
        raise ValueError(f"a ring has from 1 to {MAX_LIMBS} moduli, not {len(moduli)}")
    bits = _MODULUS_BITS[dtype]
    for p in moduli:
        if p >= 1 << bits:
            raise ValueError(
                f"a modulus of {p.bit_length()} bits is too wide: "
                f"{dtype.bits}-bit words hold moduli below 2^{bits}"
            )
        if moduli.count(p) > 1:
            raise ValueError(f"modulus {p} is repeated; the moduli must be distinct")
        if not is_prime(p):
            raise UnsuitableModulus(f"modulus {p} is not prime", _nearest(n, p, bits))
        if p % (2 * n) != 1:
            raise UnsuitableModulus(
                f"modulus {p} has no NTT of size {n}: "
                f"it needs q mod {2 * n} = 1, but {p} mod {2 * n} = {p % (2 * n)}",
                _nearest(n, p, bits),
            )


def _nearest(n: int, modulus: int, bits: int) -> str:
    near = max(modulus, 1)
    below = list(islice(_suitable_primes(n, near, 0), 2))
    above = list(islice(_suitable_primes(n, near, 1 << bits), 2))
    first, second = sorted([*below[:1], *above, *below[1:]][:2])
    return f"the nearest primes that work are {first} and {second}"
