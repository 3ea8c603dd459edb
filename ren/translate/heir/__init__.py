"""HEIR's `polynomial` programs as `ring` IR."""

from __future__ import annotations

from typing import Any

from xdsl.dialects.builtin import ModuleOp, StringAttr, UnregisteredOp
from xdsl.dialects.func import CallOp, FuncOp
from xdsl.ir import Operation

from ren.dialects.locations import error_at
from ren.dialects.ring.programs import function_ops
from ren.errors import Diagnostic, Location, RenError, did_you_mean
from ren.ir import Node
from ren.ir.function import Function
from ren.support.collector import collector_paused
from ren.support.files import plain_newlines
from ren.translate.heir import coefficient_ops, control_ops, integer_ops, polynomial_ops, tensor_ops
from ren.translate.heir.evaluator import Evaluator
from ren.translate.heir.interface import Arguments, give_out, scalar_degree
from ren.translate.heir.parser import parse_heir
from ren.translate.heir.refusal import Refusal, Refused
from ren.translate.heir.roots import UsualRoots
from ren.translate.heir_ckks import from_heir_ckks
from ren.translate.heir_text import is_heir_ckks, not_encrypted_yet, place_in

__all__ = ["from_heir"]

_HANDLERS = {
    name: handler
    for ops in (coefficient_ops, control_ops, integer_ops, polynomial_ops, tensor_ops)
    for name, handler in ops.HANDLERS.items()
}


def from_heir(
    text: str, filename: str = "<string>", *, entry: str | None = None, **for_ckks: Any
) -> ModuleOp:
    """A `ring` or `ckks` function for each of the program's, or for `entry` alone.

    What has no meaning here is a `RenError`. `for_ckks` are the options of `from_heir_ckks`.
    """
    text = plain_newlines(text.removeprefix("\ufeff"))
    if not text.strip():
        problem = "there is nothing to import; if heir-opt wrote this, see why it failed"
        raise RenError(Diagnostic(problem, Location(filename, 1, 1)))
    if is_heir_ckks(text):
        return from_heir_ckks(text, filename, entry=entry, **for_ckks)
    if advice := not_encrypted_yet(text, filename):
        raise RenError(advice)
    if for_ckks:
        raise RenError(f"--{min(for_ckks)} is for the output of heir-opt --mlir-to-ckks")
    with collector_paused():
        source = parse_heir(text, filename)
        try:
            functions = _functions(source)
            if entry is None:
                module = ModuleOp(_import_all(functions, source))
            else:
                module = ModuleOp([_import_function(_named(functions, entry), functions, source)])
        except Refused as refused:
            raise _error(refused, text, filename) from None
    module.location = source.location
    return module


def _functions(source: ModuleOp) -> dict[str, FuncOp]:
    """Those with a body. Nested modules become one."""
    functions: dict[str, FuncOp] = {}
    ops = list(source.ops)
    for op in ops:
        if isinstance(op, ModuleOp):
            ops += op.ops
        elif not isinstance(op, FuncOp):
            raise Refused(op, Refusal("only functions are supported at the top level"))
        elif op.body.blocks and functions.setdefault(op.sym_name.data, op) is not op:
            raise Refused(op, Refusal("another module has a function of this name"))
    return functions


def _named(functions: dict[str, FuncOp], entry: str) -> FuncOp:
    if (name := entry.removeprefix("@")) not in functions:
        hint = did_you_mean(name, functions) or f"; there are: {', '.join(functions) or 'none'}"
        raise RenError(f"there is no function '{name}'{hint}")
    return functions[name]


def _import_all(functions: dict[str, FuncOp], source: ModuleOp) -> list[Operation]:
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
    roots, degree = UsualRoots(function, source), scalar_degree(function, functions)
    run = Evaluator(_HANDLERS, functions, roots, degree)
    culprit: Operation = function
    try:
        arguments = Arguments(function, run)
        run.run(function.body, arguments.values)
        *_, culprit = function.body.block.ops
        for value in culprit.operands:
            give_out(run, value)
    except Refusal as refusal:
        raise Refused(culprit, refusal) from None
    except RecursionError:
        raise Refused(function, Refusal("its calls are nested too deeply")) from None
    graph = Function(function.sym_name.data, tuple(arguments.nodes), Node.sink(*run.results))
    (imported,) = function_ops(graph, arguments.names)
    imported.location = function.location
    return imported


def _error(refused: Refused, text: str, filename: str) -> RenError:
    op, ring, notes = refused.op, refused.refusal.ring, []
    if ring is not None:
        place = place_in(text, ring.offset, filename)
        notes.append(Diagnostic("the ring is defined here", place, "note"))
    if isinstance(op, FuncOp):
        name = f"@{op.sym_name.data}"
    else:
        name = f"'{op.op_name.data if isinstance(op, UnregisteredOp) else op.name}'"
    return error_at(op, f"cannot import {name}: {refused.refusal}", *notes)
