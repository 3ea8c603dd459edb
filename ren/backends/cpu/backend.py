"""Compiles kernels for this processor, and links them into programs."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import llvmlite

from ren.backends.compiler import Compiler, Kernels, stored
from ren.backends.cpu.runtime import Address, NativeProgram
from ren.backends.job import Job, Lowered
from ren.backends.llvm.loader import LoadedCode
from ren.errors import RenError
from ren.ir.function import Function
from ren.ir.plan import Plan
from ren.ir.routine import Routine, as_program
from ren.passes.loop.machines import model_for
from ren.passes.lowering.program import lower_plan
from ren.passes.lowering.record import Kernel
from ren.passes.lowering.shape import Shape
from ren.runtime.linker import Linked, Planned, link
from ren.runtime.manifest import Manifest
from ren.runtime.memory import HostMemory
from ren.runtime.target import Target
from ren.runtime.walk import WALK
from ren.runtime.widths import Vectors


def vectors_of(target: Target) -> Vectors:
    return Vectors(target.vector_bits, target.has_fma, target.has_ifma, model_for(target))


def check_for_cpu(lowered: Lowered) -> None:
    if lowered.is_for_gpu:
        advice = "start from its ring IR, or lower it with ring-to-low{target=cpu}"
        raise RenError(f"@{lowered.name} is lowered for a GPU; {advice}")


def link_routine(job: Job, plan: Callable[[Routine], Planned]) -> Linked:
    """One routine, as a program of one call."""
    planned = plan(Routine(job.source, ()))
    return link(as_program(job.source, planned.manifest.outputs), lambda _: planned)


class CpuCompiler(Compiler[Kernel]):
    def __init__(self, target: Target) -> None:
        target.check_runs_here()
        target.check_little_endian()
        super().__init__((target, llvmlite.__version__))
        self._target, self._vectors = target, vectors_of(target)

    def lower(self, plan: Plan, kernel_for: Callable[[Shape], Kernel]) -> Manifest:
        return lower_plan(plan, self._vectors, kernel_for)

    def build(self, shape: Shape) -> tuple[Kernel, list[bytes]]:
        from ren.backends.cpu.objects import kernel_objects

        return kernel_objects(shape, self._vectors, self._target)

    def load(self, described: Kernel, code: list[bytes]) -> Mapping[str, Any]:
        loaded = LoadedCode(code, self._target, [described.name])
        return {described.name: Address(loaded.address(described.name), loaded)}

    def load_lowered(self, lowered: Lowered) -> Kernels:
        from ren.backends.cpu.objects import object_of

        check_for_cpu(lowered)
        names = [cost.name for cost in lowered.manifest.kernels]
        code = LoadedCode(
            object_of(lowered.module.clone(), names, self._target), self._target, names
        )
        return Kernels(Address(code.address(name), code) for name in names)


compiler_for = cache(CpuCompiler)


@cache
def walker() -> LoadedCode:
    def build() -> bytes:
        from ren.backends.cpu.objects import walker_object

        return walker_object(host)

    host = Target.host()
    return LoadedCode(stored((host, llvmlite.__version__, WALK), build), host, [WALK])


class CpuBackend:
    allocate = HostMemory

    def __init__(self, name: str) -> None:
        self.name = name

    def compile(self, job: Job) -> NativeProgram:
        return NativeProgram(link_routine(job, _planner(job.optimize)), walker())

    def link(self, program: Function, optimize: bool) -> NativeProgram:
        return NativeProgram(link(program, _planner(optimize)), walker())


def _planner(optimize: bool) -> Callable[[Routine], Planned]:
    compiler = compiler_for(Target.default())
    return cache(lambda routine: compiler.planned(routine.body, optimize))
