"""What the C functions of an object share: the code behind them, and its constant data."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence

import numpy as np

from ren.backends.aot.abi import ALIGNMENT, Data, RingExport
from ren.backends.aot.entries import WORKSPACE, stack_array, word
from ren.backends.cpu.tables import contents
from ren.backends.llvm.emit import emit_functions, external_name
from ren.backends.llvm.target import Target
from ren.backends.llvm.writer import FunctionWriter, ModuleWriter, Term
from ren.dialects.low import ops
from ren.runtime.linker import Constant, KernelsOf, Launches, Linked
from ren.runtime.tables import Table
from ren.runtime.walk import WalkSizes

_MARK_BYTES = 32


def needed_functions(roots: Iterable[ops.FunctionLike]) -> list[ops.FunctionLike]:
    """The roots and whatever they may call, be it defined or only declared."""
    found = list(roots)
    for function in found:
        callees = dict.fromkeys(op.callee for op in function.walk() if isinstance(op, ops.CallOp))
        found += [callee for callee in callees if callee not in found]
    return found


class ObjectWriter:
    """With `leave_gaps`, large data is a mark and zeros, which `filled` replaces in the object.

    As text it would take LLVM several times the memory, and most of its time.
    """

    def __init__(self, target: Target, leave_gaps: bool) -> None:
        self.writer = ModuleWriter(target)
        self.definitions: list[str] = []
        self.data: dict[str, str] = {}
        self._gaps: dict[bytes, Data] | None = {} if leave_gaps else None
        self._tables: dict[Table, Term] = {}
        self._scopes: dict[object, str] = {}
        self._emitted: dict[ops.FunctionLike, str] = {}

    def add(self, definitions: Iterable[str]) -> None:
        known = set(self.definitions)
        self.definitions += [text for text in definitions if text not in known]

    def add_internal(self, roots: Iterable[ops.FunctionLike], scope: str) -> dict[str, str]:
        """No global symbol starts with `ren.`, so these cannot clash with one."""
        symbols = {}
        for function in (functions := needed_functions(roots)):
            name = f"ren.{scope}.{function.sym_name}" if function.regions else None
            symbol = f'@"{name or external_name(function)}"'
            symbols[function.sym_name] = self._emitted.get(function, symbol)
        fresh = [function for function in functions if function not in self._emitted]
        self.add(emit_functions(self.writer, fresh, symbols, keep_public=False))
        self._emitted.update((function, symbols[function.sym_name]) for function in fresh)
        return symbols

    def _global(self, kind: str, definition: str) -> Term:
        symbol = f"@ren.{kind}{len(self.data)}"
        self.data[symbol] = f"{symbol} = internal {definition}, align {ALIGNMENT}"
        return Term("ptr", symbol)

    def constant(self, kind: str, content: bytes) -> Term:
        return self._global(kind, f"constant {_string(content)}")

    def words(self, kind: str, words: Sequence[int]) -> Term:
        return self.constant(kind, np.array(words, "<u8").tobytes())

    def large(self, kind: str, data: Data) -> Term:
        if self._gaps is None or data.size <= _MARK_BYTES:
            return self.constant(kind, data.content())
        self._gaps[mark := os.urandom(_MARK_BYTES)] = data
        start, rest = _string(mark), f"[{data.size - _MARK_BYTES} x i8]"
        value = f"<{{{start.type}, {rest}}}> <{{{start}, {rest} zeroinitializer}}>"
        return self._global(kind, f"externally_initialized constant {value}")

    def filled(self, code: bytearray) -> bytearray:
        end = 0
        for mark, data in (self._gaps or {}).items():
            start = code.index(mark, end)  # LLVM keeps their order.
            memoryview(code)[start : (end := start + data.size)] = data.content()
        return code

    def _table(self, table: Table) -> Term:
        if table not in self._tables:
            data = Data(table.size * table.dtype.itemsize, lambda: contents(table).tobytes())
            self._tables[table] = self.large("table", data)
        return self._tables[table]

    def _kernels(self, kernels: Sequence[ops.FunctionLike]) -> Term:
        """An array of their addresses. Routines share the code of the kernels that they share."""
        scope = self._scopes.setdefault(kernels[0].parent, f"code{len(self._scopes)}")
        self.add_internal(dict.fromkeys(kernels), scope)
        addresses = ", ".join(f"ptr {self._emitted[each]}" for each in kernels)
        return self._global("kernels", f"constant [{len(kernels)} x ptr] [{addresses}]")

    def _root(self, program: Linked, constant: Constant) -> Term:
        if isinstance(constant, Launches):
            return self.words("launches", program.routines[constant.routine].launches)
        if isinstance(constant, KernelsOf):
            return self._kernels(constant.kernels)
        return self._table(constant)

    def run(
        self, w: FunctionWriter, export: RingExport, polys: Sequence[Term], threads: Term
    ) -> None:
        """`polys` are the inputs of its program, and then the outputs."""
        program, layout, sizes = export.program, export.workspace, WalkSizes.of(export.program)
        lasting = WORKSPACE
        if export.lasting:
            lasting = self.large("lasting", Data(len(export.lasting), lambda: export.lasting))
        constants = [self._root(program, constant) for constant in program.constants]
        roots = stack_array(w, [*polys, WORKSPACE, lasting, *constants])
        shared, workers = w.offset(WORKSPACE, layout.shared), w.offset(WORKSPACE, layout.workers)
        w.clear(shared, word(sizes.shared))
        steps = self.words("steps", program.steps)
        job = steps, roots, shared, word(len(program.steps)), word(sizes.own)
        for field, value in enumerate(job, 1):
            w.do(f"store {value}, {w.offset(workers, field, 8)}")
        w.call("void", "@ren.work_together", [workers, word(layout.per_thread), threads])


def _string(content: bytes) -> Term:
    return Term(f"[{len(content)} x i8]", 'c"' + "\\" * bool(content) + content.hex("\\") + '"')
