"""A kernel as it will run: generated, and then tuned for the processor."""

from __future__ import annotations

from dataclasses import fields

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp

from ren.errors import listening
from ren.ir.plan import LimbOp
from ren.passes.lowering.emitter import Emitter
from ren.passes.lowering.kernels import Kernels
from ren.passes.lowering.record import Kernel
from ren.passes.lowering.shape import Shape
from ren.passes.pipelines import ELEMENTWISE_STEPS, TRANSFORM_STEPS
from ren.passes.registry import find_passes
from ren.runtime.widths import Vectors

_PIPELINED_DEGREE = 2048
_PIPELINED_CODE = 10


def kernel_module(
    shape: Shape, vectors: Vectors, *, checked: bool = False
) -> tuple[Kernel, ModuleOp]:
    """Devices, objects and `ring-to-low` all get their kernels here. Functions of one name are
    the same in every such module for the same `vectors`."""
    emitter = Emitter(checked=checked)
    kernel = Kernels(emitter, vectors).generate(shape)
    options = {"machine": vectors.machine, "budget": 0}
    with listening(lambda remark: None):  # A loop that is left alone is still right.
        for info in (info for name in _steps(shape, checked) for info in find_passes(name) or ()):
            wanted = {each.name for each in fields(info.pass_class)} & options.keys()
            info.pass_class(**{key: options[key] for key in wanted}).apply(
                Context(), emitter.module
            )
    return kernel, emitter.module


def _steps(shape: Shape, checked: bool) -> tuple[str, ...]:
    """The model decides what is pipelined, but asking it takes time. By `benchmarks.pipelining`,
    only a few products of doubles, in a long loop, are worth the question."""
    if checked:
        return ()
    if shape.transform is not None:
        return TRANSFORM_STEPS
    may_gain = (
        shape.width.element == "f64"
        and shape.n >= _PIPELINED_DEGREE
        and len(shape.code) <= _PIPELINED_CODE
        and any(step.op in (LimbOp.MUL, LimbOp.SCALE) for step in shape.code)
    )
    return ELEMENTWISE_STEPS if may_gain else ()
