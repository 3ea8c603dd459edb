"""The parameters of CKKS: a ring, its levels with their scales, and the digits of its keys."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import cached_property
from hashlib import sha256
from itertools import accumulate
from math import floor, log2, prod, sqrt
from operator import index
from typing import Any

from ren.ring import MAX_DEGREE, MAX_LIMBS, RingSpec, ntt_primes
from ren.scheme.chains import WIDEST_BITS, cheapest_chain, widest_digit
from ren.scheme.security import check_security, describe_security, most_modulus_bits

SPARE_BITS = 16
"""Room above the largest value. An overflow lands on an allowed value one time in `2^16`."""
MIN_SCALE_BITS, MAX_VALUE_BITS = 16, 200
_MIN_DEGREE = 16


@dataclass(frozen=True, init=False, repr=False)
class Params:
    """The smallest secure ring for `depth` products on `slots` values below `2**value_bits`."""

    n: int
    moduli: tuple[int, ...]
    special: tuple[int, ...]
    """The primes that only keys have."""
    depth: int
    """The top level. Each level above 0 has one prime, and level 0 has the rest."""
    digit: int
    """How many limbs make a digit of a key."""
    scale_bits: int
    value_bits: int
    security: int | None

    def __init__(
        self,
        depth: int,
        *,
        slots: int | None = None,
        scale_bits: int = 40,
        value_bits: int = 10,
        security: int | None = 128,
    ) -> None:
        check_security(security)
        depth = _within("depth", depth, 0, MAX_LIMBS - 2)
        slots = _within("slots", 1 if slots is None else slots, 1, MAX_DEGREE // 2)
        scale_bits = _within("scale_bits", scale_bits, MIN_SCALE_BITS, WIDEST_BITS)
        value_bits = _within("value_bits", value_bits, 0, MAX_VALUE_BITS)
        base_bits = scale_bits + value_bits + 1 + SPARE_BITS
        n = max(2 << (slots - 1).bit_length(), _MIN_DEGREE)
        while not (
            chain := cheapest_chain(n, base_bits, scale_bits, depth, most_modulus_bits(n, security))
        ):
            if (n := 2 * n) > MAX_DEGREE:
                raise ValueError(
                    f"no ring with {describe_security(security)} holds {depth} levels of "
                    f"{scale_bits} bits; lower the depth or scale_bits"
                )
        try:
            primes = ntt_primes(n, chain.levels + chain.base + chain.special)
        except ValueError as error:
            raise ValueError(f"{error}; raise scale_bits") from None
        limbs = depth + len(chain.base)
        moduli, special = primes[depth:limbs] + primes[:depth], primes[limbs:]
        self._become(n, moduli, special, depth, chain.digit, scale_bits, value_bits, security)

    @staticmethod
    def from_moduli(
        n: int,
        moduli: Iterable[int],
        special: Iterable[int],
        scale_bits: int,
        *,
        security: int | None = 128,
    ) -> Params:
        """With these primes. Level 0 is the first of `moduli`, or as many as pass the scale."""
        moduli, special = _primes("moduli", moduli), _primes("special", special)
        RingSpec(n, moduli + special)
        scale_bits = _within("scale_bits", scale_bits, MIN_SCALE_BITS, WIDEST_BITS)
        widths = list(map(log2, moduli))
        rooms = [round(bits) - scale_bits - 1 for bits in accumulate(widths)]
        if rooms[-1] < 2:
            raise ValueError(f"the moduli leave no room for values at a scale of 2^{scale_bits}")
        room = next(room for room in rooms if room >= 2)
        fitting = range(1, len(moduli) + 1)
        most = log2(prod(special)) + 1
        return Params.from_fields(
            n=n,
            moduli=moduli,
            special=special,
            depth=len(moduli) - 1 - rooms.index(room),
            digit=max((each for each in fitting if widest_digit(widths, each) <= most), default=1),
            scale_bits=scale_bits,
            value_bits=room - min(SPARE_BITS, room // 2),
            security=security,
        )

    @staticmethod
    def from_fields(**fields: Any) -> Params:
        """The inverse of `fields`. The numbers are checked, so they may come from anywhere."""
        params = object.__new__(Params)
        params._become(**fields)
        return params

    def fields(self) -> dict[str, Any]:
        return asdict(self)

    def _become(
        self,
        n: int,
        moduli: Iterable[int],
        special: Iterable[int],
        depth: int,
        digit: int,
        scale_bits: int,
        value_bits: int,
        security: int | None,
    ) -> None:
        check_security(security)
        moduli, special = _primes("moduli", moduli), _primes("special", special)
        vars(self).update(
            n=RingSpec(n, moduli + special).n,
            moduli=moduli,
            special=special,
            depth=_within("depth", depth, 0, len(moduli) - 1),
            digit=_within("digit", digit, 1, len(moduli)),
            scale_bits=_within("scale_bits", scale_bits, MIN_SCALE_BITS, WIDEST_BITS),
            value_bits=_within("value_bits", value_bits, 0, MAX_VALUE_BITS),
            security=security,
        )
        if self.modulus_bits > (most := most_modulus_bits(self.n, security)):
            raise ValueError(
                f"the primes have {self.modulus_bits:.1f} bits in all, but {security}-bit security "
                f"allows {most} at n = {self.n}; use a larger ring or fewer bits"
            )
        if self.spare_bits(0) < 1:
            raise ValueError(
                f"level 0 has no room for values of {value_bits} bits at a scale of 2^{scale_bits}"
            )

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self.fields(),)

    def __repr__(self) -> str:
        return (
            f"<Params n={self.n}, depth={self.depth}, scale_bits={self.scale_bits}, "
            f"value_bits={self.value_bits}, {describe_security(self.security)}>"
        )

    @property
    def slots(self) -> int:
        return self.n // 2

    @property
    def modulus_bits(self) -> float:
        """`log2(Q*P)`, which is what security limits."""
        return log2(self.key_ring.q)

    @cached_property
    def key_ring(self) -> RingSpec:
        return RingSpec(self.n, self.moduli + self.special)

    @property
    def digits(self) -> int:
        return -(-len(self.moduli) // self.digit)

    @cached_property
    def rings(self) -> tuple[RingSpec, ...]:
        """By level."""
        base = len(self.moduli) - self.depth
        return tuple(self.key_ring[: base + level] for level in range(self.depth + 1))

    @cached_property
    def scales(self) -> tuple[float, ...]:
        """By level, so that a rescaled product has the scale of its level.

        They are built upwards, where each square root halves a prime's distance from the scale.
        Going down would double it.
        """
        primes = (ring.moduli[-1] for ring in self.rings[1:])
        return tuple(accumulate(primes, lambda s, q: sqrt(s * q), initial=2.0**self.scale_bits))

    def spare_bits(self, level: int) -> int:
        """By how much the level's modulus passes the range of its values."""
        room = log2(self.rings[level].q) - log2(self.scales[level]) - 1 - self.value_bits
        return floor(room + 0.5)

    @cached_property
    def fingerprint(self) -> str:
        return sha256(repr(tuple(self.fields().values())).encode()).hexdigest()[:16]

    def galois_element(self, step: int) -> int:
        """Of the rotation of the slots to the left by `step`."""
        return pow(5, step % self.slots, 2 * self.n)


def _unpickle(fields: dict[str, Any]) -> Params:
    """Stored pickles name this function."""
    return Params.from_fields(**fields)


def _within(name: str, value: Any, least: int, most: int) -> int:
    try:
        number = index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {value!r:.40}") from None
    if not least <= number <= most:
        raise ValueError(f"{name} must be from {least} to {most}, not {number}")
    return number


def _primes(name: str, primes: Iterable[int]) -> tuple[int, ...]:
    try:
        listed = tuple(map(index, primes))
    except TypeError:
        raise TypeError(f"{name} must be a list of primes, not {primes!r:.40}") from None
    if not listed:
        raise ValueError(f"{name} needs at least one prime")
    return listed
