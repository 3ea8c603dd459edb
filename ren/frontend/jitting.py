"""`jit`: all the arithmetic of a Python function as one compiled program."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import reduce, update_wrapper
from types import MethodType
from typing import Any, Generic, ParamSpec, TypeVar
from weakref import ref

from ren.engine import realize as engine
from ren.engine.programs import Programs
from ren.poly import MADE, TRACING, Poly, adopt, lazy_among, realize
from ren.support.trees import instances_in

__all__ = ["jit"]

P = ParamSpec("P")
R = TypeVar("R")


class Jitted(Generic[P, R]):
    """The body runs at every call, on the caller's own objects, so nothing can go stale. It only
    builds a graph, whose structure finds the compiled program."""

    def __init__(self, fn: Callable[P, R]) -> None:
        update_wrapper(self, fn, updated=())
        self._fn = fn
        self._programs = Programs(getattr(fn, "__name__", "main"))

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        if MADE.get() is not None or TRACING.get():
            return self._fn(*args, **kwargs)
        given = instances_in((args, kwargs) if kwargs else args, Poly)
        if lazy := lazy_among(given):
            realize(lazy)
        made: list[ref[Poly]] = []
        token = MADE.set(made)
        try:
            result = self._fn(*args, **kwargs)
        finally:
            MADE.reset(token)
        # What outlives the call is a result, whether it was returned or stored somewhere.
        if lazy := lazy_among([poly() for poly in made]):
            varying = {poly._stored[0] for poly in given if poly._stored}
            adopt(lazy, engine.realize([poly._graph for poly in lazy], self._programs, varying))
        if engine.RESULTS.holders:  # It may return a lazy poly that it did not make.
            realize(result)
        return result

    def __reduce__(self) -> str | tuple[Any, ...]:
        """By its name if it took the function's place, as pickle would find the function."""
        name: str = getattr(self, "__qualname__", "")
        module: object = sys.modules.get(self.__module__)
        found = reduce(lambda owner, part: getattr(owner, part, None), name.split("."), module)
        return name if found is self else (jit, (self._fn,))


def jit(fn: Callable[P, R]) -> Jitted[P, R]:
    """`fn`, with all the polys that a call leaves behind computed together, as one program."""
    return Jitted(fn)
