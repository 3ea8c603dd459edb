"""`ren-translate --to spirv` and `--to ptx`, from ring IR at any stage, standard MLIR or `low`."""

from __future__ import annotations

from functools import partial

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from ren.backends.gpu.lowering import dispatched_kernels
from ren.backends.job import Job, Lowered
from ren.backends.low_program import find_entry, functions_of
from ren.dialects.locations import error_at
from ren.dialects.low import ops
from ren.driver.description import read_lowered
from ren.driver.host_entry import HostSource, read_program
from ren.driver.standard import converted
from ren.errors import RenError
from ren.ir.function import Function
from ren.ir.routine import Body, leaves_of
from ren.passes.gpu.dispatch import MAX_THREADS
from ren.passes.gpu.kernels import kernel_module
from ren.passes.gpu.program import lower_plan_for_gpu
from ren.passes.host.functions import is_generated_entry
from ren.passes.lowering.library import Library
from ren.passes.ring.form_routines import form_routines


def to_spirv(module: ModuleOp, *, entry: str | None = None) -> bytes:
    from ren.backends.spirv.emit import emit_spirv

    return emit_spirv(_entry_points(module, entry))


def to_ptx(module: ModuleOp, *, entry: str | None = None, cpu: str | None = None) -> str:
    from ren.backends.cuda.ptx import DEFAULT_CPU, emit_ptx

    return emit_ptx(_entry_points(module, entry), cpu or DEFAULT_CPU)


def _entry_points(module: ModuleOp, entry: str | None) -> list[ops.FunctionLike]:
    """A ring program's kernels; of other code, all that is public or that nothing calls."""
    module, entry = converted(module.clone(), entry, None)
    if any(op.dialect_name() != "low" for op in module.ops):
        return _kernels(module, entry)
    functions = functions_of(module)
    if entry is not None:
        named = find_entry(module, entry)
        return _lowered(named) if is_generated_entry(named) else [named]
    if programs := list(filter(is_generated_entry, functions)):
        return list({k.sym_name: k for each in programs for k in _lowered(each)}.values())
    calls = (op for each in functions for op in each.walk() if isinstance(op, ops.CallOp))
    called = {op.callee for op in calls}
    defined = [each for each in functions if each.regions]
    if not defined:
        raise RenError("the input has no function to translate")
    return [each for each in defined if each.is_public or each not in called] or defined


def _lowered(entry: Operation) -> list[ops.FunctionLike]:
    return list(dispatched_kernels(read_lowered(entry)))


def _kernels(module: ModuleOp, entry: str | None) -> list[ops.FunctionLike]:
    function, source = read_program(module, entry)
    if isinstance(source, HostSource):
        advice = "after ren-opt --outline-ring, --entry can name a function of its ring ops"
        problem = "is not a function of ring ops alone, from polys to polys"
        raise error_at(function, f"@{source.name} {problem}; {advice}")
    bodies: list[Body] = [source]
    if isinstance(source, Function) and source.calls:
        bodies = [routine.body for routine in leaves_of(form_routines(source))]
    library = Library(partial(kernel_module, most_threads=MAX_THREADS))
    lowered: dict[str, ops.FunctionLike] = {}
    for body in bodies:
        if isinstance(body, Lowered):
            lowered |= {kernel.sym_name: kernel for kernel in dispatched_kernels(body)}
        else:
            lower_plan_for_gpu(Job(body).plan(), library)
    return list((library.functions | lowered).values())
