"""Polynomials that stand for other functions, as Chebyshev coefficients on [-1, 1]."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from operator import index
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev
from numpy.typing import NDArray

Floats = NDArray[np.float64]
MAX_DEGREE = 1023
_GRID, _EXCHANGES = 32, 6


def interpolate(
    f: Callable[[Any], Any], interval: tuple[float, float], degree: int
) -> NDArray[Any]:
    """Of `f` on `interval`. A term that is only rounding error is exactly 0."""
    low, high = map(float, interval)
    if not -np.inf < low < high < np.inf:
        raise ValueError(f"an interval is (low, high), finite and with low < high, not {interval}")
    if not 0 <= index(degree) <= MAX_DEGREE:
        raise ValueError(f"the degree must be from 0 to {MAX_DEGREE}, not {degree}")

    def sampled(nodes: Floats) -> NDArray[Any]:
        points = (high + low) / 2 + (high - low) / 2 * nodes
        with np.errstate(all="ignore"):  # One point at a time suits `math.erf` and NumPy alike.
            values = np.array([f(point) for point in points]).reshape(len(points))
        if not (finite := np.isfinite(values)).all():
            raise ValueError(f"the function is not finite at {points[finite.argmin()]:.6g}")
        return values

    coefficients: NDArray[Any] = chebyshev.chebinterpolate(sampled, index(degree))
    sizes = np.abs(coefficients)
    coefficients[sizes <= sizes.max() * (degree + 1) * 2.0**-50] = 0
    return coefficients


@cache
def minimax_relu(degree: int) -> Floats:
    """The polynomial nearest to `max(x, 0)`, which is `x / 2` plus an even one. Remez's exchange
    finds that on `[0, 1]`, where its error changes sign once for each of its terms."""
    terms = degree // 2 + 1
    grid = np.sin(np.linspace(0, np.pi / 2, _GRID * terms + 1))
    points, coefficients = grid[::_GRID], np.zeros(2 * terms - 1)
    for _ in range(_EXCHANGES):
        even_terms = chebyshev.chebvander(points, degree)[:, ::2]
        system = np.column_stack([even_terms, (-1.0) ** np.arange(terms + 1)])
        coefficients[::2] = np.linalg.solve(system, points / 2)[:-1]
        errors = chebyshev.chebval(grid, coefficients) - grid / 2
        runs = np.split(np.arange(len(grid)), np.flatnonzero(np.diff(errors > 0)) + 1)
        points = grid[[run[np.abs(errors[run]).argmax()] for run in runs]]
    coefficients[1] = 0.5
    coefficients.flags.writeable = False
    return coefficients
