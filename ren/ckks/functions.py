"""What NumPy has no name for. Each gives the same values on arrays."""

from __future__ import annotations

from collections.abc import Callable
from operator import index
from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev
from numpy.polynomial.chebyshev import chebval
from numpy.typing import ArrayLike

from ren.circuits.expressions import chebyshev, multiply
from ren.ckks.convolutions import Filters
from ren.ckks.operators import Operators
from ren.scheme.approximation import MAX_DEGREE, interpolate, minimax_relu

__all__ = ["approximate", "conv2d", "relu"]

_Sides = int | tuple[int, int]


def approximate(f: Callable[[Any], Any], x: Any, interval: tuple[float, float], degree: int) -> Any:
    """The Chebyshev interpolant of `f` on `interval`, at `x`. Outside it, that is far from `f`."""
    series = Chebyshev(interpolate(f, interval, degree), interval)
    if not isinstance(x, Operators):
        return series(x)
    x._expect_within(*interval, "ckks.approximate")
    return x._series(series)


def relu(x: Any, bound: ArrayLike, degree: int = 62) -> Any:
    """`max(x, 0)` to within `bound / (7 * degree)`, for real `x` from `-bound` to `bound`.

    `bound` is a number, or an array with one for each value. An odd degree is rounded down.
    """
    size = np.asarray(bound, float)
    if not (is_valid := (size > 0) & (size < np.inf)).all():
        raise ValueError(f"the bound must be finite and above 0, not {size[~is_valid][0]}")
    if not 2 <= index(degree) <= MAX_DEGREE:
        raise ValueError(f"the degree must be from 2 to {MAX_DEGREE}, not {degree}")
    if x.is_complex if isinstance(x, Operators) else np.iscomplexobj(x):
        raise TypeError("relu needs real values; take np.real first")
    coefficients = minimax_relu(index(degree))
    if isinstance(x, Operators):
        x._expect_within(-size, size, "ckks.relu")
        # Two ops, as a ciphertext's noise is estimated for operands from -1 to 1.
        return (x * (1 / size))._apply(lambda x: multiply(chebyshev(x, coefficients), size))
    return chebval(x / size, coefficients) * size


def conv2d(
    x: Any, weights: ArrayLike, size: _Sides, *, stride: _Sides = 1, padding: _Sides = 0
) -> Any:
    """A network's convolution, whose kernel is not flipped, of an image of this size.

    `weights` have the shape `(filters, channels, rows, columns)`, or just `(rows, columns)`. Both
    `x` and the result are flat: by channel, row and column.
    """
    filters = Filters(weights, size, stride, padding)
    if isinstance(x, Operators):
        return x._apply(filters.on_value)
    return filters.on_array(np.asarray(x))
