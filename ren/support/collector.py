"""Pausing Python's cycle collector."""

from __future__ import annotations

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager
from threading import RLock, get_ident

from ren.support.forks import fork_safe

_switching = fork_safe(RLock())
_paused_by: int | None = None
"""The thread that found it running. Others do not prolong the pause, or it might never end."""


@contextmanager
def collector_paused() -> Iterator[None]:
    """Building IR makes little garbage, and scanning it for some would double the time."""
    global _paused_by
    was_running = False
    try:
        with _switching:
            if was_running := gc.isenabled():
                _paused_by = get_ident()
                gc.disable()
        yield
    finally:
        if was_running:
            _resume()


def _resume() -> None:
    global _paused_by
    with _switching:
        _paused_by = None
        gc.enable()


def _after_fork() -> None:
    if _paused_by not in (None, get_ident()):
        _resume()


os.register_at_fork(after_in_child=_after_fork)
