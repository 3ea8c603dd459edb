"""Calling a compiled program."""

from __future__ import annotations

import ctypes
import struct
from collections.abc import Sequence
from time import perf_counter
from weakref import WeakValueDictionary

import numpy as np

from ren.backends.llvm.loader import LoadedCode
from ren.backends.llvm.target import Target
from ren.device import Memory
from ren.runtime.manifest import HEADER_WORDS, Artifact, KernelCost
from ren.runtime.memory import HostMemory, require_memory
from ren.runtime.tables import Table
from ren.runtime.threads import run_together, thread_count

BYTES_PER_THREAD = 4 << 20
"""Work below this, about 100 microseconds, does not repay waking a thread."""
_TRANSFORM_WEIGHT = 6
_POINTER, _INDEX = ctypes.c_void_p, ctypes.c_int64
_NO_MEMORY = HostMemory.of_bytes(0)

_tables: WeakValueDictionary[Table, HostMemory] = WeakValueDictionary()


def _table_memory(table: Table) -> HostMemory:
    """Programs share their tables."""
    if (memory := _tables.get(table)) is None:
        contents = table.contents().view(np.uint8)
        memory = HostMemory.of_bytes(contents.size)
        memory.read().view(np.uint8)[: contents.size] = contents
        _tables[table] = memory
    return memory


class NativeProgram:
    """Each call has its own workspace, so several threads may call at once."""

    def __init__(self, artifact: Artifact, target: Target, *, keeps_setup: bool) -> None:
        """`keeps_setup` says that the arguments which the setup reads never change."""
        self._keeps_setup = keeps_setup
        self.manifest = manifest = artifact.manifest
        self.outputs = manifest.outputs
        require_memory(manifest.call_bytes)
        thread_count()  # A bad setting is refused even if this program is too small for threads.
        code = LoadedCode(artifact.code, target, [manifest.symbol, manifest.shared_symbol])
        parameters = (_POINTER, _POINTER, _POINTER, _INDEX, _INDEX)
        self._in_order = code.function(manifest.symbol, None, *parameters)
        self._shared = code.function(manifest.shared_symbol, None, *parameters, _POINTER)
        self._launches = np.array(manifest.launches, dtype=np.uint64)
        self._launches_address = self._launches.ctypes.data
        self._tables = list(map(_table_memory, manifest.tables))
        self._lasting: list[HostMemory] = []
        self._pack = struct.Struct(f"{len(manifest.inputs) + len(manifest.outputs) + 2}Q").pack
        self._table_bases = b"".join(struct.pack("Q", table.address) for table in self._tables)
        # A call's own memory: one thread's scratch, the workspace, and any setup that is not kept.
        self._temporaries = manifest.scratch + manifest.workspace
        self._call_bytes = self._temporaries + (0 if keeps_setup else manifest.lasting)
        self.costs: list[KernelCost] = [
            manifest.kernels[manifest.launches[HEADER_WORDS * number]]
            for number in range(manifest.setup, manifest.end)
        ]
        work = sum(c.bytes_moved * (_TRANSFORM_WEIGHT if c.transforms else 1) for c in self.costs)
        self._useful_threads = min(len(self.costs), work // BYTES_PER_THREAD)

    @property
    def memory_bytes(self) -> int:
        """Of the tables and of one call's buffers, on one thread."""
        manifest, tables = self.manifest, sum(table.read().nbytes for table in self._tables)
        return tables + manifest.workspace + manifest.scratch + manifest.lasting

    def _prepare(self, polys: Sequence[Memory]) -> tuple[bytes, Memory]:
        """The base pointers, and the call's own memory. Runs the setup if that is due."""
        manifest = self.manifest
        memory = HostMemory.of_bytes(self._call_bytes) if self._call_bytes else _NO_MEMORY
        addresses = [poly.address for poly in polys]
        addresses.append(memory.address + manifest.scratch)
        if self._lasting or not manifest.setup:
            kept = self._lasting[0] if self._lasting else _NO_MEMORY
            return self._pack(*addresses, kept.address) + self._table_bases, memory
        kept = HostMemory.of_bytes(manifest.lasting) if self._keeps_setup else _NO_MEMORY
        lasting = kept.address if self._keeps_setup else memory.address + self._temporaries
        bases = self._pack(*addresses, lasting) + self._table_bases
        self._in_order(self._launches_address, bases, memory.address, 0, manifest.setup)
        if self._keeps_setup:
            self._lasting.append(kept)  # Threads that race here each fill and keep their own.
        return bases, memory

    def __call__(self, inputs: Sequence[Memory], outputs: Sequence[Memory]) -> None:
        manifest, polys = self.manifest, [*inputs, *outputs]
        bases, memory = self._prepare(polys)
        first, end = manifest.setup, manifest.end
        threads = min(thread_count(), self._useful_threads) if self._useful_threads > 1 else 1
        if threads == 1:
            self._in_order(self._launches_address, bases, memory.address, first, end)
            return
        states = (_INDEX * end)()
        scratches = [*(HostMemory.of_bytes(manifest.scratch) for _ in range(threads - 1)), memory]
        unused = [scratch.address for scratch in scratches]

        # If the caller is interrupted, `held` keeps the memory until the helpers are done.
        def work(held: object = (polys, scratches)) -> None:
            self._shared(self._launches_address, bases, unused.pop(), first, end, states)

        run_together(work, threads)

    def time_launches(self, inputs: Sequence[Memory], outputs: Sequence[Memory]) -> list[float]:
        """Run on one thread, and give the seconds of each launch in `costs`."""
        bases, memory = self._prepare([*inputs, *outputs])

        def timed(first: int, end: int) -> float:
            start = perf_counter()
            self._in_order(self._launches_address, bases, memory.address, first, end)
            return perf_counter() - start

        overhead = min(timed(0, 0) for _ in range(5))
        numbers = range(self.manifest.setup, self.manifest.end)
        return [max(timed(number, number + 1) - overhead, 1e-9) for number in numbers]

    def profile(self, inputs: Sequence[Memory], outputs: Sequence[Memory]) -> str:
        from ren.backends.cpu.profile import profile

        return profile(self, inputs, outputs)
