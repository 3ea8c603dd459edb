"""A batch as its workers see it. What all of its tasks share, a task only names: a *parcel*.

A worker keeps the parcels that it used last. If it lacks one, it says so instead of working.
"""

from __future__ import annotations

import os
import pickle
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from threading import RLock, get_ident
from typing import Any, NamedTuple
from uuid import uuid4
from weakref import WeakKeyDictionary, WeakValueDictionary

from ren.runtime.threads import one_thread_by_default
from ren.support.forks import fork_safe
from ren.support.recent import Recent

PARCELS_KEPT = 4

_PROCESS = uuid4().hex
"""With the process id, which tells forks apart but not machines."""
_lock = fork_safe(RLock())
_names: WeakKeyDictionary[object, str] = WeakKeyDictionary()
_own: WeakValueDictionary[str, object] = WeakValueDictionary()
"""The parcels of this process's batches, which its threads and its forks need not be sent."""
_opened: Recent[str, object] = Recent(PARCELS_KEPT)
_pieces: Recent[str, list[bytes]] = Recent(PARCELS_KEPT)


class File(NamedTuple):
    path: Path
    digest: bytes
    """On another machine, anyone could have put a pickle at that path."""


@dataclass(frozen=True)
class Task:
    function: Callable[..., Any]
    parcels: Mapping[str, File | bytes | None]
    """By name, with where each is to be had. They are the function's first arguments."""
    item: tuple[Any, ...]
    nonce: str = field(default_factory=lambda: uuid4().hex)
    """Some executors answer a task that they have seen with the reply that it had."""


class Reply(NamedTuple):
    process: str
    thread: int
    missing: list[str]
    result: Any
    address: str | None = None


def name_of(parcel: object) -> str:
    """The same for as long as it lives. It is not of its content, which a sender could forge."""
    with _lock:
        _own[name := _names.setdefault(parcel, uuid4().hex)] = parcel
    return name


def receive(name: str, place: int, count: int, piece: bytes) -> None:
    """One of the `count` pieces of a parcel's pickle. It takes no lock, so it never waits."""
    _pieces.get(name, lambda: [b""] * count)[place] = piece


def _pickle_of(name: str, source: File | bytes | None) -> bytes | None:
    if isinstance(source, File):
        with suppress(OSError):
            data = source.path.read_bytes()
            return data if sha256(data).digest() == source.digest else None
        return None
    if (pieces := _pieces.find(name)) and all(pieces):
        source, pieces[:] = b"".join(pieces), [b""] * len(pieces)
    return source


def _parcel(name: str, source: File | bytes | None) -> object | None:
    with _lock:
        found = _own.get(name) or _opened.find(name)
        if found is None and (data := _pickle_of(name, source)):
            found = _opened.put(name, pickle.loads(data))
    return found


def run(task: Task) -> Reply:
    with one_thread_by_default():
        parcels = {name: _parcel(name, source) for name, source in task.parcels.items()}
        missing = [name for name, parcel in parcels.items() if parcel is None]
        result = None if missing else task.function(*parcels.values(), *task.item)
    return Reply(f"{_PROCESS} {os.getpid()}", get_ident(), missing, result)
