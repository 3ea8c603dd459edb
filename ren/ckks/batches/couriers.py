"""How a parcel reaches a worker that has asked for it."""

from __future__ import annotations

import pickle
import sys
from collections.abc import Awaitable
from concurrent.futures import Executor, Future
from contextlib import ExitStack, suppress
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from ren.ckks.batches.worker import File, Reply, Task, receive, run

PIECE_BYTES = 32 << 20
"""Dask's messages are limited in size, and its workers are deaf while they take one."""
_LARGE_TASK = "distributed.admin.large-graph-warning-threshold"


class Courier(ExitStack):
    """An executor cannot address one worker. So parcels go in files, which later tasks name."""

    def __init__(self, executor: Executor) -> None:
        super().__init__()
        self._executor = executor
        self.files: dict[str, File] = {}

    def submit(self, task: Task) -> Future[Reply]:
        return self._executor.submit(run, task)

    def deliver(self, name: str, data: bytes, asking: Reply) -> None:
        if name not in self.files:
            path = Path(self.enter_context(TemporaryDirectory(prefix="ren-")), name)
            path.write_bytes(data)
            self.files[name] = File(path, sha256(data).digest())


class DaskCourier(Courier):
    """Scattered data would die with its workers, and keep tasks from moving to idle ones."""

    def __init__(self, executor: Any) -> None:
        super().__init__(executor)
        self._client, self._options = executor._client, executor._kwargs | {"pure": False}

    def submit(self, task: Task) -> Future[Reply]:
        """The scheduler holds each task, to run it again if its worker dies. It gets mere bytes,
        most of them in arrays, which it passes on without copying or hashing them."""
        from asyncio import run_coroutine_threadsafe

        import dask.config

        buffers: list[pickle.PickleBuffer] = []
        head = pickle.dumps(task, pickle.HIGHEST_PROTOCOL, buffer_callback=buffers.append)
        arrays = [np.frombuffer(buffer.raw(), np.uint8) for buffer in buffers]
        with dask.config.set({_LARGE_TASK: len(head) + sum(map(len, arrays)) + PIECE_BYTES}):
            future = self._client.submit(_run_on_dask, head, *arrays, **self._options)
        return run_coroutine_threadsafe(_awaited(future), self._client.loop.asyncio_loop)

    def deliver(self, name: str, data: bytes, asking: Reply) -> None:
        starts, to = range(0, len(data), PIECE_BYTES), [asking.address]
        with suppress(OSError):  # It has died since. Its successor will ask for itself.
            for place, start in enumerate(starts if self._client.nthreads(to) else ()):
                piece = data[start : start + PIECE_BYTES]
                self._client.run(receive, name, place, len(starts), piece, workers=to)


async def _awaited(future: Awaitable[Reply]) -> Reply:
    """Dask's own executor turns a result into an error if its worker dies just after sending it."""
    return await future


def _run_on_dask(head: bytes, *arrays: Any) -> Reply:
    from distributed import get_worker

    return run(pickle.loads(head, buffers=arrays))._replace(address=get_worker().address)


def courier_for(executor: Any) -> Courier:
    if distributed := sys.modules.get("distributed"):  # Whoever has a cluster has imported it.
        executor = executor.get_executor() if isinstance(executor, distributed.Client) else executor
        if isinstance(executor, distributed.cfexecutor.ClientExecutor):
            return DaskCourier(executor)
    if not isinstance(executor, Executor):
        raise TypeError(
            "the executor must be a concurrent.futures.Executor or a Dask client, "
            f"not {type(executor).__name__}"
        )
    return Courier(executor)
