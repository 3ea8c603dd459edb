"""Polynomials that stand for other functions. They give the same values on arrays."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev

from ren.ckks.operators import Operators
from ren.scheme.approximation import interpolate, sign_stages

__all__ = ["approximate", "relu"]


def approximate(f: Callable[[Any], Any], x: Any, interval: tuple[float, float], degree: int) -> Any:
    """The Chebyshev interpolant of `f` on `interval`, at `x`. Outside it, that is far from `f`."""
    series = Chebyshev(interpolate(f, interval, degree), interval)
    return x._series(series) if isinstance(x, Operators) else series(x)


def relu(x: Any, bound: float) -> Any:
    """`max(x, 0)` to within `bound / 400`, for real `x` from `-bound` to `bound`."""
    if not 0 < bound < np.inf:
        raise ValueError(f"the bound must be finite and above 0, not {bound}")
    x = x if isinstance(x, Operators) else np.asarray(x)
    if x.is_complex if isinstance(x, Operators) else np.iscomplexobj(x):
        raise TypeError("relu needs real values; take np.real first")
    *stages, last = map(Chebyshev, sign_stages())
    step = x / bound
    for stage in (*stages, (last + 1) / 2):
        step = step._series(stage) if isinstance(step, Operators) else stage(step)
    return x * step
