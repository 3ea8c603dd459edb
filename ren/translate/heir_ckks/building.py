"""From slots and their sources to the values of a circuit. Only what a result needs is computed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import reduce
from operator import attrgetter, mul

import numpy as np

from ren.circuits import expressions
from ren.circuits.constants import Array, Constant
from ren.circuits.graph import Value
from ren.circuits.sparse import Sparse
from ren.circuits.types import Kind
from ren.passes.ckks.lower_linear import matrix_product
from ren.scheme.encoding import period_of
from ren.translate.heir_ckks.slots import Slots
from ren.translate.heir_ckks.sources import Source, Sources

_FEW_ROTATIONS = 4
"""More of one vector are cheaper as a matrix, whose rotations share their work."""


def build(sources: Sources, results: Sequence[tuple[Slots, int]]) -> list[Value]:
    """A vector for each result, of the length that stands beside it."""
    needed = [np.zeros_like(source.live) for source in sources.all]

    def need(slots: Slots) -> None:
        for source in slots.read:
            needed[source][slots.positions[slots.sources == source]] = True

    for slots, _ in results:
        need(slots)
    for source, rows in zip(sources.all[::-1], needed[::-1], strict=True):
        for operand in source.operands:
            need(_only(operand, rows))
    builder = _Builder(sources.arguments[0])
    for number, (source, rows) in enumerate(zip(sources.all, needed, strict=True)):
        if source.argument:
            builder.values[number] = source.argument
        elif rows.any():
            builder.values[number] = min(builder.ways(source, rows), key=attrgetter("depth"))
    return [builder.vector(slots, length) for slots, length in results]


def _only(slots: Slots, rows: Array) -> Slots:
    """One value for all slots stays as it is, since a product broadcasts it."""
    return slots if slots.size == 1 else slots.take(np.where(rows, np.arange(len(rows)), -1))


def _end(rows: Array) -> int:
    return int(np.flatnonzero(rows)[-1]) + 1


class _Builder:
    def __init__(self, any_value: Value) -> None:
        self.values: dict[int, Value] = {}
        self._zero = any_value.times(0)

    def ways(self, source: Source, needed: Array) -> Iterator[Value]:
        """The needed slots alone are the least work, but masking the others may cost a level."""
        yield self._computed(source, [_only(x, needed) for x in source.operands], _end(needed))
        if not needed.all():
            for length in sorted({_end(source.live), len(needed)}):
                yield self._computed(source, source.operands, length)

    def _computed(self, source: Source, operands: Sequence[Slots], length: int) -> Value:
        value = reduce(mul, [self.vector(x, length if x.size > 1 else 1) for x in operands])
        return expressions.chebyshev(value, source.series.array) if source.series else value

    def vector(self, slots: Slots, length: int) -> Value:
        """Of the first slots."""
        slots = slots.take(np.arange(length))
        terms = [self._term(slots, source) for source in slots.read if source in self.values]
        total = reduce(_added, [*filter(None, terms)] or [self._zero.cast(length, False)])
        return total.plus(_compact(slots.constants)) if slots.constants.any() else total

    def _term(self, slots: Slots, source: int) -> Value | None:
        x = self.values[source]
        matrix = slots.part((slots.sources == source) & (slots.positions < x.type.length))
        return _product(matrix, x) if len(matrix.weights) else None


def _added(x: Value, y: Value) -> Value:
    if _is_negation(y):
        return x - y.src[0]
    return y - x.src[0] if _is_negation(x) else x + y


def _is_negation(x: Value) -> bool:
    return x.kind is Kind.MUL_PLAIN and x.arg == Constant(-1)


def _compact(values: Array) -> Array:
    return np.asarray(values[0] if (values == values[0]).all() else values)


def _product(matrix: Slots, x: Value) -> Value:
    length, rows, columns, weights = matrix.size, matrix.rows, matrix.positions, matrix.weights
    if x.type.length == length and (rows == columns).all():
        return _scaled(x, _compact(np.bincount(rows, weights, length)))
    if length == 1 and len(weights) == x.type.length and not _compact(weights).ndim:
        return _scaled(x, weights[0]).apply(Kind.SUM)
    if length == period_of(length) and (rotations := _as_rotations(matrix, x)):
        return rotations
    return matrix_product(Sparse((length, x.type.length), rows, columns, weights), x)


def _scaled(x: Value, factor: Array) -> Value:
    return x if np.all(factor == 1) else x.times(factor)


def _as_rotations(matrix: Slots, x: Value) -> Value | None:
    """A matrix whose diagonals are each one number needs no level, if those are integers."""
    length, period = matrix.size, x.type.period
    offsets = (matrix.positions - matrix.rows) % period
    steps, firsts, diagonals = np.unique(offsets, return_index=True, return_inverse=True)
    factors = np.zeros(period)
    factors[steps] = matrix.weights[firsts]
    if (matrix.weights != factors[steps][diagonals]).any():
        return None
    # Each diagonal must be whole, but for where it meets the padding of `x`.
    values_before = np.cumsum(np.arange(-1, period + length) % period < x.type.length)
    if (values_before[steps + length] - values_before[steps]).sum() != len(offsets):
        return None
    if (np.roll(factors, length) != factors).any():
        return None
    total = _rotations(x.cast(period, False), steps, factors[steps])
    return total and total.cast(length, False)


def _rotations(x: Value, steps: Array, factors: Array) -> Value | None:
    """Where the second half of the steps repeats the first, it takes one rotation."""
    half, odd = divmod(len(steps), 2)
    if not odd and np.array_equal(factors[:half], factors[half:]):
        gaps = steps[half:] - steps[:half]
        if (gaps == gaps[0]).all() and (first := _rotations(x, steps[:half], factors[:half])):
            return first + expressions.rotate(first, gaps[0])
    if len(steps) > (1 if (factors % 1).any() else _FEW_ROTATIONS):
        return None
    pairs = zip(steps, factors, strict=True)
    return reduce(_added, [expressions.rotate(_scaled(x, factor), step) for step, factor in pairs])
