"""The parameters of CKKS: a ring, its levels with their scales, and the digits of its keys."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from enum import StrEnum
from functools import cached_property
from hashlib import sha256
from itertools import accumulate, islice
from math import ceil, floor, log2, prod, sqrt
from operator import index
from typing import Any

from ren.ring import MAX_DEGREE, MAX_LIMBS, RingSpec, ntt_primes
from ren.scheme import bootstrapping
from ren.scheme.chains import (
    WIDEST_BITS,
    Chain,
    cheapest_chain,
    cheapest_special,
    quiet_digit,
    widest_digit,
)
from ren.scheme.encoding import period_of
from ren.scheme.security import check_security, describe_security, most_modulus_bits

SPARE_BITS = 16
"""Room above the largest value. An overflow lands on an allowed value one time in `2^16`."""
MIN_SCALE_BITS, MAX_VALUE_BITS = 16, 200
_MIN_DEGREE = 16
_LOW_SCALE_BITS = 32
_SINE_COST, _LEVEL_COST = 20, 8
"""In key switches at a bootstrap's highest level. The first counts slots to coefficients too."""
_MOST_DIGITS = 9
"""Of a bootstrap's keys. With more, the next ring has smaller keys and is faster too."""
BOOTSTRAP_FIELDS = ("bootstrap_slots", "upper", "upper_special")
"""Parameters that cannot bootstrap leave these out."""


class Tier(StrEnum):
    """A run of levels with keys of its own, so that a key has only the limbs that it is used on."""

    USER = ""
    LOW = "low"  # Within level 0: slots to coefficients.
    SPARSE = "sparse"  # The last prime alone, under the sparse secret.
    RAISED = "raised"  # From the sparse secret back. One small digit is all there is.
    HIGH = "high"  # Above the top level: coefficients to slots, and the sine.


