"""Memory that is not a function's own: globals, and the heap."""

from __future__ import annotations

from typing import NamedTuple

MAX_GLOBAL_BYTES = 2**30
"""Code reaches its data by 32-bit offsets."""
MAX_HEAP_BYTES = 2**39 - 1
"""Of one allocation. The interpreter's buffers lie no further apart."""
ALIGNMENTS = tuple(2**power for power in range(3, 13))


class Global(NamedTuple):
    """The immediates of a `global` instruction. All that have the same mean the same bytes."""

    name: str
    size: int
    content: str
    """In hexadecimal, and repeated until it fills `size` bytes."""
    alignment: int
    constant: int

    def initial_bytes(self) -> bytes:
        pattern = bytes.fromhex(self.content)
        return (pattern * -(-self.size // len(pattern)))[: self.size]
