"""Calling a program that is loaded on a GPU."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from ren.backends.gpu.driver import Start
from ren.backends.gpu.memory import DeviceMemory, Pool
from ren.backends.gpu.ownership import OwnersLock
from ren.device import Memory
from ren.passes.gpu.dispatch import dispatches_of
from ren.runtime.linker import Planned


class GpuProgram:
    """Kernels find all memory through one array of base pointers on the device. So the
    dispatches are recorded once, and a call is one small upload and one replay."""

    def __init__(self, pool: Pool, planned: Planned, tables: Sequence[DeviceMemory]) -> None:
        (manifest, kernels, keeps_setup), driver = planned, pool.driver
        self.pool, self.manifest, self.outputs = pool, manifest, manifest.outputs
        self._constants = [DeviceMemory.of_bytes(pool, manifest.lasting), *tables]
        self._records = DeviceMemory.holding(pool, np.array(manifest.launches, np.uint64))
        self._polys = len(manifest.inputs) + len(manifest.outputs)
        addresses = [0] * (self._polys + 1) + [memory.address for memory in self._constants]
        self._bases = DeviceMemory.holding(pool, np.array(addresses, np.uint64))
        self._bound: list[int] = []
        self._lock = OwnersLock()
        dispatches = dispatches_of(manifest)
        starts = [
            Start(
                each.step,
                kernels[each.kernel],
                each.threads,
                (each.workgroups, each.records),
                each.arguments(self._records.address, self._bases.address),
            )
            for each in dispatches
        ]
        once = manifest.setup if keeps_setup else 0
        self._setup, self.starts, self.dispatches = starts[:once], starts[once:], dispatches[once:]
        self._replay = driver.record(self.starts)

    @contextmanager
    def bound_to(self, polys: Sequence[Memory]) -> Iterator[None]:
        """Inside, `starts` work on these inputs and outputs. Other threads wait."""
        driver = self.pool.driver
        with self._lock:
            workspace = DeviceMemory.of_bytes(self.pool, self.manifest.workspace)
            addresses = [*(poly.address for poly in polys), workspace.address]
            if addresses != self._bound:
                self._bound = []
                driver.upload(self._bases.span, np.array(addresses, np.uint64).view(np.uint8))
                self._bound = addresses
            if self._setup:
                driver.record(self._setup)()
                self._setup = []
            yield

    def __call__(self, inputs: Sequence[Memory], outputs: Sequence[Memory]) -> None:
        with self.bound_to([*inputs, *outputs]):
            self._replay()
