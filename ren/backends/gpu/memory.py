"""Pooled device memory. Drivers allocate slowly, and some allow only 4,096 allocations."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ren.backends.gpu.driver import DeviceMemoryError, Driver, Span
from ren.backends.gpu.ownership import OwnersLock
from ren.support.dtype import DType

POOL_BYTES = 1 << 30
"""When more than this lies unused, the next request that finds no block gives it all back."""
_ALIGNMENT = 256
_SLAB_BYTES, _SLAB_BLOCKS = 4 << 20, 256


class Pool:
    def __init__(self, driver: Driver) -> None:
        self.driver = driver
        self._free: defaultdict[int, list[Span]] = defaultdict(list)
        self._exported: list[tuple[int, Span]] = []
        self._lock = OwnersLock()

    def take(self, size: int) -> Span:
        with self._lock:
            if not self._free[size] and self._exported:
                self._reclaim()
            if not self._free[size]:
                self._grow(size)
            return self._free[size].pop()

    def give_back(self, size: int, block: Span, *, is_exported: bool) -> None:
        """Called by the collector, so it takes no lock."""
        if is_exported:
            self._exported.append((size, block))
        else:
            self._free[size].append(block)

    def _reclaim(self) -> None:
        """Another library drops its array once its work is queued, not once that is done."""
        dropped = self._exported[:]
        self.driver.wait_for_others()
        del self._exported[: len(dropped)]
        for size, block in dropped:
            self._free[size].append(block)

    def _grow(self, size: int) -> None:
        """Small blocks are cut from a slab, which goes when none of them is referred to."""
        if sum(each * len(blocks) for each, blocks in self._free.copy().items()) > POOL_BYTES:
            self._free.clear()
        count = max(1, min(_SLAB_BYTES // size, _SLAB_BLOCKS))
        try:
            slab = self.driver.allocate(count * size)
        except DeviceMemoryError:
            self._free.clear()
            count, slab = 1, self.driver.allocate(size)
        self._free[size] += [Span(slab, i * size) for i in range(count)]


class DeviceMemory:
    """`size` words from the pool."""

    is_exported = False
    """Whether another library has been given the address."""

    def __init__(self, pool: Pool, size: int, dtype: DType) -> None:
        self.driver, self._size, self._dtype = pool.driver, size, dtype
        rounded = -(-max(size * dtype.itemsize, 1) // _ALIGNMENT) * _ALIGNMENT
        self.span = pool.take(rounded)
        self.address = self.span.address
        self._loan = pool, rounded

    @staticmethod
    def of_bytes(pool: Pool, size: int) -> DeviceMemory:
        return DeviceMemory(pool, -(-size // 8), DType.uint64)

    @staticmethod
    def holding(pool: Pool, contents: NDArray[Any]) -> DeviceMemory:
        memory = DeviceMemory.of_bytes(pool, contents.nbytes)
        pool.driver.upload(memory.span, contents.reshape(-1).view(np.uint8))
        return memory

    def __del__(self) -> None:
        if hasattr(self, "_loan"):
            pool, size = self._loan
            pool.give_back(size, self.span, is_exported=self.is_exported)

    def read(self) -> NDArray[Any]:
        words = np.empty(self._size, self._dtype.value)
        self.driver.download(self.span, words.view(np.uint8))
        return words

    def write(self, words: NDArray[Any]) -> None:
        flat = np.ascontiguousarray(words, self._dtype.value).reshape(self._size)
        self.driver.upload(self.span, flat.view(np.uint8))
