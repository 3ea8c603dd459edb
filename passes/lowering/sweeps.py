"""How a transform's stages are grouped into sweeps, and which twiddles those read."""

from __future__ import annotations

from itertools import accumulate
from typing import NamedTuple

from ren.runtime.tables import Table
from ren.runtime.widths import Vectors, Width

_ZIPPED_BITS = 512
"""AVX-512 has 32 registers, and takes any lanes of two of them in one instruction."""
_ZIPPED_STAGES = 4
"""Sixteen vectors are eight products at a time, which two multipliers of latency 4 need."""
_TRANSPOSED_STAGES = 3
"""Eight vectors and a product's temporaries fill sixteen registers."""
_INNERMOST_ACROSS = 2
"""Of its stages across vectors. Then the sweep before it has room for two columns."""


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
    # The later the twist, the fewer twiddles the blocks share.
    return table._replace(twists=1 << _zipped(_across(table))[-2].first)


def plan_sweeps(table: Table) -> list[Sweep]:
    """In the order of the forward transform."""
    return _zipped(_across(table)) if table.twists else _transposed(table)


def _across(table: Table) -> int:
    """The stages whose partners are in different vectors."""
    return (table.n // table.lanes).bit_length() - 1


def _evenly(stages: int, count: int) -> list[int]:
    return [(stages + i) // count for i in range(count)]


def _in_turn(sizes: list[int]) -> list[Sweep]:
    return list(map(Sweep, accumulate(sizes, initial=0), sizes))


def _zipped(across: int) -> list[Sweep]:
    """The longer sweeps come last: far apart, sixteen legs are more than a cache set holds."""
    outer, group = across - _INNERMOST_ACROSS, min(across, _ZIPPED_STAGES)
    count = max(outer // (_ZIPPED_STAGES - 1), -(-outer // _ZIPPED_STAGES))
    sweeps = _in_turn(_evenly(outer, count))
    return [
        *(it._replace(columns=1 if it.stages == _ZIPPED_STAGES else 2) for it in sweeps),
        Sweep(across - group, group, innermost=True, skipped=group - _INNERMOST_ACROSS),
    ]


def _transposed(table: Table) -> list[Sweep]:
    width, across, within = Width(table.element, 0), _across(table), table.lanes.bit_length() - 1
    # With AVX2, iterations of two stages overlap better. Inverse doubles would reduce more often.
    reduces_more = table.kind == "intt" and width.element == "f64"
    in_pairs = table.lanes * width.lane_bits == 256 and not reduces_more
    count = across // 2 if in_pairs else -(-across // _TRANSPOSED_STAGES)
    sweeps = _in_turn(_evenly(across, count)[::-1])
    # A wide product needs many registers of its own.
    group = min(across, max(within, 2 if width.element == "i64" else 3))
    innermost = Sweep(across - group, group, innermost=True, skipped=group)
    return [*sweeps, innermost] if within else sweeps
