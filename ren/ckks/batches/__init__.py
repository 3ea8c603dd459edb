"""One function on many items, by an executor's workers.

A task goes out with only the names of its parcels. A worker that lacks one sends the task back,
and is given the parcel. So a worker that joins late, or takes the place of a dead one, is like any
other, and one that served an earlier batch is sent nothing.
"""

from __future__ import annotations

import os
import pickle
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from itertools import count
from typing import Any

from ren.ckks.batches.couriers import Courier, courier_for
from ren.ckks.batches.worker import Reply, Task, name_of
from ren.support.progress import progress

_TASKS_PER_THREAD = 2
"""One at work and one at hand. More would only fill queues with copies of the items."""


def mapped(
    executor: object,
    function: Callable[..., Any],
    parcels: Sequence[object],
    items: Sequence[tuple[Any, ...]],
) -> list[Any]:
    """`[function(*parcels, *item) for item in items]`."""
    if executor is None:
        results: list[Any] = []
        for item in items:
            progress(f"{len(results)} of {len(items)}")
            results.append(function(*parcels, *item))
        return results
    with courier_for(executor) as courier:
        return _Batch(courier, function, parcels, items).results()


class _Batch:
    def __init__(
        self,
        courier: Courier,
        function: Callable[..., Any],
        parcels: Sequence[object],
        items: Sequence[tuple[Any, ...]],
    ) -> None:
        self._courier, self._function, self._items = courier, function, items
        self._parcels = {name_of(parcel): parcel for parcel in parcels}
        self._pickled: dict[str, bytes] = {}
        self._waiting = deque((place, list[str]()) for place in range(len(items)))
        """Each item's place, and the parcels that are to travel with it."""
        self._running: dict[Future[Reply], tuple[int, int]] = {}
        """Each task's place, and when it left."""
        self._sent: dict[tuple[str, str], int] = {}
        """When a process was last sent a parcel."""
        self._threads: set[tuple[str, int]] = set()
        self._clock = count()

    def results(self) -> list[Any]:
        results: dict[int, Any] = {}
        try:
            while len(results) < len(self._items):
                progress(f"{len(results)} of {len(self._items)}")
                self._submit()
                for future in wait(self._running, return_when=FIRST_COMPLETED).done:
                    place, left = self._running.pop(future)
                    reply = _reply_of(future, place)
                    self._threads.add((reply.process, reply.thread))
                    if reply.missing:
                        self._supply(reply, place, left)
                    else:
                        results[place] = reply.result
        finally:
            for future in self._running:
                future.cancel()
        return [results[place] for place in sorted(results)]

    def _submit(self) -> None:
        most = _TASKS_PER_THREAD * max(len(self._threads), os.cpu_count() or 1)
        while self._waiting and len(self._running) < most:
            place, enclosed = self._waiting.popleft()
            sources = {
                name: self._pickle(name) if name in enclosed else self._courier.files.get(name)
                for name in self._parcels
            }
            future = self._courier.submit(Task(self._function, sources, self._items[place]))
            self._running[future] = place, next(self._clock)

    def _supply(self, asking: Reply, place: int, left: int) -> None:
        """A task that left before a delivery says nothing about it. One that left after shows that
        the courier cannot reach this worker, so the task takes the parcel along."""
        news = [
            name for name in asking.missing if self._sent.get((asking.process, name), 0) <= left
        ]
        enclosed = [name for name in news if (asking.process, name) in self._sent]
        for name in news:
            if name not in enclosed:
                self._courier.deliver(name, self._pickle(name), asking)
            self._sent[asking.process, name] = next(self._clock)
        if enclosed:
            self._waiting.appendleft((place, asking.missing))
        else:
            self._waiting.append((place, []))

    def _pickle(self, name: str) -> bytes:
        if name not in self._pickled:
            self._pickled[name] = pickle.dumps(self._parcels[name], pickle.HIGHEST_PROTOCOL)
        return self._pickled[name]


def _reply_of(future: Future[Reply], place: int) -> Reply:
    try:
        return future.result()
    except Exception as error:
        error.add_note(f"It ended the batch, at item {place}.")
        raise
