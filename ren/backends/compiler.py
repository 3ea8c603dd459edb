"""Compiles each kernel once and plans each routine once, for this process and for the next."""

from __future__ import annotations

import pickle
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, Generic, TypeVar

from ren.backends.job import Job, Lowered
from ren.ir.plan import Plan
from ren.ir.routine import Body
from ren.passes.lowering.shape import Shape
from ren.runtime import cache
from ren.runtime.linker import Planned
from ren.runtime.manifest import Manifest
from ren.support.progress import progress
from ren.support.recent import Recent

MAX_KERNELS = 1024
MAX_ROUTINES = 256
"""That stay loaded while no program uses them."""

Described = TypeVar("Described")
T = TypeVar("T")


class Kernels(tuple[Any, ...]):
    """A back end's handles on a routine's loaded kernels, in the order of its manifest."""

    __hash__ = object.__hash__


def stored(key: tuple[object, ...], make: Callable[[], T]) -> T:
    """The cache holds machine code, so it is trusted as far as pickles need."""
    if payload := cache.load(name := cache.key_of(*key)):
        found: T = pickle.loads(payload)
        return found
    cache.save(name, pickle.dumps(found := make()))
    return found


class Compiler(ABC, Generic[Described]):
    """`Described` is what a routine's lowering must know of a kernel."""

    def __init__(self, scope: object) -> None:
        """`scope` is equal for compilers that can share code."""
        self._scope = scope
        self._kernels: Recent[Shape, tuple[Described, Mapping[str, Any]]] = Recent(MAX_KERNELS)
        self._routines: Recent[str, Planned] = Recent(MAX_ROUTINES)

    @abstractmethod
    def lower(self, plan: Plan, kernel_for: Callable[[Shape], Described]) -> Manifest: ...

    @abstractmethod
    def build(self, shape: Shape) -> tuple[Described, list[bytes]]: ...

    @abstractmethod
    def load(self, described: Described, code: list[bytes]) -> Mapping[str, Any]:
        """A handle for each kernel's name."""

    @abstractmethod
    def load_lowered(self, lowered: Lowered) -> Kernels: ...

    def planned(self, routine: Body, optimize: bool) -> Planned:
        """Its manifest still awaits the operands."""
        if isinstance(routine, Lowered):
            # Text may have been edited, and the arguments that its setup reads may change.
            return Planned(routine.manifest, self.load_lowered(routine), keeps_setup=False)
        job = Job(routine, optimize)
        if (key := job.key) is None:
            return self._loaded(*self._lowered(job))
        on_disk = (self._scope, "routine", key)
        return self._routines.get(
            key, lambda: self._loaded(*stored(on_disk, lambda: self._lowered(job)))
        )

    def _lowered(self, job: Job) -> tuple[Manifest, list[Shape]]:
        shapes: dict[Shape, None] = {}

        def kernel_for(shape: Shape) -> Described:
            shapes[shape] = None
            return self._kernel(shape)[0]

        return self.lower(job.plan(), kernel_for), list(shapes)

    def _loaded(self, manifest: Manifest, shapes: list[Shape]) -> Planned:
        handles = {name: it for shape in shapes for name, it in self._kernel(shape)[1].items()}
        return Planned(manifest, Kernels(handles[cost.name] for cost in manifest.kernels), True)

    def _kernel(self, shape: Shape) -> tuple[Described, Mapping[str, Any]]:
        def build() -> tuple[Described, list[bytes]]:
            progress("machine code")
            return self.build(shape)

        def load() -> tuple[Described, Mapping[str, Any]]:
            described, code = stored((self._scope, "kernel", shape.name), build)
            return described, self.load(described, code)

        return self._kernels.get(shape, load)
