"""How a transform's stages are grouped into sweeps, and which twiddles those read."""

from __future__ import annotations

from itertools import accumulate
from typing import NamedTuple

from ren.passes.lowering.elementwise import LONG_LIMB
from ren.runtime.tables import Table
from ren.runtime.widths import Vectors, Width

_ZIPPED_BITS = 512
"""AVX-512 has 32 registers, and takes any lanes of two of them in one instruction."""
_ZIPPED_STAGES = 4
"""Sixteen vectors are eight products at a time, which two multipliers of latency 4 need."""
_FAR_STAGES = 3
"""Eight legs are all that a set of the first-level cache holds, and with a product's temporaries
they fill sixteen registers."""


class Sweep(NamedTuple):
    """Stages `first` to `first + stages`, on `2^stages` vectors at a time.

    The `innermost` sweep also does the last stages, whose partners share a vector.
    """

    first: int
    stages: int
    innermost: bool = False
    skipped: int = 0
    """The first so many stages are another sweep's. Here they only give more vectors to overlap."""
    columns: int = 1
    """Each vector fills this many registers, to the same end."""


def twiddle_table(kind: str, n: int, width: Width, vectors: Vectors) -> Table:
    """All of it but the prime."""
    # The innermost sweep needs a square of lanes by lanes.
    lanes = min(width.lanes(vectors), 1 << (n.bit_length() - 1) // 2)
    table = Table(kind, n, width.element, lanes=lanes, in_pieces=width.in_pieces)
    if lanes * width.lane_bits < _ZIPPED_BITS:
        return table
    # Half way, the table is shortest, and the twist's products save most reductions.
    stage = min((n.bit_length() - 2) // 2, _zipped(_across(table))[-1].first)
    return table._replace(twists=1 << stage)


def plan_sweeps(table: Table) -> list[Sweep]:
    """In the order of the forward transform."""
    return _zipped(_across(table)) if table.twists else _transposed(table)


def _across(table: Table) -> int:
    """The stages whose partners are in different vectors."""
    return (table.n // table.lanes).bit_length() - 1


def _zipped(across: int) -> list[Sweep]:
    """The innermost sweep takes as many stages as leave whole ones to the others."""
    group = min(across, _ZIPPED_STAGES)
    sweeps = [
        Sweep(first, _FAR_STAGES, columns=2) for first in range(0, across - group, _FAR_STAGES)
    ]
    skipped = _FAR_STAGES * len(sweeps) - (across - group)
    return [*sweeps, Sweep(across - group, group, innermost=True, skipped=skipped)]


def _transposed(table: Table) -> list[Sweep]:
    width, across, within = Width(table.element, 0), _across(table), table.lanes.bit_length() - 1
    # With AVX2, iterations of two stages overlap better. Inverse doubles would reduce more often.
    reduces_more = table.kind == "intt" and width.element == "f64"
    in_pairs = table.lanes * width.lane_bits == 256 and not reduces_more
    count = across // 2 if in_pairs else -(-across // _FAR_STAGES)
    sizes = [(across + i) // count for i in reversed(range(count))]
    sweeps = list(map(Sweep, accumulate(sizes, initial=0), sizes))
    # A wide product needs many registers of its own. But going forward, one waits for the last
    # so long that more of them at a time repay the spills.
    waits = in_pairs and table.in_pieces and table.kind == "ntt" and table.n >= LONG_LIMB
    if waits:
        sweeps[:-1] = [sweep._replace(columns=2) for sweep in sweeps[:-1]]
    group = min(across, max(within, 2 if width.element == "i64" and not waits else 3))
    innermost = Sweep(across - group, group, innermost=True, skipped=group)
    return [*sweeps, innermost] if within else sweeps
