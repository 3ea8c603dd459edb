"""A kernel as it will run: generated, and then tuned for the processor."""

from __future__ import annotations

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp

from ren.errors import listening
from ren.ir.plan import LimbOp
from ren.passes.lowering.emitter import Emitter
from ren.passes.lowering.kernels import Kernels
from ren.passes.lowering.record import Kernel
from ren.passes.lowering.shape import Shape
from ren.runtime.widths import Vectors

_PIPELINED_DEGREE = 2048
_PIPELINED_CODE = 10


def kernel_module(
    shape: Shape, vectors: Vectors, *, checked: bool = False
) -> tuple[Kernel, ModuleOp]:
    """Devices, objects and `ring-to-low` all get their kernels here. Functions of one name are
    the same in every such module."""
    emitter = Emitter(checked=checked)
    kernel = Kernels(emitter, vectors).generate(shape)
    if not checked and _gains_by_pipelining(shape, vectors):
        from ren.passes.loop.modulo_schedule import ModuloScheduleLoops
        from ren.passes.loop.pipeline_loops import PipelineLoops

        with listening(lambda remark: None):  # A loop that is left alone is still right.
            ModuloScheduleLoops(machine="zen2", budget=0).apply(Context(), emitter.module)
            PipelineLoops().apply(Context(), emitter.module)
    return kernel, emitter.module


def _gains_by_pipelining(shape: Shape, vectors: Vectors) -> bool:
    """By `benchmarks.pipelining`: short elementwise loops on doubles, with AVX2. Other loops have
    no registers to spare, and other processors have not been measured."""
    return (
        vectors.bits == 256
        and shape.width.element == "f64"
        and shape.n >= _PIPELINED_DEGREE
        and shape.transform is None
        and len(shape.code) <= _PIPELINED_CODE
        and any(step.op in (LimbOp.MUL, LimbOp.SCALE) for step in shape.code)
    )
