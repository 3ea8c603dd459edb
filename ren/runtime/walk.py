"""The memory through which threads walk a linked program together."""

from __future__ import annotations

from typing import NamedTuple

from ren.runtime.linker import MAX_LOOP_DEPTH, Linked

WALK = "ren$walk"
"""`(steps, roots, shared, own, scratch, step, end, budget) -> step`. It goes on from word `step` to
word `end`, but stops between two calls once `budget` launches have passed. Any number of threads
may call it, at any time, and the work is done when all have reached the end."""
LAUNCH = "ren$launch"
"""`(kernel, record, bases, scratch)`: calls a kernel by its address."""
STATES = 8
"""The shared words: how many launches are done, and from here, a cache line on, their states."""
COUNTERS = 1
"""A thread's own words: how many launches it has passed, and from here the loops' counters."""
ENVIRONMENT = COUNTERS + MAX_LOOP_DEPTH
"""Room for the caller's `fenv_t`."""
BASES = ENVIRONMENT + 15
"""The base pointers of the current call."""


def aligned(size: int) -> int:
    return -(-size // 64) * 64


class WalkSizes(NamedTuple):
    """In bytes. `shared` and `own` start as zeros."""

    shared: int
    own: int
    scratch: int

    @staticmethod
    def of(linked: Linked) -> WalkSizes:
        shared, own = STATES + linked.most_launches, BASES + linked.most_bases
        return WalkSizes(aligned(8 * shared), aligned(8 * own), aligned(linked.scratch))
