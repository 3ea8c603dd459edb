"""Where a GPU program's time goes, beside the device's own copy of as many bytes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache, partial
from timeit import repeat

from ren.backends.gpu.driver import Start
from ren.backends.gpu.memory import DeviceMemory, Pool
from ren.backends.gpu.program import GpuProgram
from ren.device import Memory

_SECONDS, _MOST_REPEATS = 0.005, 200
_LARGEST_COPY = 256 << 20


def _seconds_each(repeated: Callable[[int], Callable[[], None]]) -> float:
    """Short work is repeated within one submission, whose own cost then matters little."""
    once = min(repeat(repeated(1), number=1, repeat=2))
    times = min(int(_SECONDS / once), _MOST_REPEATS)
    return min(repeat(repeated(times), number=1, repeat=2)) / times if times > 1 else once


def copy_seconds(pool: Pool, moved: int) -> float:
    """For a copy that reads and writes `moved` bytes in all."""
    size = min(moved // 2, _LARGEST_COPY)
    target, source = DeviceMemory.of_bytes(pool, size), DeviceMemory.of_bytes(pool, size)
    copy = partial(pool.driver.copy, target.span, source.span, size)
    pool.driver.copy(source.span, target.span, size, 1)  # Untouched memory may be read for free.
    return _seconds_each(lambda times: partial(copy, times)) * moved / (2 * size)


def profile(program: GpuProgram, inputs: Sequence[Memory], outputs: Sequence[Memory]) -> str:
    """A row for each kernel. Each dispatch is timed alone, and so is a copy of its traffic."""
    driver, costs = program.pool.driver, program.manifest.kernels
    copying = cache(partial(copy_seconds, program.pool))
    rows: defaultdict[str, list[tuple[int, float, int]]] = defaultdict(list)
    with program.bound_to([*inputs, *outputs]):
        for dispatch, start in zip(program.dispatches, program.starts, strict=True):

            def repeated(times: int, start: Start = start) -> Callable[[], None]:
                return driver.record([start._replace(step=step) for step in range(times)])

            cost, limbs = costs[dispatch.kernel], dispatch.records
            rows[cost.name].append((limbs, _seconds_each(repeated), limbs * cost.bytes_moved))
    # This also puts the outputs right, since a pass that works in place was repeated.
    whole = min(repeat(lambda: program(inputs, outputs), number=1, repeat=3))
    lines = [
        f"{'kernel':<24}{'launches':>9}{'limbs':>7}{'ms':>9}{'MB moved':>10}  share of copying"
    ]
    for name, runs in sorted(rows.items(), key=lambda row: -sum(run[1] for run in row[1])):
        counts, seconds, moved = zip(*runs, strict=True)
        lines.append(
            f"{name:<24}{len(runs):>9}{sum(counts):>7}{sum(seconds) * 1e3:>9.3f}"
            f"{sum(moved) / 1e6:>10.2f}  {sum(map(copying, moved)) / sum(seconds):>6.1%}"
        )
    transforms = sum(costs[each.kernel].transforms * each.records for each in program.dispatches)
    largest = max((run[2] for runs in rows.values() for run in runs), default=1 << 20)
    rate = largest / copying(largest) / 1e9
    lines += [
        f"total: {whole * 1e3:.3f} ms in {len(program.starts)} launches, "
        f"{transforms} limb transforms",
        f"copying {largest / 1e6:.2f} MB runs at {rate:.1f} GB/s on {driver.description}",
    ]
    return "\n".join(lines)
