"""Ring IR at any stage, standard MLIR or `low`, as an object file with a C header."""

from __future__ import annotations

import re
from typing import Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from ren.backends.aot.abi import Export, LowExport, c_spelling
from ren.backends.aot.code import object_ir
from ren.backends.aot.exports import RingExporter, check_names, object_target
from ren.backends.aot.header import header_text
from ren.backends.llvm.codegen import compile_assembly, compile_object
from ren.backends.llvm.emit import external_name
from ren.backends.low_program import check_executable, functions_of
from ren.dialects.locations import diagnostic_at, error_at
from ren.dialects.low import ops
from ren.dialects.ring.reader import integer_arguments
from ren.driver import verify
from ren.driver.description import read_lowered
from ren.driver.entry import find_entry, read_entry
from ren.driver.host_entry import generated_code
from ren.driver.standard import converted
from ren.driver.symbols import symbol_name
from ren.errors import RenError, report
from ren.passes.host.functions import (
    is_generated_entry,
    is_no_inline,
    is_private,
    is_program,
    is_ring_function,
    is_ring_op,
)
from ren.passes.host.inline import inline_calls
from ren.passes.loop.machines import model_for
from ren.support.collector import collector_paused
from ren.support.rounding import rounding_to_nearest
from ren.translate import WithHeader

__all__ = ["ObjectFile"]

_OUTLINE_FIRST = "ren-opt --outline-ring moves ring ops into functions of their own"


class ObjectFile:
    """The public functions of a module, or `entry` alone. The module is left as it is."""

    @rounding_to_nearest
    def __init__(
        self,
        module: ModuleOp,
        *,
        entry: str | None = None,
        cpu: str | None = None,
        triple: str | None = None,
        prefix: str | None = None,
        optimize: bool = True,
        check: bool = True,
    ) -> None:
        if prefix and not re.fullmatch(r"[A-Za-z]\w*", prefix, re.ASCII):
            raise RenError(f"a prefix is the start of a C name, such as my_, unlike '{prefix}'")
        self._target, self._check = object_target(cpu, triple), check
        verify(module)
        machine = model_for(self._target) if optimize else None
        module, entry = converted(module.clone(), entry, machine)
        self._exports: list[Export] = []
        rings = RingExporter(self._target, optimize)
        with collector_paused():
            for function in _exported(module) if entry is None else [find_entry(module, entry)]:
                if isinstance(function, ops.FunctionLike):
                    check_executable(function)
                    if not is_generated_entry(function):
                        symbol = (prefix or "") + external_name(function)
                        self._exports.append(LowExport(function, symbol))
                        continue
                _check_no_host(function, module)
                name = symbol_name(function) or ""
                symbol = ("ren_" if prefix is None else prefix) + c_spelling(name)
                # `read_entry` takes one `@` off a name.
                self._exports.append(rings.export(function, symbol, read_entry(module, f"@{name}")))
        check_names(self._exports)

    def header(self) -> str:
        return header_text(self._exports, self._target, self._check)

    @rounding_to_nearest
    def llvm(self) -> str:
        with collector_paused():
            return object_ir(self._exports, self._target, self._check)

    @rounding_to_nearest
    def assembly(self) -> str:
        return compile_assembly(self.llvm(), self._target)

    @rounding_to_nearest
    def code(self) -> bytes:
        return compile_object(self.llvm(), self._target)


def _exported(module: ModuleOp) -> list[Operation]:
    """The functions that are public or outlined; if there are none, all of them."""
    if all(op.dialect_name() == "low" for op in module.ops):
        functions_of(module)  # It refuses fragments.
    inline_calls(module)
    functions: list[Operation] = []
    for op in module.ops:
        if _is_left_to_the_host(op):
            message = "this has no ring ops, so it is left to its own compiler"
            report(diagnostic_at(op, message, "remark"))
        elif isinstance(op, FuncOp | ops.FunctionLike) and op.regions and op.body.blocks:
            functions.append(op)
        elif any(map(is_ring_op, op.walk())):
            raise error_at(op, f"ring ops cannot be compiled in {op.name}; {_OUTLINE_FIRST}")
    generated = {
        code for it in filter(is_generated_entry, functions) for code in generated_code(it)
    }
    functions = [each for each in functions if each not in generated and not _takes_integers(each)]
    if not functions:
        raise RenError("the input has no function to compile")
    return list(filter(_is_public, functions)) or functions


def _takes_integers(function: Operation) -> bool:
    """Then it is a routine that only other functions of polys can call."""
    if isinstance(function, FuncOp):
        return is_private(function) and bool(integer_arguments(function))
    return is_generated_entry(function) and bool(read_lowered(function).manifest.operands)


def _is_compilable(function: Operation) -> bool:
    return is_ring_function(function) or is_program(function)


def _is_left_to_the_host(op: Operation) -> bool:
    has_body = any(region.blocks for region in op.regions)
    is_ours = op.dialect_name() == "low" or _is_compilable(op) or any(map(is_ring_op, op.walk()))
    return has_body and not is_ours


def _check_no_host(function: Operation, module: ModuleOp) -> None:
    if isinstance(function, FuncOp) and not _is_compilable(function):
        function.sym_visibility = None  # Or inlining could remove it.
        inline_calls(module)
        if not _is_compilable(function):
            problem = "is not a function from polys to polys of ring ops, calls and counted loops"
            raise error_at(function, f"@{function.sym_name.data} {problem}; {_OUTLINE_FIRST}")


def _is_public(function: Operation) -> bool:
    if isinstance(function, ops.FunctionLike):
        return function.is_public
    return not is_private(function) or is_no_inline(function)


def to_object(module: ModuleOp, **options: Any) -> WithHeader:
    compiled = ObjectFile(module, **options)
    return WithHeader(compiled.code(), compiled.header)


def to_asm(module: ModuleOp, **options: Any) -> WithHeader:
    compiled = ObjectFile(module, **options)
    return WithHeader(compiled.assembly(), compiled.header)


def to_llvm(module: ModuleOp, **options: Any) -> WithHeader:
    compiled = ObjectFile(module, **options)
    return WithHeader(compiled.llvm(), compiled.header)
