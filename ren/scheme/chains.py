"""Choosing the primes and the digits that make key switching cheapest within a budget of bits."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from ren.ring import MAX_LIMBS

WIDEST_BITS = 60
FASTEST_BITS = range(32, 46)
_EFFORTS = {30: 1.1, 31: 1.1, FASTEST_BITS[-1]: 1.0, 50: 1.1, WIDEST_BITS: 2.0}
"""What a limb costs, for each class of primes by its most bits. The narrowest have faster
transforms, but lose more than that when limbs are summed or converted."""
_MIXING = 0.15
"""What each further class adds. It needs kernels of its own, and those have to be compiled."""
_QUIET_BITS = 5
"""By how much the special modulus passes a digit, for a key switch to add only its rounding."""
_LOUDNESS = 0.02
"""What the square of the bits by which it falls short adds to the cost."""
_PRODUCT = 0.08
"""A limb times a factor, over a transform."""


class Chain(NamedTuple):
    """The widths of the primes, in bits."""

    base: list[int]
    levels: list[int]
    special: list[int]
    digit: int

    @property
    def cost(self) -> float:
        """The transforms of one key switch: each digit, and then both results, on every limb."""
        digits = -(-(len(self.base) + len(self.levels)) // self.digit)
        classes = list(map(_class_of, self.base + self.levels + self.special))
        effort = sum(_EFFORTS[each] for each in classes)
        margin = sum(self.special) - widest_digit(self.base + self.levels, self.digit)
        noise = _LOUDNESS * max(_QUIET_BITS - margin, 0) ** 2
        return (digits + 2) * effort * (1 + _MIXING * (len(set(classes)) - 1) + noise)


def _class_of(bits: int) -> int:
    return next(most for most in _EFFORTS if bits <= most)


def _splits(bits: int, narrowest: int) -> Iterator[list[int]]:
    """`bits` in even parts: as few as each class allows, and those widened to be the fastest."""
    for count in sorted({-(-bits // most) for most in _EFFORTS if most >= FASTEST_BITS[0]}):
        for least in (narrowest, FASTEST_BITS[0]):
            yield [max((bits + part) // count, least) for part in reversed(range(count))]


def widest_digit(widths: Sequence[float], digit: int) -> float:
    return max(sum(widths[first : first + digit]) for first in range(0, len(widths), digit))


@lru_cache(maxsize=256)
def cheapest_chain(
    n: int, base_bits: int, scale_bits: int, depth: int, budget: float
) -> Chain | None:
    """A chain of at most `budget` bits, if there is one."""
    narrowest = n.bit_length() + 10  # Narrower primes that suit the degree are scarce.
    levels, chains = [scale_bits] * depth, []
    for base in _splits(base_bits, narrowest):
        for digit in range(1, len(base) + depth + 1):
            widest = int(widest_digit(base + levels, digit))
            if (room := budget - sum(base + levels)) < widest:
                break
            chains += [
                Chain(base, levels, special, digit)
                for special in _splits(int(min(widest + _QUIET_BITS, room)), narrowest)
                if sum(special) <= room and len(base + levels + special) <= MAX_LIMBS
            ]
    # Of equals, the one with the fewest digits has the smallest keys.
    return min(chains, key=lambda chain: (chain.cost, -chain.digit), default=None)


def quiet_digit(widths: Sequence[int], special: Sequence[int]) -> int:
    """The most limbs for which a key switch adds only its rounding, or 0."""
    most = sum(special) - _QUIET_BITS
    fitting = range(sum(first <= most for first in accumulate(widths)), 0, -1)
    return next((digit for digit in fitting if widest_digit(widths, digit) <= most), 0)


def cheapest_special(widths: Sequence[int], offered: Sequence[int]) -> Chain | None:
    """For these moduli, with as many of the first special primes as are best."""
    specials = (list(offered[:count]) for count in range(1, len(offered) + 1))
    chains = (Chain(list(widths), [], each, quiet_digit(widths, each)) for each in specials)

    def cost(chain: Chain) -> float:
        """With so many limbs, the changes of base count too."""
        limbs, special = len(widths), len(chain.special)
        products = limbs * (limbs + special - chain.digit / 2) + special * (2 * limbs + special)
        return (limbs + special) * (-(-limbs // chain.digit) + 2) + _PRODUCT * products

    return min((chain for chain in chains if chain.digit), key=cost, default=None)
