"""The LLVM IR of an object: its C functions, the code behind them, and its constant data."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial, reduce
from importlib.resources import files

import numpy as np

from ren.backends.aot.abi import (
    ALIGNMENT,
    MAX_THREADS,
    Export,
    LowExport,
    RingExport,
    Status,
    is_passed_by_value,
)
from ren.backends.aot.header import linked_names
from ren.backends.cpu.tables import contents
from ren.backends.llvm.emit import emit_functions, external_name, module_text, trap_handler
from ren.backends.llvm.function import call_function
from ren.backends.llvm.target import Target
from ren.backends.llvm.walker import walker_definitions
from ren.backends.llvm.writer import FunctionWriter, ModuleWriter, Term, type_of
from ren.dialects.low import ops
from ren.dialects.low.semantics import I1
from ren.ring import RingSpec
from ren.runtime.linker import Constant, KernelsOf, Launches, Linked
from ren.runtime.tables import Table
from ren.runtime.walk import WalkSizes

_WORKSPACE = Term("ptr", "%workspace")
_SIZE = Term("i64", "%workspace_size")
_THREADS = Term("i32", "%threads")
_TO_NEAREST = 1
"""As LLVM numbers the rounding modes."""


def object_ir(exports: Sequence[Export], target: Target, check: bool) -> str:
    """With `check`, a function of polys first sees that its inputs are residues."""
    code = _ObjectWriter(target)
    code.add_low([each for each in exports if isinstance(each, LowExport)])
    rings = [each for each in exports if isinstance(each, RingExport)]
    for export in rings:
        code.add_ring(export, check)
    if rings:
        code.add(walker_definitions(code.writer, public=False))
        code.add([files(__package__).joinpath("runtime.ll").read_text().strip()])
    renamed = [pair for each in exports for pair in linked_names(each, check)]
    code.add(f'@"{new}" = alias void (), ptr @"{old}"' for old, new in renamed)
    definitions = [*code.definitions, *trap_handler(code.writer), *code.data.values()]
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
        self._scopes: dict[object, str] = {}
        self._emitted: dict[ops.FunctionLike, str] = {}

    def add(self, definitions: Iterable[str]) -> None:
        known = set(self.definitions)
        self.definitions += [text for text in definitions if text not in known]

    def _add_internal(self, roots: Iterable[ops.FunctionLike], scope: str) -> dict[str, str]:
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

    def _kernels(self, kernels: Sequence[ops.FunctionLike]) -> Term:
        """An array of their addresses. Routines share the code of the kernels that they share."""
        scope = self._scopes.setdefault(kernels[0].parent, f"code{len(self._scopes)}")
        self._add_internal(dict.fromkeys(kernels), scope)
        name, type_ = f"kernels{len(self.data)}", f"[{len(kernels)} x ptr]"
        addresses = ", ".join(f"ptr {self._emitted[each]}" for each in kernels)
        self.data[name] = f'@"ren.{name}" = internal constant {type_} [{addresses}]'
        return Term("ptr", f'@"ren.{name}"')

    def _root(self, program: Linked, constant: Constant) -> Term:
        if isinstance(constant, Launches):
            return self._words("launches", program.routines[constant.routine].launches)
        if isinstance(constant, KernelsOf):
            return self._kernels(constant.kernels)
        return self._table(constant)

    def _words(self, kind: str, words: Sequence[int]) -> Term:
        return self._constant(f"{kind}{len(self.data)}", np.array(words, "<u8").tobytes())

    def _exceeds_moduli(self, w: FunctionWriter, poly: Term, ring: RingSpec) -> Term:
        in_each_word = 1 if ring.dtype.bits == 64 else (1 << 32) + 1
        limits = self._words("limits", [(prime - 1) * in_each_word for prime in ring.moduli])
        shape = _word(len(ring.moduli)), _word(ring.n * ring.dtype.itemsize // 8)
        excess = w.call("i64", "@ren.excess", [poly, limits, *shape])
        return w.compare("ne", w.binary("and", excess, in_each_word << ring.dtype.bits - 1), 0)

    def add_ring(self, export: RingExport, check: bool) -> None:
        program = export.program
        arrays = [Term("ptr", f"%{name}") for name in export.arrays]
        parameters = [*arrays, _WORKSPACE, _SIZE]

        w = FunctionWriter(self.writer)
        status = w.call("i32", f'@"{export.parallel_symbol}"', [*parameters, Term("i32", "1")])
        w.do(f"ret {status}")
        self.definitions.append(w.finish(_signature("i32", export.symbol, parameters)))

        w = FunctionWriter(self.writer)
        lasting = _WORKSPACE
        if export.lasting:
            lasting = self._constant(f"lasting.{export.symbol}", export.lasting)
        constants = [self._root(program, constant) for constant in program.constants]
        roots = _stack_array(w, [*arrays, _WORKSPACE, lasting, *constants])
        threads = w.cast("zext", _THREADS, "i64")
        _check_arguments(w, export, arrays, roots, threads)
        if check and program.inputs:
            inputs = zip(arrays, program.inputs, strict=False)
            faults = [self._exceeds_moduli(w, poly, ring) for poly, (ring, _) in inputs]
            _return_if(w, faults, Status.NOT_A_RESIDUE)
        _walk(w, export, self._words("steps", program.steps), roots, threads)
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


def _walk(w: FunctionWriter, export: RingExport, steps: Term, roots: Term, threads: Term) -> None:
    layout, sizes = export.workspace, WalkSizes.of(export.program)
    shared, workers = w.offset(_WORKSPACE, layout.shared), w.offset(_WORKSPACE, layout.workers)
    w.call_external("ptr", "memset", shared, Term("i32", "0"), _word(sizes.shared))
    job = steps, roots, shared, _word(len(export.program.steps)), _word(sizes.own)
    for field, value in enumerate(job, 1):
        w.do(f"store {value}, {w.offset(workers, field, 8)}")
    w.call("void", "@ren.work_together", [workers, _word(layout.per_thread), threads])
    w.do(f"ret i32 {Status.OK.value}")


def _low_function(writer: ModuleWriter, export: LowExport, symbols: dict[str, str]) -> str:
    w, inputs, returned = FunctionWriter(writer), export.inputs, export.returned
    given = [
        Term(type_of(layout) if is_passed_by_value(layout) else "ptr", f"%in{position}")
        for position, layout in enumerate(inputs)
    ]
    stored = [] if returned else export.results
    places = [Term("ptr", f"%out{position}") for position in range(len(stored))]
    # C reads more of a `bool` than its one bit.
    result_type = "i32" if returned == I1 else type_of(returned) if returned else "void"
    if _computes_floats(export.origin):
        _round_to_nearest(w, result_type, export.symbol, [*given, *places])
    arguments = [
        term if is_passed_by_value(layout) else w.load(layout, term)
        for term, layout in zip(given, inputs, strict=True)
    ]
    results = call_function(w, symbols[export.origin.sym_name], export.origin, arguments)
    if returned:
        w.do(f"ret {w.cast('zext', results[0], 'i32') if returned == I1 else results[0]}")
    else:
        for result, layout, place in zip(results, stored, places, strict=True):
            w.store(result, layout, place)
        w.do("ret void")
    return w.finish(_signature(result_type, export.symbol, [*given, *places]))


def _computes_floats(root: ops.FunctionLike) -> bool:
    inside = (op for function in needed_functions([root]) for op in function.walk())
    semantics = (op.semantic for op in inside if isinstance(op, ops.InstructionOp))
    return any(each.layout.is_float or (each.result and each.result.is_float) for each in semantics)


def _round_to_nearest(w: FunctionWriter, result: str, symbol: str, given: Sequence[Term]) -> None:
    """Under another mode the function calls itself: LLVM moves arithmetic, but not that call."""
    change, stay = w.fresh("change_rounding"), w.fresh("next")
    mode = w.call_external("i32", "llvm.get.rounding")
    w.do(f"br {w.compare('ne', mode, _TO_NEAREST)}, label {change}, label {stay}")
    w.start_block(change)
    w.call_external("void", "llvm.set.rounding", Term("i32", str(_TO_NEAREST)))
    value = w.call(result, f'@"{symbol}"', given)
    w.call_external("void", "llvm.set.rounding", mode)
    w.do("ret void" if result == "void" else f"ret {value}")
    w.start_block(stay)
