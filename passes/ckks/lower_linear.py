"""ckks-lower-linear: turn matrices, sums and rolls into rotations of the slots.

Needs: nothing.
Leaves: no `matvec`, no `sum`, and no `rotate` of a vector that has padding. A matrix becomes its
non-zero diagonals, with the split into baby and giant steps that costs least. Values that only
matrices write and read lie in whichever slots leave those the fewest diagonals.
"""

from __future__ import annotations

import numpy as np

from ren.circuits.constants import Array, Constant, Diagonals
from ren.circuits.graph import Graph, Value
from ren.circuits.sparse import Sparse, check_entries
from ren.circuits.types import Kind, needs_lowering
from ren.passes.ckks.layouts import Layout, choose_layouts, laid_out
from ren.passes.forms import Form
from ren.passes.ring.step import Step
from ren.scheme.encoding import period_of

GIANT_COST = 2.5
"""In baby steps, which share one lift of their operand and so need no transform of their own."""
_LARGEST_DENSE = 1 << 23


def ckks_lower_linear(graph: Graph) -> Graph:
    layouts, new = choose_layouts(graph), dict[Value, Value]()
    for value in graph.values:
        operands = [new[source] for source in value.src]
        if value.kind is Kind.MATVEC:
            new[value] = _lower_matrix(laid_out(value, layouts), operands[0])
        elif value in layouts:
            new[value] = _in_layout(value, operands, layouts[value])
        else:
            new[value] = _lowered(value.with_src(*operands))
    return graph.mapped(new.__getitem__)


def _in_layout(value: Value, operands: list[Value], layout: Layout) -> Value:
    """The slots between the values stay zero, as padding does."""
    if value.kind is Kind.CAST:
        return operands[0].cast(layout.length, value.type.is_complex)
    if value.kind is Kind.ADD_PLAIN or (value.kind is Kind.MUL_PLAIN and not value.arg.is_number):
        return operands[0].apply(value.kind, Constant(layout.spread(value.arg.array)))
    return value.with_src(*operands)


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


def matrix_product(matrix: Sparse, x: Value) -> Value:
    """A `matvec`, which passes can fold and lay out; or its lowering, if that would be huge."""
    if matrix.shape[0] * matrix.shape[1] <= _LARGEST_DENSE:
        return x.apply(Kind.MATVEC, Constant(matrix.dense()))
    return _lower_matrix(matrix, x)


def _lower_matrix(matrix: Sparse, x: Value) -> Value:
    """A wide matrix is cut into square blocks that lie side by side, and are summed at the end."""
    length, offsets = matrix.shape[0], matrix.diagonals
    height, width = period_of(length), x.type.period
    shape = len(offsets), width if width > height else length
    check_entries(shape[0] * shape[1], "this matrix's diagonals have")
    rows = np.zeros(shape, matrix.values.dtype)
    slots = (matrix.columns - matrix.offsets) % width if width > height else matrix.rows
    rows[np.searchsorted(offsets, matrix.offsets), slots] = matrix.values
    if not len(offsets):
        product = x.times(0)
    elif width > height:
        product = _folded(by_diagonals(x, rows, offsets.tolist()), height)
    else:
        product = by_diagonals(x, rows, offsets.tolist())
    return product.cast(length, x.type.is_complex or rows.dtype.kind == "c")


def by_diagonals(x: Value, rows: Array, offsets: list[int]) -> Value:
    if offsets == [0]:
        return x.cast(rows.shape[1], x.type.is_complex).times(rows[0])
    constant = Constant(rows)
    sizes = [1 << bits for bits in range(x.type.period.bit_length())]
    # A convolution's offsets come in runs, which are one row of the image apart.
    starts = np.setdiff1d(offsets, np.add(offsets, 1))
    sizes += np.diff(starts[:3]).tolist()
    splits = (Diagonals(constant, tuple(offsets), baby) for baby in sizes)
    return x.apply(Kind.DIAGONALS, min(splits, key=_cost))


def _cost(split: Diagonals) -> float:
    babies, giants = (np.count_nonzero(each) for each in (split.baby_steps, split.giant_steps))
    lift = GIANT_COST - 1 if babies else 0
    return float(lift + babies + GIANT_COST * giants)


_LOWERINGS = {Kind.SUM: _lower_sum, Kind.ROTATE: _lower_roll}
STEP = Step.on(Form.CIRCUIT, ckks_lower_linear)
