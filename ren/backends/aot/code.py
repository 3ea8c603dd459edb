"""The LLVM IR of an object: its C functions, the code behind them, and its constant data."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial, reduce
from importlib.resources import files

import numpy as np

from ren.backends.aot.abi import (
    ALIGNMENT,
    MAX_THREADS,
    WORKER_BYTES,
    Export,
    LowExport,
    RingExport,
    Status,
    is_passed_by_value,
)
from ren.backends.cpu.tables import contents
from ren.backends.llvm.emit import emit_functions, external_name, module_text, trap_handler
from ren.backends.llvm.function import call_function
from ren.backends.llvm.target import Target
from ren.backends.llvm.writer import FunctionWriter, ModuleWriter, Term, type_of
from ren.dialects.low import ops
from ren.dialects.low.semantics import I1
from ren.runtime.tables import Table

_WORKSPACE = Term("ptr", "%workspace")
_SIZE = Term("i64", "%workspace_size")
_THREADS = Term("i32", "%threads")


def object_ir(exports: Sequence[Export], target: Target) -> str:
    code = _ObjectWriter(target)
    code.add_low([each for each in exports if isinstance(each, LowExport)])
    rings = [each for each in exports if isinstance(each, RingExport)]
    for export in rings:
        code.add_ring(export)
    runtime = [files(__package__).joinpath("runtime.ll").read_text().strip()] if rings else []
    definitions = [*runtime, *code.definitions, *trap_handler(code.writer), *code.data.values()]
    return module_text(code.writer, definitions)


def needed_functions(roots: Iterable[ops.FunctionLike]) -> list[ops.FunctionLike]:
    """The roots and whatever they may call, be it defined or only declared."""
    found = list(roots)
    for function in found:
        callees = dict.fromkeys(op.callee for op in function.walk() if isinstance(op, ops.CallOp))
        found += [callee for callee in callees if callee not in found]
    return found


def _word(value: int) -> Term:
    return Term("i64", str(value))


def _signature(result: str, symbol: str, parameters: Iterable[Term]) -> str:
    return f'dso_local {result} @"{symbol}"({", ".join(map(str, parameters))}) nounwind #0'


class _ObjectWriter:
    def __init__(self, target: Target) -> None:
        self.writer = ModuleWriter(target)
        self.definitions: list[str] = []
        self.data: dict[str, str] = {}
        self._tables: dict[Table, Term] = {}

    def _add_internal(self, roots: Iterable[ops.FunctionLike], scope: str) -> dict[str, str]:
        """No global symbol starts with `ren.`, so these cannot clash with one."""
        symbols = {}
        for function in (functions := needed_functions(roots)):
            name = f"ren.{scope}.{function.sym_name}" if function.regions else None
            symbols[function.sym_name] = f'@"{name or external_name(function)}"'
        emitted = emit_functions(self.writer, functions, symbols, keep_public=False)
        self.definitions += [text for text in emitted if text not in self.definitions]
        return symbols

    def _constant(self, name: str, content: bytes) -> Term:
        escaped = "\\" + content.hex("\\")
        symbol, type_ = f'@"ren.{name}"', f"[{len(content)} x i8]"
        self.data[name] = f'{symbol} = internal constant {type_} c"{escaped}", align {ALIGNMENT}'
        return Term("ptr", symbol)

    def _table(self, table: Table) -> Term:
        if table not in self._tables:
            name = f"table{len(self._tables)}"
            self._tables[table] = self._constant(name, contents(table).tobytes())
        return self._tables[table]

    def add_low(self, exports: Sequence[LowExport]) -> None:
        symbols = self._add_internal(dict.fromkeys(each.origin for each in exports), "low")
        self.definitions += [_low_function(self.writer, each, symbols) for each in exports]

    def add_ring(self, export: RingExport) -> None:
        module, manifest = export.program
        names = manifest.name, manifest.shared_symbol
        functions = {op.sym_name: op for op in module.ops if isinstance(op, ops.FuncOp)}
        symbols = self._add_internal([functions[name] for name in names], f"code.{export.symbol}")
        arrays = [Term("ptr", f"%{name}") for name in export.arrays]
        parameters = [*arrays, _WORKSPACE, _SIZE]

        w = FunctionWriter(self.writer)
        status = w.call("i32", f'@"{export.parallel_symbol}"', [*parameters, Term("i32", "1")])
        w.do(f"ret {status}")
        self.definitions.append(w.finish(_signature("i32", export.symbol, parameters)))

        w = FunctionWriter(self.writer)
        if export.lasting:
            lasting = self._constant(f"lasting.{export.symbol}", export.lasting)
        else:
            lasting = w.offset(_WORKSPACE, export.workspace.lasting)
        bases = _stack_array(w, [*arrays, _WORKSPACE, lasting, *map(self._table, manifest.tables)])
        records = np.array(manifest.launches, dtype="<u8").tobytes()
        launches = self._constant(f"launches.{export.symbol}", records)
        threads = w.cast("zext", _THREADS, "i64")
        _check_arguments(w, export, arrays, bases, threads)
        _launch(w, export, [symbols[name] for name in names], launches, bases, threads)
        signature = _signature("i32", export.parallel_symbol, [*parameters, _THREADS])
        self.definitions.append(w.finish(signature))


def _stack_array(w: FunctionWriter, words: Sequence[Term]) -> Term:
    array = w.value("ptr", f"alloca [{len(words)} x i64]")
    for place, word in enumerate(words):
        w.do(f"store {word}, {w.offset(array, place, 8)}")
    return array


def _return_if(w: FunctionWriter, conditions: Iterable[Term], status: Status) -> None:
    leave, stay = w.fresh(status.name.lower()), w.fresh("next")
    w.do(f"br {reduce(partial(w.binary, 'or'), conditions)}, label {leave}, label {stay}")
    w.start_block(leave)
    w.do(f"ret i32 {status.value}")
    w.start_block(stay)


def _check_arguments(
    w: FunctionWriter, export: RingExport, arrays: Sequence[Term], bases: Term, threads: Term
) -> None:
    rings, layout = [label.ring for label in export.arrays.values()], export.workspace
    needed = w.binary("add", w.binary("mul", threads, layout.per_thread), layout.workers)
    sizes = _stack_array(w, [*(_word(ring.nbytes) for ring in rings), needed])
    addresses = [w.cast("ptrtoint", pointer, "i64") for pointer in (*arrays, _WORKSPACE)]
    masks = [*(ring.dtype.itemsize - 1 for ring in rings), ALIGNMENT - 1]

    too_many = w.compare("uge", w.binary("sub", threads, 1), MAX_THREADS)
    _return_if(w, [too_many], Status.BAD_THREAD_COUNT)
    _return_if(w, [w.compare("eq", address, 0) for address in addresses], Status.NULL_POINTER)
    rests = map(partial(w.binary, "and"), addresses, masks)
    _return_if(w, [w.compare("ne", rest, 0) for rest in rests], Status.MISALIGNED)
    _return_if(w, [w.compare("ult", _SIZE, needed)], Status.WORKSPACE_TOO_SMALL)
    written = _word(len(export.program.inputs)), _word(len(addresses))
    _return_if(w, [w.call("i1", "@ren.overlap", [bases, sizes, *written])], Status.OVERLAP)


def _launch(
    w: FunctionWriter,
    export: RingExport,
    entries: Sequence[str],
    launches: Term,
    bases: Term,
    threads: Term,
) -> None:
    (in_order, shared), manifest, layout = entries, export.program.manifest, export.workspace
    states, workers = w.offset(_WORKSPACE, layout.states), w.offset(_WORKSPACE, layout.workers)
    first, setup, end = map(
        _word, (0 if export.lasting is None else manifest.setup, manifest.setup, manifest.end)
    )
    # Nothing waits for the setup launches, so they run before any other thread starts.
    alone = w.compare("eq", threads, 1)
    own_end = w.value("i64", f"select {alone}, {end}, {setup}")
    w.call("void", in_order, [launches, bases, w.offset(workers, WORKER_BYTES), first, own_end])
    _return_if(w, [alone], Status.OK)
    w.call_external("ptr", "memset", states, Term("i32", "0"), _word(8 * manifest.end))
    for field, value in enumerate([Term("ptr", shared), launches, bases, setup, end, states], 1):
        w.do(f"store {value}, {w.offset(workers, field, 8)}")
    w.call("void", "@ren.work_together", [workers, _word(layout.per_thread), threads])
    w.do(f"ret i32 {Status.OK.value}")


def _low_function(writer: ModuleWriter, export: LowExport, symbols: dict[str, str]) -> str:
    w, parameters, arguments = FunctionWriter(writer), [], []
    for position, layout in enumerate(export.inputs):
        by_value = is_passed_by_value(layout)
        parameters.append(given := Term(type_of(layout) if by_value else "ptr", f"%in{position}"))
        arguments.append(given if by_value else w.load(layout, given))
    results = call_function(w, symbols[export.origin.sym_name], export.origin, arguments)
    if returned := export.returned:
        # C reads more of a `bool` than its one bit.
        value = w.cast("zext", results[0], "i32") if returned == I1 else results[0]
        w.do(f"ret {value}")
        return w.finish(_signature(value.type, export.symbol, parameters))
    for position, (result, layout) in enumerate(zip(results, export.results, strict=True)):
        parameters.append(place := Term("ptr", f"%out{position}"))
        w.store(result, layout, place)
    w.do("ret void")
    return w.finish(_signature("void", export.symbol, parameters))
