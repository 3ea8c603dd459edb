"""How a transform is cut into passes over memory, and a pass into rounds in registers.

Stage `s` of `L` pairs the entries whose indices differ in bit `L - 1 - s`. So all that follows
is a choice of bits: those that vary within a workgroup's tile, and within a thread's registers.
"""

from __future__ import annotations

from typing import NamedTuple

RADIX_BITS = 3
"""A thread holds eight entries."""
_WARP_BITS = 5
_SECTOR_BITS = 3
"""Eight adjacent words fill at least one 32-byte sector, the least that a GPU's memory moves."""


class Round(NamedTuple):
    """Each thread holds the entries that differ in the bits from `window` up, and pairs them
    along `bits`. Both count the bits of a place in the tile."""

    window: int
    bits: range = range(0)


class Tile(NamedTuple):
    """A workgroup's `2^size` entries: rows of `2^columns` adjacent ones, `2^(columns + gap)`
    apart. One pass does the stages of the tile's `bits`."""

    size: int
    columns: int
    gap: int
    bits: range

    @property
    def radix_bits(self) -> int:
        """A small tile fills a warp first."""
        return max(1, min(RADIX_BITS, self.size - _WARP_BITS))

    @property
    def threads(self) -> int:
        return 1 << self.size - self.radix_bits

    def rounds(self) -> list[Round]:
        """In the forward order. A round with no bits only lines the threads up with memory."""
        radix, highest = self.radix_bits, self.size - self.radix_bits
        rounds = [
            Round(max(top - radix, 0), range(max(top - radix, self.bits.start), top))
            for top in range(self.bits.stop, self.bits.start, -radix)
        ]
        # A short last round takes its spare bits from above, which keeps the rows whole.
        rounds[-1] = Round(min(self.bits.start, highest), rounds[-1].bits)
        scattered = rounds[-1].window < min(_SECTOR_BITS, highest)
        return [*rounds, Round(highest)] if scattered else rounds


def plan_tiles(n: int, most_threads: int) -> list[Tile]:
    """One for each pass, in the forward order. With 128 threads, two reach `n = 2^17`."""
    stages = n.bit_length() - 1
    size = min(stages, most_threads.bit_length() - 1 + RADIX_BITS)
    if size == stages:
        return [Tile(size, size, 0, range(size))]

    def cost(outer: int) -> tuple[int, int]:
        rounds = sum(-(-part // RADIX_BITS) for part in (outer, stages - outer))
        return rounds, abs(2 * outer - stages)

    outer = min(range(max(stages - size, RADIX_BITS), size - _SECTOR_BITS + 1), key=cost)
    return [
        Tile(size, size - outer, stages - size, range(size - outer, size)),
        Tile(size, size, 0, range(stages - outer)),
    ]
