"""Object files for the kernels and the walker. Only a miss in the cache imports this."""

from __future__ import annotations

from collections.abc import Collection

from xdsl.dialects.builtin import ModuleOp, UnitAttr

from ren.backends.llvm.codegen import compile_object
from ren.backends.llvm.emit import emit_llvm, module_text
from ren.backends.llvm.walker import walker_definitions
from ren.backends.llvm.writer import ModuleWriter
from ren.backends.low_program import functions_of
from ren.dialects.low import ops
from ren.passes.lowering.kernels import SHARED_SWEEP
from ren.passes.lowering.record import Kernel
from ren.passes.lowering.shape import Shape
from ren.passes.lowering.tuning import kernel_module
from ren.runtime.target import Target
from ren.runtime.widths import Vectors
from ren.support.recent import Recent

_sweeps: Recent[tuple[str, Target], bytes] = Recent(1024)


def object_of(module: ModuleOp, exported: Collection[str], target: Target) -> bytes:
    """It makes those functions public."""
    for function in functions_of(module):
        if function.sym_name in exported:
            function.properties["public"] = UnitAttr()
    return compile_object(emit_llvm(module, target), target)


def kernel_objects(shape: Shape, vectors: Vectors, target: Target) -> tuple[Kernel, list[bytes]]:
    """A sweep that kernels share is an object of its own, so that it is compiled once."""
    kernel, module = kernel_module(shape, vectors)
    objects = []
    for function in functions_of(module):
        if function.sym_name.startswith(SHARED_SWEEP):
            header = function.sym_name, function.descriptor_set.name, function.parameter_types
            module.body.block.insert_op_before(ops.DeclOp(*header, ()), function)
            objects.append(_sweep_object(ModuleOp([module.body.block.detach_op(function)]), target))
    return kernel, [*objects, object_of(module, [kernel.name], target)]


def _sweep_object(module: ModuleOp, target: Target) -> bytes:
    (name,) = (function.sym_name for function in functions_of(module))
    return _sweeps.get((name, target), lambda: object_of(module, [name], target))


def walker_object(target: Target) -> bytes:
    writer = ModuleWriter(target)
    return compile_object(module_text(writer, walker_definitions(writer, public=True)), target)
