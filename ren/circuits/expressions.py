"""NumPy's operations on vectors, as values. A second operand is a value or a clear array."""

from __future__ import annotations

from functools import reduce
from operator import index, mul

import numpy as np

from ren.circuits.constants import Array, Constant
from ren.circuits.graph import Value
from ren.circuits.types import Kind, broadcast
from ren.scheme.encoding import period_of


def _length(operand: Value | Array) -> int:
    if isinstance(operand, Value):
        return operand.type.length
    if operand.ndim > 1:
        raise ValueError(
            f"an encrypted vector cannot be broadcast to shape {operand.shape}; flatten the array"
        )
    return operand.size


def _term(x: Value, other: Value | Array) -> Value:
    """One value fills all slots, so it is masked before it joins a vector that has padding."""
    length = broadcast(x.type.length, _length(other))
    return x if x.type.length == length or length == period_of(length) else x.times(np.ones(length))


def add(x: Value, y: Value | Array) -> Value:
    return _term(x, y) + _term(y, x) if isinstance(y, Value) else _term(x, y).plus(y)


def subtract(x: Value, y: Value | Array) -> Value:
    return _term(x, y) - _term(y, x) if isinstance(y, Value) else add(x, -y)


def multiply(x: Value, y: Value | Array) -> Value:
    broadcast(x.type.length, _length(y))
    return x * y if isinstance(y, Value) else x.times(y)


def dot(x: Value, y: Value | Array) -> Value:
    """`x @ y`."""
    shape = (y.type.length,) if isinstance(y, Value) else y.shape
    if not 1 <= len(shape) <= 2:
        raise ValueError(
            f"matmul: an encrypted vector needs a vector or a matrix, not shape {shape}"
        )
    if shape[0] != x.type.length:
        raise ValueError(
            f"matmul: mismatch in the core dimension (size {shape[0]} is different from "
            f"{x.type.length}, the encrypted vector's)"
        )
    if isinstance(y, Value):
        return (x * y).apply(Kind.SUM)
    return x.apply(Kind.MATVEC, Constant(np.atleast_2d(y.T)))


def power(x: Value, exponent: int) -> Value:
    """The squares are multiplied from the lowest up, which gives the least depth."""
    squares = [x]
    while len(squares) < exponent.bit_length():
        squares.append(squares[-1] * squares[-1])
    factors = [square for bit, square in enumerate(squares) if exponent >> bit & 1]
    return reduce(mul, factors) if factors else x.times(0).plus(1)


def rotate(x: Value, step: int) -> Value:
    step = index(step) % x.type.length
    return x.apply(Kind.ROTATE, step) if step else x


def real(x: Value) -> Value:
    return (x + x.apply(Kind.CONJUGATE)).cast(x.type.length, False).times(0.5)


def chebyshev(x: Value, coefficients: Array) -> Value:
    degree = max(np.flatnonzero(coefficients), default=0)
    return x.apply(Kind.CHEBYSHEV, Constant(coefficients[: degree + 1]))
