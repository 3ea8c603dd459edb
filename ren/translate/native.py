"""Circuits, ring IR at any stage, standard MLIR or `low`, as an object file with a C header."""

from __future__ import annotations

import re
from typing import Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from ren.backends.aot.abi import Export, LowExport, c_spelling
from ren.backends.aot.code import object_code, object_ir
from ren.backends.aot.exports import RingExporter, check_names, object_target
from ren.backends.aot.header import header_text
from ren.backends.llvm.codegen import compile_assembly
from ren.backends.llvm.emit import external_name
from ren.backends.low_program import check_executable, functions_of
from ren.dialects.ckks.reader import is_circuit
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
        client: bool = False,
    ) -> None:
        if prefix and not re.fullmatch(r"[A-Za-z]\w*", prefix, re.ASCII):
            raise RenError(f"a prefix is the start of a C name, such as my_, unlike '{prefix}'")
        self._target, self._check = object_target(cpu, triple), check
        verify(module)
        self._prefix, self._rings = prefix, RingExporter(self._target, optimize)
        module, self._exports = module.clone(), list[Export]()
        circuits = _exported_circuits(module, entry)
        if client and not circuits:
            raise RenError("--client encrypts the arguments of a circuit, and the input has none")
        with collector_paused():
            for circuit in circuits:
                self._add_circuit(circuit, client)
            for circuit in filter(is_circuit, [*module.ops] if circuits else ()):
                module.body.block.detach_op(circuit)
            if not circuits or (entry is None and not client and any(map(_is_offered, module.ops))):
                self._add_functions(module, entry, model_for(self._target) if optimize else None)
        check_names(self._exports)

    def _symbol(self, function: Operation) -> str:
        prefix = "ren_" if self._prefix is None else self._prefix
        return prefix + c_spelling(symbol_name(function) or "")

    def _add_circuit(self, function: FuncOp, client: bool) -> None:
        from ren.translate.circuits import client_exports, server_export  # It imports `ren.ckks`.

        if client:
            self._exports += client_exports(function, self._symbol(function), self._rings)
        else:
            self._exports.append(server_export(function, self._symbol(function), self._rings))

    def _add_functions(self, module: ModuleOp, entry: str | None, machine: str | None) -> None:
        module, entry = converted(module, entry, machine)
        for function in _exported(module) if entry is None else [find_entry(module, entry)]:
            if isinstance(function, ops.FunctionLike):
                check_executable(function)
                if not is_generated_entry(function):
                    symbol = (self._prefix or "") + external_name(function)
                    self._exports.append(LowExport(function, symbol))
                    continue
            _check_no_host(function, module)
            # `read_entry` takes one `@` off a name.
            source = read_entry(module, f"@{symbol_name(function) or ''}")
            self._exports.append(self._rings.export(function, self._symbol(function), source))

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
        with collector_paused():
            return object_code(self._exports, self._target, self._check)


def _exported_circuits(module: ModuleOp, entry: str | None) -> list[FuncOp]:
    """As `_exported` chooses among other functions."""
    circuits = [op for op in module.ops if is_circuit(op)]
    if entry is not None:
        return [each for each in circuits if each is find_entry(module, entry)]
    return list(filter(_is_public, circuits)) if any(map(_is_offered, module.ops)) else circuits


def _is_offered(op: Operation) -> bool:
    has_body = any(region.blocks for region in op.regions)
    return isinstance(op, FuncOp | ops.FunctionLike) and has_body and _is_public(op)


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
