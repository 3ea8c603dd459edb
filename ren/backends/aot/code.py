"""An object's LLVM IR, and in it the C functions of polys and of `low`."""

from __future__ import annotations

from collections.abc import Sequence
from importlib.resources import files

from ren.backends.aot.abi import (
    ClientExport,
    Export,
    LowExport,
    RingExport,
    ServerExport,
    Status,
    is_passed_by_value,
)
from ren.backends.aot.client import client_function
from ren.backends.aot.entries import (
    Region,
    both_functions,
    check_regions,
    checked_threads,
    return_if,
    signature,
    word,
    workspace_for,
)
from ren.backends.aot.header import linked_names
from ren.backends.aot.server import server_functions
from ren.backends.aot.writer import ObjectWriter, needed_functions
from ren.backends.llvm.codegen import compile_object
from ren.backends.llvm.emit import module_text, trap_handler
from ren.backends.llvm.function import call_function
from ren.backends.llvm.target import Target
from ren.backends.llvm.walker import walker_definitions
from ren.backends.llvm.writer import FunctionWriter, ModuleWriter, Term, type_of
from ren.dialects.low import ops
from ren.dialects.low.semantics import I1
from ren.ring import RingSpec

_TO_NEAREST = 1
"""As LLVM numbers the rounding modes."""


def object_ir(exports: Sequence[Export], target: Target, check: bool) -> str:
    """With `check`, a function of polys first sees that its inputs are residues."""
    return _text(ObjectWriter(target, leave_gaps=False), exports, check)


def object_code(exports: Sequence[Export], target: Target, check: bool) -> bytes:
    code = ObjectWriter(target, leave_gaps=True)
    return bytes(code.filled(bytearray(compile_object(_text(code, exports, check), target))))


def _text(code: ObjectWriter, exports: Sequence[Export], check: bool) -> str:
    lows = [each for each in exports if isinstance(each, LowExport)]
    symbols = code.add_internal(dict.fromkeys(each.origin for each in lows), "low")
    code.add(_low_function(code.writer, each, symbols) for each in lows)
    rings = [each for each in exports if isinstance(each, RingExport)]
    for export in rings:
        if isinstance(export, ServerExport):
            code.add(server_functions(code, export, check))
        elif isinstance(export, ClientExport):
            code.add([client_function(code, export, check)])
        else:
            code.add(_ring_functions(code, export, check))
    if rings:
        code.add(walker_definitions(code.writer, public=False))
        code.add([files(__package__).joinpath("runtime.ll").read_text().strip()])
    renamed = [pair for each in exports for pair in linked_names(each, check)]
    code.add(f'@"{new}" = alias void (), ptr @"{old}"' for old, new in renamed)
    definitions = [*code.definitions, *trap_handler(code.writer), *code.data.values()]
    return module_text(code.writer, definitions)


def _exceeds_moduli(code: ObjectWriter, w: FunctionWriter, poly: Term, ring: RingSpec) -> Term:
    in_each_word = 1 if ring.dtype.bits == 64 else (1 << 32) + 1
    limits = code.words("limits", [(prime - 1) * in_each_word for prime in ring.moduli])
    shape = word(len(ring.moduli)), word(ring.n * ring.dtype.itemsize // 8)
    excess = w.call("i64", "@ren.excess", [poly, limits, *shape])
    return w.compare("ne", w.binary("and", excess, in_each_word << ring.dtype.bits - 1), 0)


def _ring_functions(code: ObjectWriter, export: RingExport, check: bool) -> list[str]:
    w, inputs = FunctionWriter(code.writer), export.program.inputs
    regions = [
        Region(Term("ptr", f"%{name}"), word(ring.nbytes), ring.dtype.itemsize)
        for name, (ring, _) in export.arrays.items()
    ]
    arrays, threads = [region.start for region in regions], checked_threads(w)
    check_regions(
        w, regions[: len(inputs)], regions[len(inputs) :], workspace_for(w, export, threads)
    )
    if check and inputs:
        given = zip(arrays, inputs, strict=False)
        faults = [_exceeds_moduli(code, w, poly, ring) for poly, (ring, _) in given]
        return_if(w, faults, Status.NOT_A_RESIDUE)
    code.run(w, export, arrays, threads)
    return both_functions(w, export, arrays)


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
    return w.finish(signature(result_type, export.symbol, [*given, *places]))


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
