"""HEIR's `polynomial` programs as `ring` IR."""

from __future__ import annotations

from xdsl.dialects.builtin import ModuleOp, StringAttr, UnregisteredOp
from xdsl.dialects.func import CallOp, FuncOp
from xdsl.ir import Operation

from ren.collector import collector_paused
from ren.dialects.locations import error_at
from ren.dialects.ring.writer import function_op
from ren.errors import Diagnostic, Location, RenError
from ren.files import plain_newlines
from ren.ir import Node
from ren.ir.function import Function
from ren.translate.heir import coefficient_ops, polynomial_ops, standard_ops
from ren.translate.heir.evaluator import Evaluator, Refused
from ren.translate.heir.parser import parse_heir
from ren.translate.heir.roots import UsualRoots
from ren.translate.heir.signature import Arguments, result_polys
from ren.translate.heir.values import Refusal

__all__ = ["from_heir"]

_HANDLERS = coefficient_ops.HANDLERS | polynomial_ops.HANDLERS | standard_ops.HANDLERS


def from_heir(text: str, filename: str = "<string>") -> ModuleOp:
    """A `ring` function for each of the program's. What has no meaning here is a `RenError`."""
    text = plain_newlines(text.removeprefix("\ufeff"))
    with collector_paused():
        source = parse_heir(text, filename)
        try:
            module = ModuleOp(_import_functions(source))
        except Refused as refused:
            raise _error(refused, text, filename) from None
    module.location = source.location
    return module


def _import_functions(source: ModuleOp) -> list[Operation]:
    for op in source.ops:
        if not isinstance(op, FuncOp):
            raise Refused(op, Refusal("only functions are supported at the top level"))
    functions = {
        op.sym_name.data: op for op in source.ops if isinstance(op, FuncOp) and op.body.blocks
    }
    called = {op.callee.root_reference.data for op in source.walk() if isinstance(op, CallOp)}
    imported: list[Operation] = []
    helpers: list[Refused] = []
    for name, function in functions.items():
        try:
            imported.append(op := _import_function(function, functions, source))
        except Refused as refused:
            # Its callers may well give it the constants that it cannot have as arguments.
            if name not in called:
                raise
            helpers.append(refused)
        else:
            # Calls are gone, so this is all that keeps a callee from being taken for the entry.
            op.sym_visibility = StringAttr("private") if name in called else function.sym_visibility
    if helpers and not imported:
        raise helpers[0]
    return imported


def _import_function(function: FuncOp, functions: dict[str, FuncOp], source: ModuleOp) -> FuncOp:
    run = Evaluator(_HANDLERS, functions, UsualRoots(function, source))
    culprit: Operation = function
    try:
        arguments = Arguments(function)
        run.run(function.body, arguments.values)
        *_, culprit = function.body.block.ops
        results = [poly for value in culprit.operands for poly in result_polys(run, value)]
    except Refusal as refusal:
        raise Refused(culprit, refusal) from None
    except RecursionError:
        raise Refused(function, Refusal("its calls are nested too deeply")) from None
    graph = Function(function.sym_name.data, tuple(arguments.nodes), Node.sink(*results))
    imported = function_op(graph, arguments.names)
    imported.location = function.location
    return imported


def _error(refused: Refused, text: str, filename: str) -> RenError:
    op, ring, notes = refused.op, refused.refusal.ring, []
    if ring is not None:
        before = text[: ring.offset].split("\n")
        place = Location(filename, len(before), len(before[-1]) + 1)
        notes.append(Diagnostic("the ring is defined here", place, "note"))
    if isinstance(op, FuncOp):
        name = f"@{op.sym_name.data}"
    else:
        name = f"'{op.op_name.data if isinstance(op, UnregisteredOp) else op.name}'"
    return error_at(op, f"cannot import {name}: {refused.refusal}", *notes)
