"""Where a GPU program's time goes, beside the device's own copy of as many bytes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache, partial
from timeit import repeat
from typing import NamedTuple

from ren.backends.gpu.driver import Driver, Start
from ren.backends.gpu.memory import DeviceMemory, Pool
from ren.backends.gpu.program import GpuProgram
from ren.device import Memory

_SECONDS, _MOST_REPEATS = 0.005, 200
_LARGEST_COPY = 256 << 20


class Timing(NamedTuple):
    """Of one dispatch."""

    kernel: str
    limbs: int
    transforms: int
    moved: int
    seconds: float
    copying: float
    """The seconds in which the device copies as many bytes."""


class Profile(NamedTuple):
    timings: list[Timing]
    call_seconds: float
    device: str

    def __str__(self) -> str:
        by_kernel: defaultdict[str, list[Timing]] = defaultdict(list)
        for timing in self.timings:
            by_kernel[timing.kernel].append(timing)
        lines = [f"{'kernel':<24}{'launches':>9}{'limbs':>7}{'ms':>9}{'MB moved':>10}  of copying"]
        for name, timings in sorted(by_kernel.items(), key=lambda row: -_total(row[1]).seconds):
            total = _total(timings)
            lines.append(
                f"{name:<24}{len(timings):>9}{total.limbs:>7}{total.seconds * 1e3:>9.3f}"
                f"{total.moved / 1e6:>10.2f}{total.copying / total.seconds:>12.1%}"
            )
        lines.append(
            f"total: {self.call_seconds * 1e3:.3f} ms in {len(self.timings)} launches, "
            f"{self.total.transforms} limb transforms"
        )
        if self.timings:
            rate = self.total.moved / self.total.copying / 1e9
            lines.append(f"copying runs at {rate:.1f} GB/s on {self.device}")
        return "\n".join(lines)

    @property
    def total(self) -> Timing:
        return _total(self.timings)


def _total(timings: Sequence[Timing]) -> Timing:
    return Timing("", *(sum(getattr(t, name) for t in timings) for name in Timing._fields[1:]))


def _seconds_each(repeated: Callable[[int], Callable[[], None]]) -> float:
    """Short work is repeated within one submission, whose own cost then matters little."""
    once = min(repeat(repeated(1), number=1, repeat=3))
    times = min(int(_SECONDS / once), _MOST_REPEATS)
    return min(repeat(repeated(times), number=1, repeat=2)) / times if times > 1 else once


def copy_seconds(pool: Pool, moved: int) -> float:
    """For a copy that reads and writes `moved` bytes in all."""
    size = min(moved // 2, _LARGEST_COPY)
    target, source = DeviceMemory.of_bytes(pool, size), DeviceMemory.of_bytes(pool, size)
    copy = partial(pool.driver.copy, target.span, source.span, size)
    pool.driver.copy(source.span, target.span, size, 1)  # Untouched memory may be read for free.
    return _seconds_each(lambda times: partial(copy, times)) * moved / (2 * size)


def _in_a_row(driver: Driver, start: Start, times: int) -> Callable[[], None]:
    return driver.record([start._replace(step=step) for step in range(times)])


def profile(program: GpuProgram, inputs: Sequence[Memory], outputs: Sequence[Memory]) -> Profile:
    """Each dispatch is timed alone, and so is a copy of its traffic: both may stay in cache."""
    driver, copying, timings = program.pool.driver, cache(partial(copy_seconds, program.pool)), []
    with program.bound_to([*inputs, *outputs]):
        for dispatch, start in zip(program.dispatches, program.starts, strict=True):
            cost, limbs = program.manifest.kernels[dispatch.kernel], dispatch.records
            seconds = _seconds_each(partial(_in_a_row, driver, start))
            moved = limbs * cost.bytes_moved
            timings.append(
                Timing(
                    cost.short_name, limbs, limbs * cost.transforms, moved, seconds, copying(moved)
                )
            )
    # This also puts the outputs right, since a pass that works in place was repeated.
    whole = min(repeat(lambda: program(inputs, outputs), number=1, repeat=3))
    return Profile(timings, whole, driver.description)
