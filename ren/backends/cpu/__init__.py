"""Device "cpu": `low` through LLVM, loaded into this process."""

from __future__ import annotations

import llvmlite

from ren.backends.cpu.runtime import NativeProgram
from ren.backends.job import Job, Lowered
from ren.backends.llvm.target import Target
from ren.runtime import cache
from ren.runtime.manifest import Artifact
from ren.runtime.memory import HostMemory
from ren.support.progress import progress


class CpuBackend:
    allocate = HostMemory

    def __init__(self, name: str) -> None:
        self.name = name

    def compile(self, job: Job) -> NativeProgram:
        target = Target.default()
        target.check_runs_here()
        key = job.key and cache.key_of(job.key, target, llvmlite.__version__)
        stored = cache.load(key) if key else None
        artifact = Artifact.from_bytes(stored) if stored else None
        if artifact is None:
            artifact = _build(job, target)
            if key:
                cache.save(key, artifact.to_bytes())
        # Only `jit` holds constant arguments itself, and it never starts from `low`.
        return NativeProgram(artifact, target, keeps_setup=not isinstance(job.source, Lowered))


def _build(job: Job, target: Target) -> Artifact:
    from ren.backends.cpu.lowering import lowered_for
    from ren.backends.llvm.codegen import compile_object
    from ren.backends.llvm.emit import emit_llvm

    module, manifest = lowered_for(job, target)
    progress("machine code")
    return Artifact(manifest, compile_object(emit_llvm(module, target), target))
