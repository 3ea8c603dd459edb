"""A GPU as one of Ren's devices."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any
from weakref import WeakValueDictionary

from ren.backends.compiler import Compiler, Kernels
from ren.backends.cpu.tables import contents
from ren.backends.gpu.driver import Driver
from ren.backends.gpu.memory import DeviceMemory, Pool
from ren.backends.gpu.program import GpuProgram
from ren.backends.job import Job, Lowered
from ren.ir.plan import Plan
from ren.passes.gpu.program import Passes, lower_plan_for_gpu
from ren.passes.lowering.shape import Shape
from ren.runtime.manifest import Manifest
from ren.runtime.tables import Table
from ren.support.dtype import DType


class _GpuCompiler(Compiler[Passes]):
    def __init__(self, driver: Driver) -> None:
        super().__init__(driver.code_key)
        self._driver = driver

    def lower(self, plan: Plan, kernel_for: Callable[[Shape], Passes]) -> Manifest:
        return lower_plan_for_gpu(plan, kernel_for)

    def build(self, shape: Shape) -> tuple[Passes, list[bytes]]:
        from ren.dialects.low.ops import KernelOp
        from ren.passes.gpu.kernels import kernel_module

        passes, module = kernel_module(shape, self._driver.most_threads)
        return passes, [
            self._driver.translate([op for op in module.ops if isinstance(op, KernelOp)])
        ]

    def load(self, described: Passes, code: list[bytes]) -> Mapping[str, Any]:
        names = [kernel.cost.name for kernel in described.kernels]
        return dict(zip(names, self._driver.load(code[0], names), strict=True))

    def load_lowered(self, lowered: Lowered) -> Kernels:
        from ren.backends.gpu.lowering import dispatched_kernels

        code = self._driver.translate(dispatched_kernels(lowered))
        return Kernels(self._driver.load(code, [cost.name for cost in lowered.manifest.kernels]))


class GpuBackend:
    def __init__(self, driver: Driver) -> None:
        self.driver, self.pool = driver, Pool(driver)
        self._compiler = _GpuCompiler(driver)
        self._tables: WeakValueDictionary[Table, DeviceMemory] = WeakValueDictionary()

    def allocate(self, size: int, dtype: DType) -> DeviceMemory:
        return DeviceMemory(self.pool, size, dtype)

    def compile(self, job: Job) -> GpuProgram:
        planned = self._compiler.planned(job.routine, job.optimize)
        planned = planned._replace(manifest=planned.manifest.bound(job.operands))
        return GpuProgram(self.pool, planned, list(map(self._table, planned.manifest.tables)))

    def _table(self, table: Table) -> DeviceMemory:
        """Programs share their tables."""
        if (memory := self._tables.get(table)) is None:
            memory = self._tables[table] = DeviceMemory.holding(self.pool, contents(table))
        return memory
