"""What a circuit means: its slots in the clear, for many cases at once."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np
from numpy.polynomial.chebyshev import chebval

from ren.circuits.constants import Array, padded, repeated
from ren.circuits.graph import Graph, Value
from ren.circuits.types import Kind

T = TypeVar("T")
_DENSITY = 8
"""With one diagonal in this many, a product of whole matrices is faster than their sum."""


def flow(graph: Graph, step: Callable[[Value, list[T]], T]) -> Iterator[tuple[Value, T]]:
    """What `step` makes of each value and its operands' outcomes, which go when they are dead."""
    live: dict[Value, T] = {}
    waiting = graph.uses.copy()
    for value in graph.values:
        live[value] = step(value, [live[source] for source in value.src])
        yield value, live[value]
        waiting.subtract(value.src)
        for source in {source for source in value.src if not waiting[source]}:
            del live[source]


def plain_slots(value: Value) -> Array:
    """The constant of an `add_plain` or a `mul_plain`."""
    return padded(np.atleast_1d(value.arg.array), value.type.length)


def slots_of(value: Value, operands: Sequence[Array]) -> Array:
    """Slots are the last axis. A linear op also takes operands that are longer than its period."""
    x, length = operands[0], value.type.length
    match value.kind:
        case Kind.ADD:
            return np.add(*operands)
        case Kind.SUB:
            return np.subtract(*operands)
        case Kind.MUL:
            return np.multiply(*operands)
        case Kind.ADD_PLAIN:
            return np.add(x, plain_slots(value))
        case Kind.MUL_PLAIN if value.arg.is_number:
            return np.asarray(x * value.arg.array)
        case Kind.MUL_PLAIN:
            return np.multiply(x, repeated(plain_slots(value), max(x.shape[-1], value.type.period)))
        case Kind.ROTATE if length == value.type.period:
            return np.roll(x, -value.arg, -1)
        case Kind.ROTATE:
            return padded(np.roll(x[..., :length], -value.arg, -1), length)
        case Kind.CONJUGATE:
            return x.conj()
        case Kind.CAST:
            return repeated(x, value.type.period)
        case Kind.SUM:
            return np.asarray(x.sum(-1, keepdims=True))
        case Kind.MATVEC:
            return padded(x[..., : value.src[0].type.length] @ value.arg.array.T, length)
        case Kind.CHEBYSHEV:
            return padded(chebval(x[..., :length], value.arg.array), length)
        case Kind.DIAGONALS:
            return diagonal_sum(padded(value.arg.rows.array, length), value.arg.offsets, x)
    return x


def diagonal_sum(rows: Array, offsets: Sequence[int], x: Array) -> Array:
    period = max(rows.shape[-1], x.shape[-1])
    if period <= min(_DENSITY * len(offsets), x.size):
        matrix, slots = np.zeros((period, period), rows.dtype), np.arange(period)
        matrix[(slots + np.array(offsets)[:, None]) % period, slots] = repeated(rows, period)
        return np.asarray(repeated(x, period).reshape(-1, period) @ matrix).reshape(
            *x.shape[:-1], -1
        )
    twice = repeated(x, 2 * period)
    total = np.zeros((*x.shape[:-1], period), np.result_type(rows, x))
    for row, offset in zip(rows, offsets, strict=True):
        total += repeated(row, period) * twice[..., offset : offset + period]
    return total


def clear_values(graph: Graph, arguments: Sequence[Array]) -> Iterator[tuple[Value, Array]]:
    def step(value: Value, operands: list[Array]) -> Array:
        if value.kind is Kind.ARG:
            return padded(arguments[value.arg[0]], value.type.length)
        with np.errstate(all="ignore"):
            return slots_of(value, operands)

    return flow(graph, step)


def shown(value: Value, slots: Array) -> Array:
    """What `decrypt` gives of these slots."""
    rows = slots[..., : value.type.length]
    return rows.astype(complex) if value.type.is_complex else rows.real


def evaluate(graph: Graph, arguments: Sequence[Array]) -> list[Array]:
    """The results. Each argument is a vector, or has a row for each case."""
    wanted = set(graph.results)
    found = {value: slots for value, slots in clear_values(graph, arguments) if value in wanted}
    return [shown(result, found[result]) for result in graph.results]
