"""A launch's record: the words from which a kernel learns its prime, addresses and scalars."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ren.ir.op import Operand, run_and_place
from ren.ir.plan import Launch, Limb
from ren.passes.lowering.addresses import AddressMap
from ren.runtime.manifest import Patch
from ren.runtime.tables import Table
from ren.runtime.widths import PrimeWords, Width, prime_words

BATCH_WORDS = 2
"""Before the records of a batch: how many there are, and the bytes of each."""


class Entry(NamedTuple):
    """Some words of a record. `RecordLayout.fill` says what each kind holds."""

    kind: str
    place: int = 0
    """Of the instruction that it is for, or the number of a store or of an upcoming limb."""
    table: Table | None = None
    """What is known of its table without the launch."""
    cut: int = 0
    """Of the words that a factor is for, if they are summed as they are."""


class RecordLayout:
    """A kernel's generator reserves entries as it needs them. It is cached with the kernel."""

    def __init__(self, width: Width) -> None:
        self._width = width
        self._positions: dict[Entry, int] = {}
        self._size = len(PrimeWords._fields)

    def reserve(self, entry: Entry, words: int) -> int:
        if entry not in self._positions:
            self._positions[entry] = self._size
            self._size += words
        return self._positions[entry]

    def fill_batch(
        self, batch: Sequence[Launch], addresses: AddressMap, words: list[int], patches: list[Patch]
    ) -> None:
        words += len(batch), 8 * self._size
        for launch in batch:
            self.fill(launch, addresses, words, patches)

    def fill(
        self, launch: Launch, addresses: AddressMap, words: list[int], patches: list[Patch]
    ) -> None:
        """Appends the record to `words`, and to `patches` the places that await an operand."""
        width, prime = self._width, launch.ring.q
        words += prime_words(width, prime)
        for kind, place, table, cut in self._positions:
            match kind:
                case "input":
                    words += addresses.of_limb(_limb(launch, place))
                case "spread":
                    base, offset = addresses.of_limb(_limb(launch, place))
                    source = launch.code[place].scalar
                    assert isinstance(source, int)
                    words += base, offset + run_and_place(source)[1] * launch.ring.dtype.itemsize
                case "output":
                    words += addresses.of_limb([*launch.stores][place])
                case "factor":
                    if isinstance(factor := launch.code[place].scalar, Operand):
                        patches.append(Patch(len(words), factor.position, prime, *width, cut))
                    words += width.factor(factor if isinstance(factor, int) else 0, prime, cut)
                case "half":
                    words.append(_limb(launch, place).ring.q // 2)
                case "shift":
                    words.append(width.residue(-_limb(launch, place).ring.q, prime))
                case "fill":
                    value = launch.code[place].scalar
                    assert isinstance(value, int)
                    words.append(width.residue(value, prime))
                case "upcoming":
                    words += addresses.of_upcoming(launch, place)
                case "twiddles" if table:
                    words += addresses.of_table(table._replace(prime=prime))
                case "indices" if table:
                    words += addresses.of_indices(table, launch.code[place].scalar or 0)


class Kernel(NamedTuple):
    name: str
    layout: RecordLayout


def _limb(launch: Launch, place: int) -> Limb:
    limb = launch.code[place].limb
    assert limb is not None
    return limb
