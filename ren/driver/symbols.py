"""Taking one function out of its module, together with what it refers to."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import count

from xdsl.dialects.builtin import FunctionType, StringAttr, SymbolRefAttr
from xdsl.dialects.func import CallOp, FuncOp
from xdsl.ir import Block, Operation

from ren.dialects.symbols import find_symbol, references, symbols_in
from ren.dialects.symbols import symbol_name as symbol_name


def symbols_beside(op: Operation) -> Mapping[str, Operation]:
    """The symbols that are defined in the block of `op`."""
    return symbols_in(op.parent) if op.parent else {}


def dependencies(op: Operation, symbols: Mapping[str, Operation]) -> list[Operation]:
    """The other ops among `symbols` that `op` refers to, directly or not."""
    found = [op]
    seen = {op}
    for user in found:
        for name, *_ in references(user):
            if name in symbols and symbols[name] not in seen:
                seen.add(symbols[name])
                found.append(symbols[name])
    return found[1:]


def referred_to(op: Operation) -> list[Operation]:
    """The ops beside `op` that it names."""
    if (block := op.parent) is None:
        return []
    names = dict.fromkeys(name for name, *_ in references(op))
    return [found for name in names if (found := find_symbol(block, name))]


def rename_apart(function: FuncOp, other: Block) -> None:
    """Changes its name, and the calls beside it, if `other` has a symbol of that name."""
    name, own = function.sym_name.data, function.parent
    if own is None or not find_symbol(other, name):
        return
    taken, names = set(map(symbol_name, own.ops)), (f"{name}_{number}" for number in count())
    free = next(each for each in names if each not in taken and not find_symbol(other, each))
    function.sym_name = StringAttr(free)
    for op in own.walk():
        if isinstance(op, CallOp) and op.callee == SymbolRefAttr(name):
            op.callee = SymbolRefAttr(free)


def surroundings(function: Operation) -> list[Operation]:
    """Copies of what `function` refers to, and declarations of what these refer to.

    To follow every call would take quadratic time on a chain. Only functions over polys are
    copied at any distance, since the ring passes inline them.
    """
    copies: dict[Operation, Operation] = {}
    whole = [function]
    for user in whole:
        for used in referred_to(user):
            if used is function or used in copies:
                continue
            if user is function or not used.regions or _takes_polys(used):
                copies[used] = used.clone()
                whole.append(used)
            else:
                copies[used] = _declaration(used)
    return list(copies.values())


def _takes_polys(op: Operation) -> bool:
    signature = op.properties.get("function_type")
    return isinstance(signature, FunctionType) and any(
        type_.name.startswith("ring.") for type_ in (*signature.inputs, *signature.outputs)
    )


def _declaration(op: Operation) -> Operation:
    if op.dialect_name() == "low":
        from ren.dialects.low.ops import DeclOp

        kept = DeclOp.PROPERTIES.keys() & (op.properties.keys() - {"target", "target_omits_set"})
        return DeclOp.create(properties={key: op.properties[key] for key in kept})
    declaration = op.clone_without_regions()
    if op.name == "func.func":
        declaration.properties["sym_visibility"] = StringAttr("private")
    return declaration
