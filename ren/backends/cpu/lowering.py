"""A job as `low` code that suits one processor."""

from __future__ import annotations

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp

from ren.backends.job import Job, Lowered
from ren.backends.llvm.target import Target
from ren.dialects.low.ops import FuncOp
from ren.errors import RenError, listening
from ren.ir.plan import LimbOp
from ren.passes.lowering.emitter import Emitter
from ren.passes.lowering.kernels import Kernels
from ren.passes.lowering.program import lower_plan
from ren.runtime.widths import Vectors
from ren.support.progress import progress

_PIPELINED_DEGREE = 2048
_PIPELINED_CODE = 10


def lowered_for(job: Job, target: Target, name: str = "main") -> Lowered:
    if str(target.machine().target_data).startswith("E"):
        raise RenError(f"{target.triple} is big-endian, and ring programs need little-endian")
    if isinstance(job.source, Lowered):
        return job.source
    plan, emitter = job.plan(), Emitter()
    progress("ring-to-low")
    kernels = Kernels(emitter, Vectors(target.vector_bits, target.has_fma))
    manifest = lower_plan(plan, kernels, name, describe=False)
    _pipeline_where_it_wins(kernels)
    return Lowered(emitter.module, manifest)


def _pipeline_where_it_wins(kernels: Kernels) -> None:
    """By `benchmarks.pipelining`: short elementwise loops on doubles, with AVX2. Other loops have
    no registers to spare, and other processors have not been measured."""
    names = {
        kernel.name
        for shape, kernel in kernels.by_shape.items()
        if kernels.vectors.bits == 256
        and shape.width.element == "f64"
        and shape.n >= _PIPELINED_DEGREE
        and shape.transform is None
        and len(shape.code) <= _PIPELINED_CODE
        and any(step.op in (LimbOp.MUL, LimbOp.SCALE) for step in shape.code)
    }
    if not names:
        return
    from ren.passes.loop.modulo_schedule import ModuloScheduleLoops
    from ren.passes.loop.pipeline_loops import PipelineLoops

    module, chosen = kernels.emitter.module, ModuleOp([])
    for function in list(module.ops):
        if isinstance(function, FuncOp) and function.sym_name in names:
            chosen.body.block.add_op(module.body.block.detach_op(function))
    with listening(lambda remark: None):  # A loop that is left alone is still right.
        ModuloScheduleLoops(machine="zen2", budget=0).apply(Context(), chosen)
        PipelineLoops().apply(Context(), chosen)
    for function in list(chosen.ops):
        module.body.block.add_op(chosen.body.block.detach_op(function))
