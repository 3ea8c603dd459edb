"""The little that a GPU's driver has to do. Each method returns when its work is done."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from ren.errors import RenError

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from ren.dialects.low.ops import KernelOp


class DeviceMemoryError(RenError, MemoryError):
    """The device has too little memory left. It can still be used."""


class Allocation(Protocol):
    """Device memory, which is freed when the last reference goes."""

    @property
    def address(self) -> int: ...


class Span(NamedTuple):
    allocation: Allocation
    offset: int = 0

    @property
    def address(self) -> int:
        return self.allocation.address + self.offset


class Start(NamedTuple):
    """A kernel on a grid. It waits for all starts of earlier steps."""

    step: int
    kernel: Any
    threads: int
    grid: tuple[int, int]
    arguments: tuple[int, ...]
    """Each of 64 bits."""


class Driver(Protocol):
    description: str
    most_threads: int
    """That a workgroup of ours may have."""
    code_key: object
    """Equal for devices that can share compiled code."""

    def allocate(self, size: int) -> Allocation: ...

    def upload(self, target: Span, data: NDArray[Any]) -> None:
        """`data`, here and in `download`, is a flat array of bytes."""

    def download(self, source: Span, data: NDArray[Any]) -> None: ...

    def copy(self, target: Span, source: Span, size: int, times: int) -> None: ...

    def wait_for_others(self) -> None:
        """Until the device has done all that other libraries gave it, on any stream."""

    def translate(self, kernels: Sequence[KernelOp]) -> bytes: ...

    def load(self, code: bytes, names: Sequence[str]) -> Sequence[Any]:
        """The kernels that `translate` was given, ready for a `Start`."""

    def record(self, starts: Sequence[Start]) -> Callable[[], None]:
        """Something that runs them all with one call into the driver, any number of times."""


def by_step(starts: Sequence[Start]) -> list[list[Start]]:
    steps: dict[int, list[Start]] = {}
    for start in starts:
        steps.setdefault(start.step, []).append(start)
    return list(steps.values())