@dataclass(frozen=True, init=False, repr=False)
class Params:
    """The smallest secure ring for `depth` products on `slots` values below `2**value_bits`.

    With `bootstrap`, that is the depth between bootstraps. It is `True`, or the most values that a
    bootstrap takes, if that is fewer than `slots`.
    """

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
    bootstrap_slots: int
    """How many values a bootstrap takes, or 0."""
    upper: tuple[int, ...]
    """The primes above the top level, which a bootstrap spends."""
    upper_special: tuple[int, ...]
    """The further special primes of its keys."""

    def __init__(
        self,
        depth: int,
        *,
        slots: int | None = None,
        scale_bits: int = 40,
        value_bits: int = 10,
        bootstrap: bool | int = False,
        security: int | None = 128,
    ) -> None:
        check_security(security)
        depth = _within("depth", depth, 0, MAX_LIMBS - 2)
        is_full, slots = slots is None, 1 if slots is None else slots
        slots = _within("slots", slots, 1, MAX_DEGREE // 2)
        scale_bits = _within("scale_bits", scale_bits, MIN_SCALE_BITS, WIDEST_BITS)
        value_bits = _within("value_bits", value_bits, 0, MAX_VALUE_BITS)
        base_bits = scale_bits + value_bits + 1 + SPARE_BITS
        n = max(2 * period_of(slots), _MIN_DEGREE)
        if bootstrap is not False:
            if bootstrap is not True:
                is_full, slots = False, _within("bootstrap", bootstrap, 1, MAX_DEGREE // 2)
            period = None if is_full else period_of(slots)
            n, low = max(n, 2 * (period or 1)), bootstrapping.low_widths(scale_bits, value_bits)
            fields = _with_bootstrap(n, period, low, depth, scale_bits, security)
            self._become(**fields, scale_bits=scale_bits, value_bits=value_bits, security=security)
            return
        while not (
            chain := cheapest_chain(n, base_bits, scale_bits, depth, most_modulus_bits(n, security))
        ):
            if (n := 2 * n) > MAX_DEGREE:
                raise ValueError(
                    f"no ring with {describe_security(security)} holds {depth} levels of "
                    f"{scale_bits} bits; lower the depth or scale_bits"
                )
        levels, base, special = _primes_of(n, chain.levels, chain.base, chain.special)
        self._become(
            n, base + levels, special, depth, chain.digit, scale_bits, value_bits, security
        )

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
        left_out = () if self.bootstrap else BOOTSTRAP_FIELDS
        return {name: value for name, value in asdict(self).items() if name not in left_out}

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
        bootstrap_slots: int = 0,
        upper: Iterable[int] = (),
        upper_special: Iterable[int] = (),
    ) -> None:
        check_security(security)
        moduli, special = _primes("moduli", moduli), _primes("special", special)
        upper, upper_special = (
            _primes("upper", upper, 0),
            _primes("upper_special", upper_special, 0),
        )
        vars(self).update(
            n=RingSpec(n, moduli + special + upper + upper_special).n,
            moduli=moduli,
            special=special,
            depth=_within("depth", depth, 0, len(moduli) - 1),
            digit=_within("digit", digit, 1, len(moduli)),
            scale_bits=_within("scale_bits", scale_bits, MIN_SCALE_BITS, WIDEST_BITS),
            value_bits=_within("value_bits", value_bits, 0, MAX_VALUE_BITS),
            security=security,
            bootstrap_slots=_within("bootstrap_slots", bootstrap_slots, 0, n // 2),
            upper=upper,
            upper_special=upper_special,
        )
        if bootstrap_slots or upper or upper_special:
            self._check_bootstrap()
        if self.modulus_bits > (most := most_modulus_bits(self.n, security)):
            raise ValueError(
                f"the primes have {self.modulus_bits:.1f} bits in all, but {security}-bit security "
                f"allows {most} at n = {self.n}; use a larger ring or fewer bits"
            )
        if self.spare_bits(0) < (SPARE_BITS if self.bootstrap else 1):
            raise ValueError(
                f"level 0 has no room for values of {value_bits} bits at a scale of 2^{scale_bits}"
            )

    def _check_bootstrap(self) -> None:
        """Its precision and the sparse secret's security hold for these sizes alone."""
        _check_can_bootstrap(self.depth, self.security)
        slots, special = self.bootstrap_slots, self.special + self.upper_special
        upper = bootstrapping.upper_levels(self.n, slots) + len(special)
        base = bootstrapping.low_widths(self.scale_bits, self.value_bits)
        if (
            slots != period_of(slots)
            or (self.security and self.n < bootstrapping.SECURE_DEGREE)
            or _widths(self.rings[0].moduli) != base
            or _widths(self.upper + special) != [bootstrapping.UPPER_BITS] * upper
            or not quiet_digit(_widths(self.moduli + self.upper), _widths(special))
        ):
            raise ValueError(f"these are not the primes that a bootstrap of {slots} slots needs")

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self.fields(),)

    def __repr__(self) -> str:
        bootstrap = f"bootstrap={self.bootstrap_slots}, " * self.bootstrap
        return (
            f"<Params n={self.n}, depth={self.depth}, scale_bits={self.scale_bits}, "
            f"value_bits={self.value_bits}, {bootstrap}{describe_security(self.security)}>"
        )

    @property
    def bootstrap(self) -> bool:
        return self.bootstrap_slots > 0

    @property
    def largest_bound(self) -> float:
        """Of a bootstrap."""
        return 2.0 ** bootstrapping.bound_bits(self.value_bits)

    def check_bootstrap_of(self, length: int, bound: float | None) -> None:
        if not self.bootstrap:
            raise ValueError(f"{self} cannot bootstrap; make them with bootstrap=True")
        if length > self.bootstrap_slots:
            raise ValueError(
                f"these parameters bootstrap up to {self.bootstrap_slots} values, not {length}; "
                f"make them with bootstrap={length}"
            )
        if (bound := bootstrapping.checked_bound(bound)) > self.largest_bound:
            raise ValueError(
                f"these parameters take a bootstrap's bound up to {self.largest_bound:g}, not "
                f"{bound:g}; make them with value_bits={ceil(log2(bound))}"
            )

    @cached_property
    def tiers(self) -> dict[Tier, Params]:
        """Each as parameters of its own. Their security is that of these."""
        if not self.bootstrap:
            return {Tier.USER: self}
        base, whole = self.rings[0].moduli, self.moduli + self.upper
        offered = self.special + self.upper_special

        def tier(
            moduli: tuple[int, ...], special: int, digit: int, depth: int, bits: int
        ) -> Params:
            made = object.__new__(Params)
            made._become(self.n, moduli, offered[:special], depth, digit, bits, 0, None)
            return made

        low = cheapest_special(_widths(base), _widths(offered))
        assert low is not None
        digit = quiet_digit(_widths(whole), _widths(offered))
        return {
            Tier.USER: self,
            Tier.LOW: tier(base, len(low.special), low.digit, len(base) - 1, _LOW_SCALE_BITS),
            Tier.SPARSE: tier(base[:1], 1, 1, 0, _LOW_SCALE_BITS),
            Tier.RAISED: tier(whole, 1, len(whole), len(whole) - len(base), self.scale_bits),
            Tier.HIGH: tier(whole, len(offered), digit, len(whole) - len(base), self.scale_bits),
        }

    @property
    def switch_cost(self) -> float:
        """Of one key switch at the top level, in proportion to its time."""
        return self.n * Chain(_widths(self.moduli), [], _widths(self.special), self.digit).cost

    @property
    def bootstrap_cost(self) -> float:
        """Of one bootstrap of real values, likewise."""
        levels = bootstrapping.high_levels(self.n, self.bootstrap_slots)
        folds = log2(self.slots / self.bootstrap_slots)
        return self.tiers[Tier.HIGH].switch_cost * (_SINE_COST + _LEVEL_COST * levels + folds)

    @property
    def slots(self) -> int:
        return self.n // 2

    @property
    def modulus_bits(self) -> float:
        """`log2(Q*P)`, which is what security limits."""
        return log2(prod(self.upper + self.upper_special, start=self.key_ring.q))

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


def _with_bootstrap(
    n: int, slots: int | None, base: list[int], depth: int, scale_bits: int, security: int | None
) -> dict[str, Any]:
    """The fields that hold the ring and the primes, for the smallest degree from `n` up."""
    _check_can_bootstrap(depth, security)
    levels = [scale_bits] * depth
    bits, n = bootstrapping.UPPER_BITS, max(n, bootstrapping.SECURE_DEGREE if security else 0)
    while n <= MAX_DEGREE:
        upper = [bits] * bootstrapping.upper_levels(n, slots or n // 2)
        whole = base + levels + upper
        room = min((most_modulus_bits(n, security) - sum(whole)) / bits, MAX_LIMBS - len(whole))
        high = cheapest_special(whole, [bits] * floor(room))
        is_cramped = high and security and n < MAX_DEGREE and len(whole) > _MOST_DIGITS * high.digit
        if high and not is_cramped and (user := cheapest_special(base + levels, high.special)):
            primes = _primes_of(n, levels, base, high.special, upper)
            return {
                "n": n,
                "moduli": primes[1] + primes[0],
                "special": primes[2][: len(user.special)],
                "depth": depth,
                "digit": user.digit,
                "bootstrap_slots": slots or n // 2,
                "upper": primes[3],
                "upper_special": primes[2][len(user.special) :],
            }
        n *= 2
    raise ValueError(
        f"no ring with {describe_security(security)} holds a bootstrap and {depth} levels of "
        f"{scale_bits} bits; lower the depth or scale_bits"
    )


def _check_can_bootstrap(depth: int, security: int | None) -> None:
    if security not in (128, None):
        raise ValueError(f"bootstrapping has 128-bit security, not {security}")
    if not depth:
        raise ValueError("a bootstrap needs a depth of 1 or more to give")


def _widths(primes: Iterable[int]) -> list[int]:
    return [prime.bit_length() for prime in primes]


def _primes_of(n: int, *groups: Sequence[int]) -> list[tuple[int, ...]]:
    """For each group of widths. The first group gets those nearest to their powers of two."""
    try:
        primes = iter(ntt_primes(n, [width for group in groups for width in group]))
    except ValueError as error:
        raise ValueError(f"{error}; raise scale_bits") from None
    return [tuple(islice(primes, len(group))) for group in groups]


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


def _primes(name: str, primes: Iterable[int], least: int = 1) -> tuple[int, ...]:
    try:
        listed = tuple(map(index, primes))
    except TypeError:
        raise TypeError(f"{name} must be a list of primes, not {primes!r:.40}") from None
    if len(listed) < least:
        raise ValueError(f"{name} needs at least one prime")
    return listed
