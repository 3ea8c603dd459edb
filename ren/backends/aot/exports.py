"""Compiled functions under C names, for a target that objects can be made for."""

from __future__ import annotations

import ctypes
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import groupby

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from ren.backends.aot.abi import Export, LowExport, RingExport
from ren.backends.aot.writer import needed_functions
from ren.backends.compiler import Kernels
from ren.backends.cpu.backend import check_for_cpu, link_routine, vectors_of, walker
from ren.backends.cpu.objects import object_of
from ren.backends.cpu.runtime import Address, NativeProgram
from ren.backends.job import Job, Lowered, Source
from ren.backends.llvm.emit import check_symbols, external_name
from ren.backends.llvm.loader import LoadedCode
from ren.backends.llvm.target import Target
from ren.dialects.locations import diagnostic_at, error_at, note_at
from ren.dialects.low import ops
from ren.errors import RenError, report
from ren.ir.function import Function
from ren.ir.routine import Routine
from ren.passes.lowering.library import Library
from ren.passes.lowering.program import lower_plan
from ren.passes.lowering.tuning import kernel_module
from ren.passes.ring.form_routines import form_routines
from ren.runtime.linker import STEP_WORDS, KernelsOf, Launches, Linked, Planned, link
from ren.runtime.manifest import HEADER_WORDS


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


class RingExporter:
    """Its exports share their kernels."""

    def __init__(self, target: Target, optimize: bool) -> None:
        self._optimize, self._vectors = optimize, vectors_of(target)
        generate = partial(kernel_module, vectors=self._vectors)
        self._library = Library(generate)

    def export(self, function: Operation, symbol: str, source: Source) -> RingExport:
        plan = cache(self._planned)
        if isinstance(source, Function) and source.calls:
            program = link(form_routines(source), plan)
        else:
            program = link_routine(Job(source), plan)
        names: tuple[str | None, ...] = (None,) * len(program.inputs)
        if isinstance(function, FuncOp):
            names = tuple(argument.name_hint for argument in function.args)
        return RingExport(function, symbol, program, names, _run_setup(program))

    def _planned(self, routine: Routine) -> Planned:
        if isinstance(routine.body, Lowered):
            check_for_cpu(routine.body)
            module, manifest, _ = routine.body
        else:
            plan = Job(routine.body, self._optimize).plan()
            module, manifest = self._library.module, lower_plan(plan, self._vectors, self._library)
        kernels = Kernels(ops.lookup_symbol(module, cost.name) for cost in manifest.kernels)
        # In code that is already lowered, the setup launches may read arguments.
        return Planned(manifest, kernels, keeps_setup=not isinstance(routine.body, Lowered))


def _setup_kernels(program: Linked) -> Iterator[ops.FunctionLike]:
    first_constant, at = len(program.inputs) + len(program.outputs) + 2, 0
    while at < len(program.setup):
        bases, first, end = program.setup[at : at + STEP_WORDS]
        at += STEP_WORDS + (2 * bases or 1)
        if bases:
            roots = program.setup[at - 4 : at : 2]
            launches, table = (program.constants[root - first_constant] for root in roots)
            assert isinstance(launches, Launches) and isinstance(table, KernelsOf)
            numbers = program.routines[launches.routine].launches[::HEADER_WORDS]
            yield from (table.kernels[number] for number in numbers[first:end])


def _run_setup(program: Linked) -> bytes:
    """The setup reads only constants, and `low` gives the same bits on any machine."""
    if not program.setup:
        return b""
    host, addresses = Target.host(), dict[ops.FunctionLike, Address]()
    for _, group in groupby(dict.fromkeys(_setup_kernels(program)), lambda each: each.parent):
        names = {each: each.sym_name for each in group}
        module = ModuleOp([each.clone() for each in needed_functions(names)])
        code = LoadedCode(object_of(module, names.values(), host), host, [*names.values()])
        addresses |= {each: Address(code.address(name), code) for each, name in names.items()}
    unused = Address(0, walker())
    constants = [
        KernelsOf(Kernels(addresses.get(each, unused) for each in it.kernels))
        if isinstance(it, KernelsOf)
        else it
        for it in program.constants
    ]
    return NativeProgram(program._replace(constants=constants), walker()).lasting_bytes()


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
