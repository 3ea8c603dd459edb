"""Telling Ren's functions from a host's."""

from __future__ import annotations

from typing import TypeGuard

from xdsl.dialects.builtin import StringAttr, SymbolRefAttr
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Operation

from ren.dialects.ring import PolyType

NO_INLINE = "no_inline"
POLYS_SUFFIX = "$polys"
"""After a lowered entry's name, it names the declaration that `low.invoke` calls."""


def is_ring_op(op: Operation) -> bool:
    return op.dialect_name() in ("ring", "limb")


def is_ring_function(op: Operation) -> TypeGuard[FuncOp]:
    """Whether it returns polys, takes nothing else, and holds only Ren's ops."""
    if not isinstance(op, FuncOp) or len(op.body.blocks) != 1:
        return False
    inputs, outputs = op.function_type.inputs.data, op.function_type.outputs.data
    return (
        bool(outputs)
        and all(isinstance(type_, PolyType) for type_ in (*inputs, *outputs))
        and all(is_ring_op(each) or isinstance(each, ReturnOp) for each in op.body.block.ops)
    )


def is_private(function: Operation) -> bool:
    return function.get_attr_or_prop("sym_visibility") == StringAttr("private")


def is_no_inline(function: Operation) -> bool:
    """A signature with a domain left out would change under its callers, so it does not count."""
    if not isinstance(function, FuncOp) or NO_INLINE not in function.attributes:
        return False
    signature = (*function.function_type.inputs, *function.function_type.outputs)
    return all(type_.domain for type_ in signature if isinstance(type_, PolyType))


def invoked_entry(op: Operation) -> str | None:
    """The name of the lowered entry that `op` calls, if it calls one."""
    callee = op.properties.get("callee") if op.name == "low.invoke" else None
    name = callee.root_reference.data if isinstance(callee, SymbolRefAttr) else ""
    return name.removesuffix(POLYS_SUFFIX) if name.endswith(POLYS_SUFFIX) else None
