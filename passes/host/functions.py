"""Telling Ren's functions from a host's."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TypeGuard

from xdsl.dialects.builtin import IntegerAttr, ModuleOp, StringAttr, SymbolRefAttr
from xdsl.dialects.func import CallOp, FuncOp
from xdsl.ir import Operation, SSAValue

from ren.dialects.locations import error_at
from ren.dialects.ring import PolyType
from ren.dialects.ring.poly_ops import ConstantOp, ToRingOp, poly_types
from ren.dialects.ring.types import IntType
from ren.dialects.symbols import find_symbol, symbol_name
from ren.ir.op import Label
from ren.ir.storage import argument
from ren.ring import Domain

_BESIDE_CALLS = ("arith.constant", "func.return", "scf.yield")
NO_INLINE = "no_inline"
POLYS_SUFFIX = "$polys"
"""After a lowered entry's name, it names the declaration that `low.invoke` calls."""


def is_ring_op(op: Operation) -> bool:
    return op.dialect_name() in ("ring", "limb")


def is_integer(op: Operation) -> bool:
    """An integer constant. It may stand outside any graph, and any may use it."""
    return isinstance(op, ConstantOp) and isinstance(op.result.type, IntType)


def _has_ring_signature(op: Operation) -> TypeGuard[FuncOp]:
    if not isinstance(op, FuncOp) or len(op.body.blocks) != 1:
        return False
    inputs, outputs = op.function_type.inputs.data, op.function_type.outputs.data
    return (
        bool(outputs)
        and all(isinstance(type_, PolyType | IntType) for type_ in inputs)
        and all(isinstance(type_, PolyType) for type_ in outputs)
    )


def check_signature(function: FuncOp, *, is_entry: bool = False) -> None:
    """Only a function that others call may take integers."""
    signature = function.function_type
    inputs = [each for each in signature.inputs if is_entry or not isinstance(each, IntType)]
    for type_ in (*inputs, *signature.outputs):
        if not isinstance(type_, PolyType):
            raise error_at(function, f"only polys can be arguments and results, not {type_}")


def is_ring_function(op: Operation) -> TypeGuard[FuncOp]:
    """Whether it returns polys, takes only polys and integers, and holds only Ren's ops."""
    return _has_ring_signature(op) and all(
        is_ring_op(each) or each.name == "func.return" for each in op.body.block.ops
    )


def callee_of(op: Operation) -> Operation | None:
    """The function beside its own that `op` calls, or the lowered entry that it invokes."""
    name = op.callee.root_reference.data if isinstance(op, CallOp) else invoked_entry(op)
    if name is None:
        return None
    table = op.parent_op()
    while table is not None and not isinstance(table, ModuleOp):
        table = table.parent_op()
    return table and find_symbol(table.body.block, name)


def trips_of(loop: Operation) -> int | None:
    """For an `scf.for` of constant bounds that carries only polys and ignores its counter."""
    if loop.name != "scf.for":
        return None
    counter, *carried = loop.regions[0].block.args
    if counter.uses or not carried or not all(map(_is_decided_poly, carried)):
        return None
    bounds = []
    for value in loop.operands[:3]:
        maker = value.owner
        if not isinstance(maker, Operation) or maker.name != "arith.constant":
            return None
        number = maker.properties.get("value")
        if not isinstance(number, IntegerAttr):
            return None
        bounds.append(number.value.data)
    lower, upper, step = bounds
    is_plain = step > 0 and not loop.properties and not loop.attributes
    return max(0, -((lower - upper) // step)) if is_plain else None


def _is_decided_poly(value: SSAValue) -> bool:
    return isinstance(value.type, PolyType) and value.type.domain is not None


def _control_flow(op: Operation) -> list[Operation] | None:
    """The calls and loops of a function that holds nothing else but ring ops."""
    if not _has_ring_signature(op):
        return None
    found: list[Operation] = []
    blocks = [op.body.block]
    for block in blocks:
        for inner in block.ops:
            if isinstance(inner, CallOp) or invoked_entry(inner):
                found.append(inner)
            elif trips_of(inner) is not None:
                found.append(inner)
                blocks.append(inner.regions[0].block)
            elif inner.dialect_name() != "ring" and inner.name not in _BESIDE_CALLS:
                return None
    return found


def is_program(op: Operation) -> TypeGuard[FuncOp]:
    """A function of polys with calls or counted loops, all of which Ren can compile whole."""
    # One whose loops were removed may be left with their bounds, which a program may hold.
    if _control_flow(op) is None or is_ring_function(op):
        return False
    functions, seen = [op], {op}
    for function in functions:
        if (flow := _control_flow(function)) is None:
            return False
        for call in (each for each in flow if not each.regions):
            if (callee := callee_of(call)) is None:
                return False
            if callee not in seen and not (is_generated_entry(callee) or is_ring_function(callee)):
                functions.append(callee)
            seen.add(callee)
    return True


def is_call_list(op: Operation) -> bool:
    """A program that computes nothing itself: all its ring ops are views or integers."""
    return is_program(op) and all(_is_view(it) or is_integer(it) for it in _ring_ops(op))


def _ring_ops(function: Operation) -> Iterator[Operation]:
    return filter(is_ring_op, function.walk())


def _is_view(op: Operation) -> bool:
    if not isinstance(op, ToRingOp) or not _is_decided_poly(op.result):
        return False
    whole, part = poly_types(op)
    return (
        argument(0, Label(whole.ring, Domain.NTT), None).to_ring(part.ring).view_offset is not None
    )


def is_generated_entry(function: Operation) -> bool:
    """Whether it is a `low` function that `ring-to-low` described."""
    return function.dialect_name() == "low" and "launches" in getattr(function, "abi", ())


def implied_names(symbol: Operation) -> list[str]:
    """What lowered code needs without an `@`: a declaration its entry, and that its kernels."""
    name = symbol_name(symbol) or ""
    if not is_generated_entry(symbol):
        return [name.removesuffix(POLYS_SUFFIX)] if name.endswith(POLYS_SUFFIX) else []
    described = getattr(symbol, "abi", {}).get("kernels")
    costs = described if isinstance(described, list | tuple) else ()
    kernels = (cost.get("name") for cost in costs if isinstance(cost, dict))
    return [*(kernel for kernel in kernels if isinstance(kernel, str)), f"{name}$shared"]


def is_private(function: Operation) -> bool:
    return function.get_attr_or_prop("sym_visibility") == StringAttr("private")


def is_no_inline(function: Operation) -> bool:
    return NO_INLINE in function.attributes and has_domains(function)


def has_domains(function: Operation) -> bool:
    """A signature with a domain left out would change under its callers."""
    if not isinstance(function, FuncOp):
        return False
    signature = (*function.function_type.inputs, *function.function_type.outputs)
    return all(type_.domain for type_ in signature if isinstance(type_, PolyType))


def invoked_entry(op: Operation) -> str | None:
    """The name of the lowered entry that `op` calls, if it calls one."""
    callee = op.properties.get("callee") if op.name == "low.invoke" else None
    name = callee.root_reference.data if isinstance(callee, SymbolRefAttr) else ""
    return name.removesuffix(POLYS_SUFFIX) if name.endswith(POLYS_SUFFIX) else None
