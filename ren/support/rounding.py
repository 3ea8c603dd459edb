"""Floats in IR round to nearest, whichever mode the calling thread has chosen."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

_TO_NEAREST = 0
_LIBM = ctypes.PyDLL(None)  # Python itself is linked with it.


def rounding_to_nearest(function: Callable[P, T]) -> Callable[P, T]:
    """For what reads, folds, prints or computes floats. The caller gets its mode back."""

    @wraps(function)
    def rounded(*arguments: P.args, **options: P.kwargs) -> T:
        if (mode := _LIBM.fegetround()) == _TO_NEAREST:
            return function(*arguments, **options)
        try:
            _LIBM.fesetround(_TO_NEAREST)
            return function(*arguments, **options)
        finally:
            _LIBM.fesetround(mode)

    return rounded
