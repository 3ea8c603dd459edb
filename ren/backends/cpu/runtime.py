"""Calling a linked program."""

from __future__ import annotations

import ctypes
import struct
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ren.backends.cpu.tables import table_memory
from ren.backends.llvm.loader import LoadedCode
from ren.device import Memory
from ren.runtime.linker import Constant, KernelsOf, Launches, Linked
from ren.runtime.manifest import HEADER_WORDS, KernelCost, Manifest
from ren.runtime.memory import ArrayMemory, HostMemory, require_memory
from ren.runtime.tables import Table
from ren.runtime.threads import run_together, thread_count
from ren.runtime.walk import WALK, WalkSizes, aligned

BYTES_PER_THREAD = 4 << 20
"""Work below this, about 100 microseconds, does not repay waking a thread."""
WORDS_PER_SLICE = 1 << 25
"""After launches on this many words, about a tenth of a second, Python gets to see a Ctrl-C."""
_LEAST_WORDS = 64
_TRANSFORM_WEIGHT = 6
_NO_MEMORY = HostMemory.of_bytes(0)


class Address(NamedTuple):
    """Of a kernel, which stays loaded while this lives."""

    value: int
    code: LoadedCode


def costs_of(manifest: Manifest, first: int, end: int) -> list[KernelCost]:
    numbers = manifest.launches[HEADER_WORDS * first : HEADER_WORDS * end : HEADER_WORDS]
    return [manifest.kernels[number] for number in numbers]


def _words(words: Sequence[int]) -> ArrayMemory:
    return ArrayMemory(np.asarray(words, np.uint64))


class NativeProgram:
    """Each call has its own workspace, so several threads may call at once."""

    def __init__(self, linked: Linked, walker: LoadedCode) -> None:
        self.linked, self.outputs = linked, linked.outputs
        self._sizes = sizes = WalkSizes.of(linked)
        polys = sum(label.ring.nbytes for label in (*linked.inputs, *linked.outputs))
        require_memory(polys + linked.workspace + linked.scratch + linked.lasting)
        thread_count()  # A bad setting is refused even if this program is too small for threads.
        self._walk = walker.function(WALK, ctypes.c_uint64, *[ctypes.c_void_p] * 8)
        self._setup, self._steps = _words(linked.setup), _words(linked.steps)
        self._constants = list(map(self._constant, linked.constants))
        self._constant_roots = b"".join(struct.pack("Q", it.address) for it in self._constants)
        self._pack = struct.Struct(f"{len(linked.inputs) + len(linked.outputs) + 2}Q").pack
        self._lasting: list[HostMemory] = [] if linked.setup else [_NO_MEMORY]
        # A call's own memory: what its threads share, what is the first one's, and the workspace.
        self._workspace = aligned(sum(sizes))
        degree = max(label.ring.n for manifest in linked.routines for label in manifest.outputs)
        self._budget = WORDS_PER_SLICE // max(degree, _LEAST_WORDS)
        self._useful_threads = self._count_useful_threads()

    def _constant(self, constant: Constant) -> Memory:
        if isinstance(constant, Launches):
            return _words(self.linked.routines[constant.routine].launches)
        if isinstance(constant, KernelsOf):
            return _words([kernel.value for kernel in constant.kernels])
        return table_memory(constant)

    def _count_useful_threads(self) -> int:
        """Threads meet after each call, so it is the average call that must be worth them."""
        kinds = {step[:3]: step for step in self.linked.calls}
        work = {
            kind: sum(
                cost.bytes_moved * (_TRANSFORM_WEIGHT if cost.transforms else 1)
                for cost in costs_of(self.linked.routines[step.routine], step.first, step.end)
            )
            for kind, step in kinds.items()
        }
        total = sum(work[step[:3]] * step.times for step in self.linked.calls)
        calls = sum(step.times for step in self.linked.calls)
        useful = min(total // BYTES_PER_THREAD, 16 * total // calls // BYTES_PER_THREAD)
        return min(self.linked.most_launches, useful)

    @property
    def memory_bytes(self) -> int:
        """Of the tables and of one call's buffers, on one thread."""
        linked = self.linked
        tables = sum(
            it.size * it.dtype.itemsize for it in linked.constants if isinstance(it, Table)
        )
        return tables + linked.workspace + linked.scratch + linked.lasting

    def prepare(self, polys: Sequence[Memory]) -> tuple[bytes, Memory]:
        """The roots, and the call's own memory. Runs the setup if that is due."""
        memory = HostMemory.of_bytes(self._workspace + self.linked.workspace)
        lasting = self._lasting[0] if self._lasting else HostMemory.of_bytes(self.linked.lasting)
        addresses = [poly.address for poly in polys]
        roots = self._pack(*addresses, memory.address + self._workspace, lasting.address)
        roots += self._constant_roots
        if not self._lasting:
            ctypes.memset(lasting.address, 0, self.linked.lasting)  # An object copies its gaps too.
            self._run(self._setup, len(self.linked.setup), roots, memory, polys)
            self._lasting.append(lasting)  # Threads that race here each fill and keep their own.
        return roots, memory

    def lasting_bytes(self) -> bytes:
        """What the setup computes, if that reads no argument."""
        self.prepare([_NO_MEMORY] * (len(self.linked.inputs) + len(self.outputs)))
        return self._lasting[0].read().tobytes()

    def __call__(self, inputs: Sequence[Memory], outputs: Sequence[Memory]) -> None:
        polys = [*inputs, *outputs]
        self._run(self._steps, len(self.linked.steps), *self.prepare(polys), polys)

    def _run(self, steps: Memory, end: int, roots: bytes, memory: Memory, polys: object) -> None:
        shared, sizes = memory.address, self._sizes
        ctypes.memset(shared, 0, sizes.shared + sizes.own)
        threads = min(thread_count(), self._useful_threads) if self._useful_threads > 1 else 1
        if threads == 1:
            self._work(steps, end, roots, shared, shared + sizes.shared, ())
            return
        helpers = [HostMemory.of_bytes(sizes.own + sizes.scratch) for _ in range(threads - 1)]
        for helper in helpers:
            ctypes.memset(helper.address, 0, sizes.own)
        owns = [*(helper.address for helper in helpers), shared + sizes.shared]
        stopped: list[bool] = []

        # If the caller is interrupted, `held` keeps the memory until the helpers are done.
        def work(held: object = (polys, memory, helpers)) -> None:
            self._work(steps, end, roots, shared, owns.pop(), stopped)

        run_together(work, threads, stop=lambda: stopped.append(True))

    def _work(
        self, steps: Memory, end: int, roots: bytes, shared: int, own: int, stopped: Sequence[bool]
    ) -> None:
        step, scratch = 0, own + self._sizes.own
        while step < end and not stopped:
            step = self._walk(steps.address, roots, shared, own, scratch, step, end, self._budget)
