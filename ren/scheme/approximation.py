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
SIGN_DEGREES = (15, 15)
SIGN_GAP = 2.0**-5
"""Beyond this distance from 0, the stages are the best sign that their degrees allow."""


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


def _minimax_sign(degree: int, gap: float) -> tuple[Floats, float]:
    """The odd polynomial nearest to 1 on `[gap, 1]`, and how near, by Remez's exchange."""
    terms = (degree + 1) // 2
    points = np.sqrt(gap**2 + (1 - gap**2) * (1 - np.cos(np.linspace(0, np.pi, terms + 1))) / 2)
    coefficients = np.zeros(degree + 1)
    for _ in range(20):
        odd_terms = chebyshev.chebvander(points, degree)[:, 1::2]
        system = np.column_stack([odd_terms, (-1.0) ** np.arange(terms + 1)])
        *coefficients[1::2], error = np.linalg.solve(system, np.ones(terms + 1))
        turns = chebyshev.chebroots(chebyshev.chebder(coefficients)).real
        points = np.array([gap, *np.sort(turns[turns > 0]), 1.0])
    return coefficients, abs(float(error))


@cache
def sign_stages() -> tuple[Floats, ...]:
    """Applied in order they give the sign. Each but the last maps [-1, 1] into itself."""
    stages, gap = [], SIGN_GAP
    for place, degree in enumerate(SIGN_DEGREES, 1):
        coefficients, error = _minimax_sign(degree, gap)
        if place < len(SIGN_DEGREES):
            coefficients /= 1 + error
        coefficients.flags.writeable = False
        stages.append(coefficients)
        gap = (1 - error) / (1 + error)
    return tuple(stages)
