"""Choosing the primes and the digits that make key switching cheapest within a budget of bits."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ren.ring import MAX_LIMBS

FAST_BITS, WIDEST_BITS = 50, 60
_QUIET_BITS = 5
"""By how much the special modulus passes a digit, for a key switch to add only its rounding."""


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
        return (digits + 2) * sum(map(_effort, self.base + self.levels + self.special))


def _effort(bits: int) -> float:
    return 2.0 if bits > FAST_BITS else 1.1 if bits > 45 else 1.0


def _splits(bits: int, narrowest: int) -> Iterator[list[int]]:
    """`bits` in even parts: as few as there can be, and as few as are fast."""
    for count in {-(-bits // most) for most in (WIDEST_BITS, FAST_BITS, 45)}:
        yield [max((bits + part) // count, narrowest) for part in reversed(range(count))]


def widest_digit(widths: Sequence[float], digit: int) -> float:
    return max(sum(widths[first : first + digit]) for first in range(0, len(widths), digit))


def cheapest_chain(
    n: int, base_bits: int, scale_bits: int, depth: int, budget: float
) -> Chain | None:
    """A chain of at most `budget` bits. One whose key switches are quiet is preferred."""
    narrowest = n.bit_length() + 10  # Narrower primes that suit the degree are scarce.
    levels = [scale_bits] * depth
    for margin in range(_QUIET_BITS, -1, -1):
        chains = [
            Chain(base, levels, special, digit)
            for base in _splits(base_bits, narrowest)
            for digit in range(1, len(base) + depth + 1)
            for special in _splits(int(widest_digit(base + levels, digit)) + margin, narrowest)
            if sum(base + levels + special) <= budget and len(base + levels + special) <= MAX_LIMBS
        ]
        if chains:
            # Of equals, the one with the fewest digits has the smallest keys.
            return min(chains, key=lambda chain: (chain.cost, -chain.digit))
    return None
