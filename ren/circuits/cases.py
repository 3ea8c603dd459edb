"""The inputs that parameters are chosen for: the samples, and others within their ranges."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ren.circuits.constants import Array
from ren.circuits.evaluation import clear_values
from ren.circuits.graph import Graph, Inputs, Value
from ren.circuits.types import Vector

_DRAWS = 64
_DRAW_GROWTH, _CORNER_GROWTH = 64, 4
"""A drawn input is unlike the samples, and is left out, if it makes some value this much larger."""
_SLOTS_FOLLOWED = 2048
_FEWEST_CASES = 3


class Cases(NamedTuple):
    arguments: list[Array]
    """The hardest few, with a row for each."""
    peak: float
    """The largest size of an argument or a result, in any case."""
    peaks: dict[Value, float]
    """That of each value."""


def has_sizes(graph: Graph) -> bool:
    known = [each for each in graph.inputs if each.samples is not None or each.range]
    return len(known) == len(graph.args)


def cases_of(graph: Graph) -> Cases:
    if not has_sizes(graph):
        raise ValueError(
            f"the sizes of the arguments of @{graph.name} are unknown; give samples, "
            "or give each argument a range, as in {ckks.range = [-1.0, 1.0]}"
        )
    rng = np.random.default_rng(0)
    pairs = [(known, arg.type) for known, arg in zip(graph.inputs, graph.args, strict=True)]
    count = max((len(known.samples) for known, _ in pairs if known.samples is not None), default=0)
    rows = [_rows(known, type_, count, rng) for known, type_ in pairs]
    peaks = np.array([np.abs(slots).max(-1) for _, slots in clear_values(graph, rows)])
    kept = np.arange(len(rows[0])) < (count or len(rows[0]))
    if not np.isfinite(peaks[:, kept]).all():
        raise ValueError(f"@{graph.name} gives infinity or NaN for arguments of these sizes")
    for end, growth in ((count + _DRAWS, _DRAW_GROWTH), (len(kept), _CORNER_GROWTH)):
        usual = np.maximum(peaks[:, kept].max(1, keepdims=True), 1)
        kept[:end] |= (peaks[:, :end] <= growth * usual).all(0)
    hardest = _hardest(peaks[:, kept], graph.period)
    sizes = dict(zip(graph.values, peaks[:, kept].max(1).tolist(), strict=True))
    peak = max(sizes[value] for value in (*graph.args, *graph.results))
    return Cases([each[kept][hardest] for each in rows], peak, sizes)


def _hardest(peaks: Array, period: int) -> Array:
    """The cases that come nearest to the most values' peaks. Errors grow with the values."""
    shares = peaks / np.maximum(peaks.max(1, keepdims=True), np.finfo(float).tiny)
    return np.argsort(-(shares**2).sum(0))[: max(_FEWEST_CASES, _SLOTS_FOLLOWED // max(period, 16))]


def _rows(known: Inputs, type_: Vector, count: int, rng: np.random.Generator) -> Array:
    """`count` samples, then draws, then corners of the range."""
    shape = count + _DRAWS, type_.length
    rows = np.zeros((shape[0] + 4, type_.length), complex if type_.is_complex else float)
    for part in ("real", "imag")[: 1 + type_.is_complex]:
        low, high = known.range or _range(getattr(known.samples, part))
        ends = [np.full(type_.length, low), np.full(type_.length, high)]
        corners = rng.choice([low, high], (2, type_.length))
        getattr(rows, part)[:] = np.vstack([rng.uniform(low, high, shape), *ends, corners])
    if known.samples is not None:
        rows[: len(known.samples)] = known.samples
    return rows


def _range(samples: Array) -> Sequence[float]:
    """From 0, and to both sides if there are negative values: a few samples show no more."""
    size = float(np.abs(samples).max())
    return -size if samples.min() < 0 else 0.0, size
