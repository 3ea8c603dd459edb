"""ckks-lower-linear: turn matrices, sums and rolls into rotations of the slots.

Needs: nothing.
Leaves: no `matvec`, no `sum`, and no `rotate` of a vector that has padding. A matrix becomes its
non-zero diagonals, with the split into baby and giant steps that costs least.
"""

from __future__ import annotations

import numpy as np

from ren.circuits.constants import Array, Constant, Diagonals
from ren.circuits.graph import Graph, Value
from ren.circuits.types import Kind, needs_lowering
from ren.passes.forms import Form
from ren.passes.ring.step import Step
from ren.scheme.encoding import period_of

GIANT_COST = 2.5
"""In baby steps, which share one lift of their operand and so need no transform of their own."""


def ckks_lower_linear(graph: Graph) -> Graph:
    return graph.rewritten(_lowered)


def _lowered(value: Value) -> Value:
    if value.kind not in _LOWERINGS or not needs_lowering(value.kind, value.src[0].type):
        return value
    return _LOWERINGS[value.kind](value, value.src[0]).cast(*value.type[:2])


def _folded(x: Value, period: int) -> Value:
    """The sum of the blocks of `period` slots in one period of `x`, in every block."""
    x = x.cast(x.type.period, x.type.is_complex)
    for bit in reversed(range(period.bit_length() - 1, x.type.period.bit_length() - 1)):
        x += x.apply(Kind.ROTATE, 1 << bit)
    return x


def _lower_sum(value: Value, x: Value) -> Value:
    return _folded(x, 1)


def _lower_roll(value: Value, x: Value) -> Value:
    """The values that wrap round also have to jump the padding."""
    length, period = x.type.length, x.type.period
    if not (step := value.arg % length):
        return x
    stays = np.arange(length) < length - step
    return by_diagonals(x, np.array([stays, ~stays]), [step, step + period - length])


def diagonal_offsets(matrix: Array) -> list[int]:
    """Of the diagonals that are not zero. They wrap at the shorter side's period."""
    rows, columns = np.nonzero(matrix)
    counts = np.bincount((columns - rows) % period_of(min(matrix.shape)))
    return [int(offset) for offset in np.flatnonzero(counts)]


def _lower_matvec(value: Value, x: Value) -> Value:
    rows, columns = np.nonzero(matrix := value.arg.array)
    return sparse_product(x, value.type.length, rows, columns, matrix[rows, columns])


def sparse_product(x: Value, length: int, rows: Array, columns: Array, weights: Array) -> Value:
    """A wide matrix is cut into square blocks that lie side by side, and are summed at the end."""
    height, width = period_of(length), x.type.period
    if not len(weights):
        return x.times(0).cast(length, x.type.is_complex)
    offsets, places = np.unique((columns - rows) % min(height, width), return_inverse=True)
    diagonals = np.zeros((len(offsets), width if width > height else length), weights.dtype)
    diagonals[places, (columns - offsets[places]) % width if width > height else rows] = weights
    product = by_diagonals(x, diagonals, offsets.tolist())
    total = _folded(product, height) if width > height else product
    return total.cast(length, total.type.is_complex)


def by_diagonals(x: Value, rows: Array, offsets: list[int]) -> Value:
    if offsets == [0]:
        return x.cast(rows.shape[1], x.type.is_complex).times(rows[0])
    constant = Constant(rows)
    sizes = (1 << bits for bits in range(x.type.period.bit_length()))
    splits = (Diagonals(constant, tuple(offsets), baby) for baby in sizes)
    return x.apply(Kind.DIAGONALS, min(splits, key=_cost))


def _cost(split: Diagonals) -> float:
    babies, giants = (np.count_nonzero(each) for each in (split.baby_steps, split.giant_steps))
    lift = GIANT_COST - 1 if babies else 0
    return float(lift + babies + GIANT_COST * giants)


_LOWERINGS = {Kind.SUM: _lower_sum, Kind.ROTATE: _lower_roll, Kind.MATVEC: _lower_matvec}
STEP = Step.on(Form.CIRCUIT, ckks_lower_linear)
