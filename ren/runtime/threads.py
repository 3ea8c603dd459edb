"""The helper threads. They spend their time in native code, without the interpreter's lock."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from typing import TYPE_CHECKING

from ren.errors import RenError
from ren.runtime.cgroups import core_limit

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor

MAX_THREADS = 256
_most_by_default = ContextVar("threads", default=MAX_THREADS)


@contextmanager
def one_thread_by_default() -> Iterator[None]:
    """For a task of an executor, whose other tasks have the other cores."""
    token = _most_by_default.set(1)
    try:
        yield
    finally:
        _most_by_default.reset(token)


def thread_count() -> int:
    """`REN_THREADS`, or else the cores that this process may use and has the quota for."""
    setting = os.environ.get("REN_THREADS", "").strip()
    if not setting:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        return min(cores or 1, core_limit() or MAX_THREADS, _most_by_default.get())
    if not (setting.isdecimal() and 1 <= int(setting) <= MAX_THREADS):
        raise RenError(f"REN_THREADS must be a number from 1 to {MAX_THREADS}, not '{setting}'")
    return int(setting)


@cache
def _pool() -> ThreadPoolExecutor:
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(MAX_THREADS - 1, "ren")


# A child has none of its parent's threads, so it gets a pool of its own.
os.register_at_fork(after_in_child=_pool.cache_clear)


def run_together(work: Callable[[], None], threads: int, stop: Callable[[], None]) -> None:
    """Call `work` here and on helpers. One that has not started by the end is not waited for.

    `stop` tells them to give up, if the caller is interrupted.
    """
    helpers = []
    try:
        with suppress(RuntimeError):  # No thread can be had; the caller can do all the work.
            for _ in range(threads - 1):
                helpers.append(_pool().submit(work))
        work()
    except BaseException:
        stop()
        raise
    finally:
        for helper in helpers:
            if not helper.cancel():
                helper.result()
