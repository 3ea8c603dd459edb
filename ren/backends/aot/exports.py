"""Compiled functions under C names, for a target that objects can be made for."""

from __future__ import annotations

import ctypes
import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from ren.backends.aot.abi import Export, LowExport, RingExport
from ren.backends.aot.code import needed_functions
from ren.backends.cpu.lowering import lowered_for
from ren.backends.cpu.tables import contents
from ren.backends.job import Job, Lowered
from ren.backends.llvm.codegen import compile_object
from ren.backends.llvm.emit import check_symbols, emit_llvm, external_name
from ren.backends.llvm.loader import LoadedCode
from ren.backends.llvm.target import Target
from ren.dialects.locations import diagnostic_at, error_at, note_at
from ren.errors import RenError, report


def object_target(cpu: str | None, triple: str | None) -> Target:
    if triple is not None:
        if not re.fullmatch(r"(x86_64|amd64|aarch64|arm64)(-[\w.]*)*", triple, re.ASCII):
            raise RenError(
                f"cannot compile for '{triple}': a triple starts with x86_64 or aarch64, "
                "as in aarch64-linux-gnu"
            )
        if found := re.search(r"x32|ilp32|win(dows|32)|mingw|cygwin|msvc|uefi|x?coff|goff", triple):
            raise RenError(
                f"cannot compile for '{triple}': objects need 64-bit pointers and POSIX threads, "
                f"which rules out '{found[0]}'"
            )
    return Target.default() if cpu is None and triple is None else Target.named(cpu, triple)


def ring_export(function: Operation, symbol: str, job: Job, target: Target) -> RingExport:
    program = lowered_for(job, target)
    names: tuple[str | None, ...] = (None,) * len(program.inputs)
    if isinstance(function, FuncOp):
        names = tuple(argument.name_hint for argument in function.args)
    # In code that is already lowered, the setup launches may read arguments.
    if isinstance(job.source, Lowered):
        return RingExport(function, symbol, program, names, None)
    return RingExport(function, symbol, program, names, _run_setup(program))


def _run_setup(program: Lowered) -> bytes:
    """The setup launches read only constants, and `low` gives the same bits on any machine."""
    module, manifest = program
    if not manifest.setup:
        return b""
    host, pointer, index = Target.host(), ctypes.c_void_p, ctypes.c_int64
    code = LoadedCode(compile_object(emit_llvm(module, host), host), host, [manifest.symbol])
    lasting, scratch = np.zeros(manifest.lasting, np.uint8), np.zeros(manifest.scratch, np.uint8)
    memories = [lasting, *(contents(table) for table in manifest.tables)]
    unused = [0] * (len(manifest.inputs) + len(manifest.outputs) + 1)
    bases = np.array([*unused, *(memory.ctypes.data for memory in memories)], np.uint64)
    launches = np.array(manifest.launches, np.uint64)
    in_order = code.function(manifest.symbol, None, pointer, pointer, pointer, index, index)
    in_order(launches.ctypes.data, bases.ctypes.data, scratch.ctypes.data, 0, manifest.setup)
    return lasting.tobytes()


def check_names(exports: Sequence[Export]) -> None:
    written = needed_functions(each.origin for each in exports if isinstance(each, LowExport))
    imported = [(external_name(each), each) for each in written if not each.regions]
    defined = [(symbol, each.origin) for each in exports for symbol in each.symbols]
    check_symbols([*defined, *imported])
    macros: dict[str, Operation] = {}
    for export in exports:
        if isinstance(export, RingExport):
            first = macros.setdefault(export.symbol.upper(), export.origin)
            if first is not export.origin:
                message = f"the names of the macros {export.symbol.upper()}_* are used twice"
                raise error_at(export.origin, message, note_at(first, "this function has them too"))
    for symbol, function in defined:
        if _is_in_c_library(symbol):
            message = f"'{symbol}' would replace the C library's; --prefix gives it another name"
            report(diagnostic_at(function, message, "warning"))


def _is_in_c_library(symbol: str) -> bool:
    """As far as this machine's tells. libm brings libc with it."""
    with suppress(OSError, AttributeError):
        return bool(ctypes.CDLL("libm.so.6")[symbol])
    return False
