"""Devices by name, and the storage that they hold."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from importlib import import_module
from threading import RLock
from typing import TYPE_CHECKING, Any, Protocol

from ren.errors import did_you_mean
from ren.plugins import load_installed_plugins
from ren.ring import Label
from ren.support.dtype import DType
from ren.support.forks import fork_safe

if TYPE_CHECKING:
    from numpy.typing import NDArray

__all__ = ["Backend", "Buffer", "Device", "Executable", "Memory", "register_device"]

FORK_ADVICE = "start the process with multiprocessing's 'spawn' or 'forkserver'"


class Memory(Protocol):
    """Words on a device. They are freed when the last reference goes."""

    address: int

    def read(self) -> NDArray[Any]:
        """The words as a flat array, which is valid only while this memory lives."""

    def write(self, words: NDArray[Any]) -> None: ...


class Executable(Protocol):
    @property
    def outputs(self) -> Sequence[Label]: ...

    def __call__(self, inputs: Sequence[Memory], outputs: Sequence[Memory], /) -> None: ...


class Backend(Protocol):
    def allocate(self, size: int, dtype: DType) -> Memory: ...

    def compile(self, job: Any) -> Executable:
        """`job` is a `ren.backends.job.Job`."""


_backends = {
    "cpu": "ren.backends.cpu.backend:CpuBackend",
    "cuda": "ren.backends.cuda:open_cuda",
    "python": "ren.backends.python:PythonBackend",
    "vulkan": "ren.backends.vulkan:open_vulkan",
}
_scoped: ContextVar[str | None] = ContextVar("device", default=None)


class _Opened(dict[str, Backend]):
    """Each device is opened once, since memory from one opening means nothing to another."""

    def __init__(self) -> None:
        self._lock = fork_safe(RLock())

    def __missing__(self, name: str) -> Backend:
        with self._lock:
            if name not in self:
                module, _, attribute = _backends[name.partition(":")[0]].partition(":")
                self[name] = getattr(import_module(module), attribute)(name)
        return self[name]


_opened = _Opened()


def register_device(name: str, target: str) -> None:
    """Add a device. `target` is `module:attribute`, a callable from its name to a `Backend`."""
    _backends[name] = target


class Device:
    """The namespace of the functions that choose and open devices."""

    @staticmethod
    def resolve(name: str | None = None) -> str:
        """The checked name, or with none the default: the scope's, `REN_DEVICE`, then "cpu"."""
        if name is None:
            name = _scoped.get() or os.environ.get("REN_DEVICE") or "cpu"
        if name in _backends:
            return name
        if isinstance(name, str) and re.fullmatch(r"cuda:\d+", name) and "cuda" in _backends:
            ordinal = int(name.partition(":")[2])
            return f"cuda:{ordinal}" if ordinal else "cuda"
        _find_plugged_in(name)
        if name in _backends:
            return name
        known = ", ".join(sorted(_backends))
        hint = did_you_mean(str(name), _backends) or f"; the devices are {known}"
        raise ValueError(f"unknown device {name!r}{hint}")

    @staticmethod
    @contextmanager
    def scope(name: str) -> Iterator[None]:
        token = _scoped.set(Device.resolve(name))
        try:
            yield
        finally:
            _scoped.reset(token)

    @staticmethod
    def open(name: str) -> Backend:
        return _opened[name if name in _opened else Device.resolve(name)]


def _find_plugged_in(name: str) -> None:
    from importlib.metadata import entry_points

    for entry in entry_points(group="ren.devices", name=name):
        register_device(name, entry.value)
    if name not in _backends:
        load_installed_plugins()


class Buffer:
    """Flat storage, which has no memory until it is filled. `size` counts words."""

    __slots__ = ("__weakref__", "device", "dtype", "memory", "size")

    def __init__(
        self, device: str | None, size: int, dtype: DType, memory: Memory | None = None
    ) -> None:
        self.device, self.size, self.dtype, self.memory = device, size, dtype, memory

    @staticmethod
    def holding(words: NDArray[Any], dtype: DType, device: str) -> Buffer:
        memory = Device.open(device).allocate(words.size, dtype)
        memory.write(words)
        return Buffer(device, words.size, dtype, memory)

    def filled(self) -> Memory:
        if self.memory is None:
            raise ValueError("this buffer holds no data yet")
        return self.memory

    def read(self) -> NDArray[Any]:
        """A copy of the words."""
        return self.filled().read().copy()

    def __repr__(self) -> str:
        return f"Buffer({self.device!r}, {self.size}, {self.dtype!r})"
