"""A GPU belongs to the process that opened it.

A forked child shares its memory but has none of the driver's threads, so any call there may wait
for ever, or change what the parent is using.
"""

from __future__ import annotations

import os
import weakref
from collections.abc import Callable
from threading import RLock

from ren.device import FORK_ADVICE
from ren.errors import RenError


class Owner:
    """The process that made this."""

    def __init__(self) -> None:
        self._process = os.getpid()

    def check(self) -> None:
        if os.getpid() != self._process:
            raise RenError(f"the GPU was opened before this process forked; {FORK_ADVICE}")


class OwnersLock(Owner):
    """A child is refused before it can wait for a thread that it does not have."""

    def __init__(self) -> None:
        super().__init__()
        self._lock = RLock()

    def __enter__(self) -> None:
        self.check()
        self._lock.acquire()

    def __exit__(self, *exception: object) -> None:
        self._lock.release()


def on_release(holder: object, action: Callable[..., object], *arguments: object) -> None:
    """Run `action` when `holder` goes, but not when a child drops its copy."""
    process = os.getpid()
    weakref.finalize(holder, lambda: os.getpid() == process and action(*arguments)).atexit = False
