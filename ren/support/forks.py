"""Locks that a forked child never finds held.

A child has only the thread that forked, so whatever another thread held would stay held, and
what it guarded half changed. `os.fork` therefore waits for a moment when it can take every lock
from here, and when no other thread is importing a package that Ren uses.
"""

from __future__ import annotations

import _imp
import os
import sys
import time
from contextlib import ExitStack
from functools import cached_property
from importlib import _bootstrap
from threading import RLock, get_ident
from weakref import WeakSet

_PACKAGES = {"ren", "lark", "llvmlite", "numpy", "pysat", "xdsl", *sys.stdlib_module_names}
_locks: WeakSet[RLock] = WeakSet()
_registry = RLock()
_held: dict[int, ExitStack] = {}


def fork_safe(lock: RLock) -> RLock:
    """Gives `lock` back. Never hold it while waiting for the user's code, which may be forking."""
    with _registry:
        _locks.add(lock)
    return lock


def _is_importing() -> bool:
    """Whether another thread is. Python has no public way to ask."""
    return any(
        name.partition(".")[0] in _PACKAGES and (lock := weak()) and lock.owner != get_ident()
        for name, weak in list(_bootstrap._module_locks.items())  # type: ignore[attr-defined]
    )


def _take_locks(held: ExitStack) -> RLock | None:
    """Gives the first that is busy."""
    if not _registry.acquire(blocking=False):
        return _registry
    held.callback(_registry.release)
    for lock in list(_locks):
        if not lock.acquire(blocking=False):
            return lock
        held.callback(lock.release)
    return None


def _before_fork() -> None:
    """It waits only with empty hands, so the order in which threads nest locks does not matter."""
    awaited = _registry
    while True:
        with ExitStack() as held:
            held.enter_context(awaited)
            if busy := _take_locks(held):
                awaited = busy
                continue
            _imp.acquire_lock()  # No import can start now.
            held.callback(_imp.release_lock)
            if not _is_importing():
                _held[get_ident()] = held.pop_all()
                return
        time.sleep(0.001)


def _after_fork() -> None:
    if held := _held.pop(get_ident(), None):  # Not if Ctrl-C ended the wait.
        held.close()


def _renew_property_locks() -> None:
    """Before Python 3.12, a `cached_property` holds a lock while it computes any object's value."""
    modules = (module for name, module in list(sys.modules.items()) if name.startswith("ren."))
    values = (value for module in modules if module for value in vars(module).values())
    classes = {value for value in values if isinstance(value, type)}
    for member in (member for each in classes for member in vars(each).values()):
        if type(member) is cached_property:
            vars(member)["lock"] = RLock()


os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork)
if sys.version_info < (3, 12):
    os.register_at_fork(after_in_child=_renew_property_locks)
