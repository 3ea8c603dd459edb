"""Calls of an `np.polynomial` series, which NumPy offers no protocol for.

A series turns its argument into an array, and then runs Horner's or Clenshaw's recurrence on it.
That would spend a level for each degree. So when a series asks an encrypted vector for its array,
the result is computed at once, at the least depth. The series gets a stand-in that ignores the
recurrence, and turns into the result at its last step.
"""

from __future__ import annotations

from types import FrameType
from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev, polyutils

from ren.circuits.constants import Array, Constant

_CALL = Chebyshev.__call__
"""Every kind of series has this one."""


def series_called_from(frame: FrameType) -> Any:
    """The series whose call is mapping its argument to its window in this frame, or `None`."""
    caller = frame.f_back
    is_mapping = frame.f_code is polyutils.mapdomain.__code__
    return (
        caller.f_locals["self"]
        if is_mapping and caller and caller.f_code is _CALL.__code__
        else None
    )


def chebyshev_form(series: Any) -> tuple[Any, Any, Array]:
    """`shift`, `factor` and `c`, such that `series(x)` is `chebval(shift + factor * x, c)`."""
    Constant(series.coef)  # It refuses what is not finite.
    if not isinstance(series, Chebyshev) or tuple(series.window) != (-1, 1):
        series = series.convert(series.domain, Chebyshev)
    shift, factor = series.mapparms()
    return shift, factor, series.trim().coef


class _StandIn:
    __array_ufunc__ = None

    def __init__(self, steps: int = 0, result: object = None) -> None:
        self.steps, self._result = steps, result

    def _step(self, other: object) -> object:
        self.steps -= 1
        return self if self.steps else self._result

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = _step


def result_in_disguise(series: Any, result: object) -> Array:
    """An argument for which the series gives `result`. A dry run counts its steps."""
    _CALL(series, counter := _StandIn())  # type: ignore[call-overload]
    return np.array(_StandIn(-counter.steps, result), dtype=object)
