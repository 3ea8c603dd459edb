"""`jit`: all the arithmetic of a Python function as one compiled program."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import reduce, update_wrapper
from types import MethodType
from typing import Any, Generic, ParamSpec, TypeVar

from ren.engine import realize as engine
from ren.engine.programs import MAX_PROGRAMS, Programs
from ren.frontend.replay import Replay, has_defaults, is_self_contained, signature_of
from ren.poly import MADE, TRACING, Made, Poly, adopt, lazy_among, realize
from ren.support.recent import Recent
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
        self._code = fn.__code__ if is_self_contained(fn) else None
        self._replays: Recent[object, Replay | None] = Recent(MAX_PROGRAMS)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        if MADE.get() is not None or TRACING.get():
            return self._fn(*args, **kwargs)
        called = self._is_self_contained() and not kwargs and signature_of(args)
        if called and (replay := self._replays.find(called[0])):
            replayed: R = replay(called[1])
            return replayed
        given = instances_in((args, kwargs) if kwargs else args, Poly)
        if lazy := lazy_among(given):
            realize(lazy)
        token = MADE.set(made := Made())
        try:
            result = self._fn(*args, **kwargs)
        finally:
            MADE.reset(token)
        if called and not made.read_values:
            self._replays.put(called[0], Replay.of(result, called[1], self._programs))
        # What outlives the call is a result, whether it was returned or stored somewhere.
        if lazy := lazy_among([poly() for poly in made]):
            varying = {poly._stored[0] for poly in given if poly._stored}
            adopt(lazy, engine.realize([poly._graph for poly in lazy], self._programs, varying))
        if engine.RESULTS.holders:  # It may return a lazy poly that it did not make.
            realize(result)
        return result

    def _is_self_contained(self) -> bool:
        """Reloading a module can give a function other code, and defaults."""
        fn = self._fn
        return self._code is not None and self._code is fn.__code__ and not has_defaults(fn)

    def __reduce__(self) -> str | tuple[Any, ...]:
        """By its name if it took the function's place, as pickle would find the function."""
        name: str = getattr(self, "__qualname__", "")
        module: object = sys.modules.get(self.__module__)
        found = reduce(lambda owner, part: getattr(owner, part, None), name.split("."), module)
        return name if found is self else (jit, (self._fn,))


def jit(fn: Callable[P, R]) -> Jitted[P, R]:
    """`fn`, with all the polys that a call leaves behind computed together, as one program."""
    return Jitted(fn)
