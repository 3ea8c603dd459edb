"""ckks-lower-polynomials: evaluate Chebyshev series by baby steps and giant steps.

Needs: nothing.
Leaves: products and sums in the place of each series, at depth `ceil(log2(degree + 1))`.
"""

from __future__ import annotations

import numpy as np

from ren.circuits.constants import Array
from ren.circuits.graph import Graph, Value
from ren.circuits.types import Kind
from ren.ir.walk import postorder
from ren.passes.forms import Form
from ren.passes.ring.step import Step


def ckks_lower_polynomials(graph: Graph) -> Graph:
    return graph.rewritten(lambda value: _lowered(value) if value.kind is Kind.CHEBYSHEV else value)


def _lowered(series: Value) -> Value:
    (x,), coefficients = series.src, _trimmed(series.arg.array)
    if len(coefficients) <= 1:
        return x.times(0).plus(coefficients.sum()).cast(*series.type[:2])
    depth = (len(coefficients) - 1).bit_length()
    choices = (_Series(x, 2**bits).of(coefficients, depth) for bits in range(1, depth // 2 + 3))
    return min(choices, key=lambda result: _products(result, x)).cast(*series.type[:2])


def _trimmed(coefficients: Array) -> Array:
    return np.trim_zeros(coefficients, "b")


def _products(result: Value, x: Value) -> int:
    made = postorder([result], lambda value: () if value is x else value.src)
    return sum(value.kind is Kind.MUL for value in made)


class _Series:
    """Terms below degree `baby` are summed as they are. Higher ones are split off by division."""

    def __init__(self, x: Value, baby: int) -> None:
        self._basis, self._baby = {1: x}, baby

    def _term(self, degree: int) -> Value:
        """`T(a + b) = 2 T(a) T(b) - T(a - b)`, with `a` a power of two, for the least depth."""
        if degree not in self._basis:
            high = 1 << (degree - 1).bit_length() - 1
            low = degree - high
            twice = (self._term(high) * self._term(low)).times(2)
            self._basis[degree] = twice - self._term(high - low) if low < high else twice.plus(-1)
        return self._basis[degree]

    def of(self, coefficients: Array, depth: int) -> Value:
        """A series of degree 1 or more, in at most `depth` levels."""
        degree = len(coefficients) - 1
        if degree < self._baby and (degree - 1).bit_length() < depth:
            first, *rest = (
                self._scaled(self._term(k), c) for k, c in enumerate(coefficients) if k and c
            )
            return self._shifted(sum(rest, first), coefficients[0])
        giant = 1 << degree.bit_length() - 1
        quotient, remainder = _divided(coefficients, giant)
        if len(quotient) == 1:
            high = self._scaled(self._term(giant), quotient[0])
        else:
            high = self.of(quotient, depth - 1) * self._term(giant)
        if len(remainder) > 1:
            return high + self.of(remainder, depth)
        return self._shifted(high, remainder.sum())

    @staticmethod
    def _scaled(value: Value, factor: complex) -> Value:
        return value if factor == 1 else value.times(factor)

    @staticmethod
    def _shifted(value: Value, term: complex) -> Value:
        return value.plus(term) if term else value


def _divided(coefficients: Array, giant: int) -> tuple[Array, Array]:
    """By `T(giant)`, since `T(giant + k) = 2 T(giant) T(k) - T(giant - k)`."""
    remainder, high = coefficients[:giant].copy(), coefficients[giant:]
    remainder[giant - len(high) + 1 :] -= high[:0:-1]
    return np.concatenate([high[:1], 2 * high[1:]]), _trimmed(remainder)


STEP = Step.on(Form.CIRCUIT, ckks_lower_polynomials)
