"""A job as `low` code that suits one processor."""

from __future__ import annotations

from ren.backends.job import Job, Lowered
from ren.backends.llvm.target import Target
from ren.errors import RenError
from ren.passes.lowering.emitter import Emitter
from ren.passes.lowering.kernels import Kernels
from ren.passes.lowering.program import lower_plan
from ren.passes.lowering.widths import Vectors
from ren.progress import progress


def lowered_for(job: Job, target: Target, name: str = "main") -> Lowered:
    if str(target.machine().target_data).startswith("E"):
        raise RenError(f"{target.triple} is big-endian, and ring programs need little-endian")
    if isinstance(job.source, Lowered):
        return job.source
    plan, emitter = job.plan(), Emitter()
    progress("ring-to-low")
    kernels = Kernels(emitter, Vectors(target.vector_bits, target.has_fma))
    return Lowered(emitter.module, lower_plan(plan, kernels, name, describe=False))
