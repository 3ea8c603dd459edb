"""Where a program's time goes, beside what this machine was just measured to be able to do."""

from __future__ import annotations

import ctypes
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from time import perf_counter
from typing import Any

import numpy as np

from ren.backends.cpu.runtime import NativeProgram, costs_of
from ren.backends.llvm.codegen import compile_object
from ren.backends.llvm.emit import emit_llvm
from ren.backends.llvm.loader import LoadedCode
from ren.backends.llvm.target import Target
from ren.device import Memory
from ren.passes.lowering.emitter import Emitter, Lanes
from ren.passes.lowering.kernels import POINTER
from ren.runtime.manifest import HEADER_WORDS, KernelCost
from ren.runtime.memory import HostMemory
from ren.runtime.widths import Vectors, Width

_RUNS = 7
_CHAINS, _ROUNDS = 12, 20_000


def best_time(action: Callable[[], object], runs: int = _RUNS) -> float:
    def once() -> float:
        start = perf_counter()
        action()
        return perf_counter() - start

    return min(once() for _ in range(runs))


def _copy_rate(footprint: int) -> float:
    """Bytes read and written in a second, on as much memory as the program uses."""
    source = np.ones(min(max(footprint // 2, 1 << 16), 64 << 20), np.uint8)
    target = source.copy()
    return 2 * source.size / best_time(lambda: np.copyto(target, source))


@cache
def _product_rate(element: str, target: Target) -> float:
    """Modular products in a second, if the multipliers did nothing else and never waited."""
    lanes = Width(element, 0).lanes(Vectors(target.vector_bits, target.has_fma))
    wide = ("mul_lo32", lanes, 9) if lanes > 1 else ("mul", 1, 3)
    opcode, count, per_product = {
        "f64": ("fmul", lanes, 4),
        "i32": ("mul_lo32", max(1, lanes // 2), 3),
        "i52": ("madd52lo", lanes, 3),
        "i64": ("madd52lo", lanes, 5) if target.has_ifma else wide,
    }[element]
    emitter = Emitter()
    vectors = Lanes(emitter, "f64" if element == "f64" else "i64", count)
    with emitter.function("multiply", {"data": POINTER}, public=True) as (data,):
        factor, *chains = (vectors.load(data, 0, i * count, 0) for i in range(_CHAINS + 1))
        bounds = emitter.index(0), emitter.index(_ROUNDS), emitter.index(1)
        with emitter.for_(*bounds, chains) as (_, *values):
            factors = [factor] * (2 if opcode == "madd52lo" else 1)
            emitter.yield_(*[vectors(opcode, value, *factors) for value in values])
        for i, value in enumerate(emitter.results):
            vectors.store(value, data, 0, i * count, 0)
    code = LoadedCode(
        compile_object(emit_llvm(emitter.module, target), target), target, ["multiply"]
    )
    multiply, ones = code.function("multiply", None, ctypes.c_void_p), np.ones(1024)
    return _CHAINS * _ROUNDS * count / per_product / best_time(lambda: multiply(ones.ctypes.data))


def _launches(program: NativeProgram, roots: bytes) -> Iterator[tuple[KernelCost, int, Any]]:
    """Each one's cost, how often its call is made, and a function that runs it."""
    scratch, starts = HostMemory.of_bytes(program.linked.scratch), memoryview(roots).cast("Q")
    kernel_type = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 3)
    for routine, first, end, places, times in program.linked.calls:
        manifest = program.linked.routines[routine]
        bases = (ctypes.c_uint64 * len(places))(*[starts[root] + at for root, at in places])
        kernels = ctypes.cast(bases[-1], ctypes.POINTER(kernel_type))
        for number in range(first, end):
            kernel, record = manifest.launches[HEADER_WORDS * number : HEADER_WORDS * number + 2]
            run = partial(kernels[kernel], bases[-2] + 8 * record, bases, scratch.address)
            yield manifest.kernels[kernel], times, run


def kernel_times(
    program: NativeProgram, inputs: Sequence[Memory], outputs: Sequence[Memory]
) -> dict[KernelCost, float]:
    """Of all the launches of each, from the best of several runs on one thread."""
    roots, _workspace = program.prepare([*inputs, *outputs])
    runs = [[best_time(run, 1) for *_, run in _launches(program, roots)] for _ in range(_RUNS)]
    seconds: defaultdict[KernelCost, float] = defaultdict(float)
    for (cost, count, _), *times in zip(_launches(program, roots), *runs, strict=True):
        seconds[cost] += count * min(times)
    return seconds


def _launch_counts(program: NativeProgram) -> Counter[KernelCost]:
    counts: Counter[KernelCost] = Counter()
    for routine, first, end, _, times in program.linked.calls:
        for cost in costs_of(program.linked.routines[routine], first, end):
            counts[cost] += times
    return counts


def _multiplying(cost: KernelCost) -> float:
    return cost.products / _product_rate(cost.element, Target.default())


def least_time(program: NativeProgram) -> float:
    """On one thread: that of the multipliers for its products, or of a copy for its arguments and
    results, whichever is longer."""
    size = sum(label.ring.nbytes for label in (*program.linked.inputs, *program.outputs))
    products = sum(count * _multiplying(cost) for cost, count in _launch_counts(program).items())
    return max(products, size / _copy_rate(size))


def profile(program: NativeProgram, inputs: Sequence[Memory], outputs: Sequence[Memory]) -> str:
    """A table with a row for each kernel."""
    seconds, launches = kernel_times(program, inputs, outputs), _launch_counts(program)
    total = sum(seconds.values())
    footprint = program.memory_bytes + sum(memory.read().nbytes for memory in (*inputs, *outputs))
    copy_rate = _copy_rate(footprint)
    lines = [f"{'kernel':<18}{'launches':>9}{'ms':>9}{'time':>7}{'MB moved':>10}  share of limit"]
    for cost, spent in sorted(seconds.items(), key=lambda row: -row[1]):
        count = launches[cost]
        copying = cost.bytes_moved / copy_rate
        least, limit = max((_multiplying(cost), "multipliers"), (copying, "copying"))
        lines.append(
            f"{cost.short_name:<18}{count:>9}{spent * 1e3:>9.3f}{spent / total:>7.0%}"
            f"{count * cost.bytes_moved / 1e6:>10.2f}  {count * least / spent:>4.0%} of {limit}"
        )
    transforms = sum(cost.transforms * count for cost, count in launches.items())
    lines += [
        f"total: {total * 1e3:.3f} ms in {launches.total()} launches, {transforms} limb transforms",
        f"buffers and tables: {program.memory_bytes / 1e6:.2f} MB",
        f"copying {footprint / 1e6:.2f} MB runs at {copy_rate / 1e9:.1f} GB/s here",
    ]
    return "\n".join(lines)
