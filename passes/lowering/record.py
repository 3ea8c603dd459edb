"""A launch's record: the words from which a kernel learns its prime, addresses and scalars."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Protocol

from ren.ir.plan import Launch, Limb
from ren.runtime.tables import Table
from ren.runtime.widths import PrimeWords, Width, prime_words

Address = tuple[int, int]
"""A number in the array of base pointers, and bytes from there."""


class Addresses(Protocol):
    def of_limb(self, limb: Limb) -> Address: ...

    def of_table(self, table: Table) -> Address: ...

    def of_upcoming(self, launch: Launch, number: int) -> Address: ...


Filler = Callable[[Launch, Addresses], Sequence[int]]


class RecordLayout:
    """A kernel's generator reserves words as it needs them, and says how to fill them."""

    def __init__(self, width: Width) -> None:
        self._width = width
        self._positions: dict[Hashable, int] = {}
        self._fillers: list[Filler] = []
        self._size = len(PrimeWords._fields)

    def reserve(self, key: Hashable, words: int, filler: Filler) -> int:
        if key not in self._positions:
            self._positions[key] = self._size
            self._fillers.append(filler)
            self._size += words
        return self._positions[key]

    def fill(self, launch: Launch, addresses: Addresses) -> list[int]:
        record = list(prime_words(self._width, launch.ring.q))
        for filler in self._fillers:
            record += filler(launch, addresses)
        return record
