"""Memory in this process. Touching fresh pages can cost as much as a transform, so it is pooled."""

from __future__ import annotations

import os
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ren.errors import RenError
from ren.runtime.cgroups import memory_limit
from ren.support.dtype import DType

ALIGNMENT = 64
POOL_BYTES = 256 << 20
LARGEST_KEPT = 1 << 30
"""One block that is too large for the pool is kept beside it, such as a bootstrap's workspace."""
_PAGE = 4096
_Block = tuple[NDArray[np.uint8], int]


def _usable_memory() -> tuple[int, str]:
    """The bytes, and what sets them."""
    machine, limit = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), memory_limit()
    if limit is None or limit >= machine:
        return machine, "this machine has"
    return limit, "this process's container (cgroup) is limited to"


def _amount(size: int) -> str:
    return f"{size / 2**30:.1f} GiB" if size >> 30 else f"{size >> 20} MiB"


def require_memory(size: int, subject: str = "a call") -> None:
    """The system may grant more than it has, and then kill the process that uses it."""
    most, reason = _usable_memory()
    if size > most:
        raise RenError(f"{subject} needs {_amount(size)} of memory, but {reason} {_amount(most)}")


class _Pool:
    def __init__(self) -> None:
        self._free: dict[int, list[_Block]] = {}
        self._bytes = 0
        # Idle blocks must not fill a small container.
        self._capacity = min(POOL_BYTES, _usable_memory()[0] // 8)
        self._largest = min(LARGEST_KEPT, _usable_memory()[0] // 8)
        self._large: dict[int, _Block] = {}
        self._serial = count()

    def take(self, size: int) -> _Block:
        try:
            if size > self._capacity:
                large, self._large = self._large, {}
                return large.pop(size)
            block = self._free[size].pop()
        except (KeyError, IndexError):
            # Large blocks start at different places in a page, and so in different cache sets.
            span = _PAGE if size >= _PAGE else ALIGNMENT
            raw = np.empty(size + span, dtype=np.uint8)
            start = (next(self._serial) * 11 * ALIGNMENT - raw.ctypes.data) % span
            return raw[start : start + size], raw.ctypes.data + start
        self._bytes -= size
        return block

    def give_back(self, block: _Block) -> None:
        size = len(block[0])
        if size > self._capacity:
            self._large = {size: block} if size <= self._largest else {}
            return
        if self._bytes + size > self._capacity:
            # Starting afresh also drops the sizes that are no longer asked for.
            self._free, self._bytes = {}, 0
        self._free.setdefault(size, []).append(block)
        self._bytes += size


class HostMemory:
    __slots__ = ("__weakref__", "_block", "_dtype", "address")
    _pool = _Pool()

    def __init__(self, size: int, dtype: DType) -> None:
        self._dtype = dtype
        self._block = self._pool.take(size * dtype.itemsize)
        self.address = self._block[1]

    @staticmethod
    def of_bytes(size: int) -> HostMemory:
        return HostMemory(-(-size // 8), DType.uint64)

    def __del__(self) -> None:
        if hasattr(self, "address"):  # Not if the allocation failed.
            self._pool.give_back(self._block)

    def read(self) -> NDArray[Any]:
        return self._block[0].view(self._dtype.value)

    def write(self, words: NDArray[Any]) -> None:
        self.read().reshape(words.shape)[...] = words


class ArrayMemory:
    """A caller's own C-contiguous array."""

    def __init__(self, array: NDArray[Any]) -> None:
        self._words = array.reshape(-1)
        self.address = array.ctypes.data

    def read(self) -> NDArray[Any]:
        return self._words

    def write(self, words: NDArray[Any]) -> None:
        self._words[:] = words.reshape(-1)
