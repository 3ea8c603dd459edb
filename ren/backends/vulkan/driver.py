"""What the shared GPU runtime asks of a driver, done in Vulkan."""

from __future__ import annotations

import json
from base64 import b64decode, b64encode
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from math import prod
from typing import TYPE_CHECKING, Any, NamedTuple

from ren.backends.gpu.driver import Span, Start, by_step
from ren.backends.vulkan.adapter import best_adapter
from ren.backends.vulkan.context import Buffer, Commands, Context, Pipeline
from ren.errors import Diagnostic, Location, RenError
from ren.passes.gpu.dispatch import MAX_THREADS

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from ren.backends.spirv.emit import Shader
    from ren.dialects.low.ops import FunctionLike, KernelOp

LLVMPIPE_ITERATIONS = 65_500
"""It leaves every loop, and says nothing, once a subgroup has run 65,535 iterations in all."""
_STAGING_BYTES = 8 << 20


class _Kernel(NamedTuple):
    pipeline: Pipeline
    traps: list[Diagnostic]
    status: Buffer | None


class VulkanDriver:
    def __init__(self) -> None:
        self.adapter = adapter = best_adapter()
        self.context, self.description = Context(adapter), adapter.name
        limits = adapter.limits
        most = min(limits.maxComputeWorkGroupInvocations, limits.maxComputeWorkGroupSize[0])
        self.most_threads = min(MAX_THREADS, 1 << most.bit_length() - 1)
        self.code_key: object = "spirv", self.most_threads
        self._staging = self.mapped(_STAGING_BYTES)
        self._pipeline = lru_cache(maxsize=256)(partial(Pipeline, self.context))

    def allocate(self, size: int) -> Buffer:
        return Buffer(self.context, size)

    def mapped(self, size: int) -> Buffer:
        """Memory whose `bytes` the host can reach."""
        return Buffer(self.context, size, mapped=True)

    def run_once(self, shader: Shader, argument: int) -> None:
        pipeline = self._pipeline(shader.code)
        Commands(self.context, lambda it: it.dispatch(pipeline, (1, 1), [argument])).run()

    def upload(self, target: Span, data: NDArray[Any]) -> None:
        with self.context.lock:
            for done, part in _parts(data):
                self._staging.bytes[: len(part)] = part
                self.copy(_past(target, done), Span(self._staging), len(part), 1)

    def download(self, source: Span, data: NDArray[Any]) -> None:
        with self.context.lock:
            for done, part in _parts(data):
                self.copy(Span(self._staging), _past(source, done), len(part), 1)
                part[:] = self._staging.bytes[: len(part)]

    def copy(self, target: Span, source: Span, size: int, times: int) -> None:
        def write(commands: Commands) -> None:
            assert isinstance(target.allocation, Buffer) and isinstance(source.allocation, Buffer)
            for _ in range(times):
                commands.copy(
                    target.allocation, target.offset, source.allocation, source.offset, size
                )

        Commands(self.context, write).run()

    def wait_for_others(self) -> None:
        """No other library can reach this device."""

    def iterations(self, threads: int) -> int | None:
        """That one thread may run. The threads of a subgroup may each loop at another time."""
        if not self.adapter.cuts_loops:
            return None
        return LLVMPIPE_ITERATIONS // min(threads, self.adapter.subgroup_size)

    def check_fits(self, function: FunctionLike, shader: Shader, size: Sequence[int]) -> None:
        from ren.dialects.locations import error_at

        adapter, limits = self.adapter, self.adapter.limits
        needs = sorted({each.name for each in shader.capabilities} - {"shader", *adapter.features})
        axes = zip(size, limits.maxComputeWorkGroupSize, strict=True)
        if prod(size) > limits.maxComputeWorkGroupInvocations or any(a > b for a, b in axes):
            needs.append(f"workgroups of {' by '.join(map(str, size))} threads")
        if shader.shared_bytes > limits.maxComputeSharedMemorySize:
            needs.append(f"{shader.shared_bytes} bytes of workgroup memory")
        if needs:
            lacking = f"{' and '.join(needs)}, which {adapter.name} does not have"
            raise error_at(function, f"@{function.sym_name} needs {lacking}")

    def translate(self, kernels: Sequence[KernelOp]) -> bytes:
        """A module for each kernel, since a driver reads a whole module for every pipeline."""
        from ren.backends.gpu.kernel_facts import thread_count, workgroup_size
        from ren.backends.spirv.emit import emit_shader
        from ren.backends.spirv.memory import Guards

        entries = []
        for kernel in kernels:
            guards = Guards(self.iterations(thread_count(kernel)))
            shader = emit_shader(kernel, guards, as_kernel=True)
            self.check_fits(kernel, shader, workgroup_size(kernel))
            traps = [(trap.message, trap.location) for trap in shader.traps]
            entries.append((b64encode(shader.code).decode(), traps))
        return json.dumps(entries).encode()

    def load(self, code: bytes, names: Sequence[str]) -> list[_Kernel]:
        return [
            _Kernel(
                self._pipeline(b64decode(shader)),
                [Diagnostic(message, place and Location(*place)) for message, place in traps],
                self.mapped(4) if traps else None,
            )
            for shader, traps in json.loads(code)
        ]

    def record(self, starts: Sequence[Start]) -> Callable[[], None]:
        most = self.adapter.limits.maxComputeWorkGroupCount
        for columns, rows in (start.grid for start in starts):
            if columns > most[0] or rows > most[1]:  # A driver need not notice.
                raise RenError(f"{self.description} cannot start {columns} by {rows} workgroups")

        def write(commands: Commands) -> None:
            for step in by_step(starts):
                commands.barrier()
                for _, (pipeline, _, status), _, grid, arguments in step:
                    commands.dispatch(pipeline, grid, [*arguments, status.address if status else 0])

        commands = Commands(self.context, write)
        watched = [start.kernel for start in starts if start.kernel.status]

        def run() -> None:
            for kernel in watched:
                kernel.status.bytes[:] = bytes(4)
            commands.run()
            for kernel in watched:
                if status := int.from_bytes(kernel.status.bytes, "little"):
                    raise RenError(kernel.traps[status - 1])

        return run


def _parts(data: NDArray[Any]) -> list[tuple[int, memoryview]]:
    return [(at, data[at : at + _STAGING_BYTES].data) for at in range(0, len(data), _STAGING_BYTES)]


def _past(span: Span, count: int) -> Span:
    return span._replace(offset=span.offset + count)
