"""What both GPU emitters need to know about `low` code."""

from __future__ import annotations

from math import prod
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from ren.backends.low_program import inputs_of
from ren.dialects.locations import error_at
from ren.dialects.low import ops
from ren.dialects.low.descriptors import layout_of
from ren.dialects.low.ops.header import clause_arguments
from ren.dialects.low.ops.storage import Transfer
from ren.dialects.low.semantics import I32, Opcode
from ren.dialects.low.types import StorageType
from ren.errors import did_you_mean
from ren.passes.gpu.dispatch import THREAD_ID, WORKGROUP_ID

_IDS = [f"{kind}.{axis}" for kind in (THREAD_ID, WORKGROUP_ID) for axis in "xyz"]


def workgroup_size(function: ops.FunctionLike) -> tuple[int, ...]:
    return clause_arguments(function, "workgroup_size") or (1, 1, 1)


def thread_count(function: ops.FunctionLike) -> int:
    return prod(workgroup_size(function))


def builtin_of(value: SSAValue) -> tuple[str, str] | None:
    """The kind and the axis, for an input of a kernel that the GPU fills."""
    op = value.owner
    if not (isinstance(op, ops.LiveInOp) and op.key.startswith("gpu.")):
        return None
    if op.key not in _IDS:
        hint = did_you_mean(op.key, _IDS) or f"; it fills {', '.join(_IDS)}"
        raise error_at(op, f"a GPU does not fill '{op.key}'{hint}")
    if layout_of(value.type) != I32:
        raise error_at(op, f"'{op.key}' is an i32, not an {layout_of(value.type)}")
    kind, _, axis = op.key.rpartition(".")
    return kind, axis


def parameters_of(kernel: ops.FunctionLike) -> list[SSAValue]:
    """The inputs that whoever starts it must give."""
    return [value for value in inputs_of(kernel) if not builtin_of(value)]


def is_shared(op: ops.ReserveOp) -> bool:
    """Whether a kernel's threads share these bytes, which then do not start as zeros."""
    function = ops.enclosing_function(op)
    several = isinstance(function, ops.KernelOp) and thread_count(function) > 1
    return several and op.result.type == StorageType("workgroup")


class StorageUses(NamedTuple):
    pointers: set[SSAValue]
    """The handle, and all that is derived from it by offsets."""
    accesses: list[Transfer | ops.InstructionOp]
    escape: Operation | None
    """An op that does something else with one of them."""


def storage_uses(reserve: ops.ReserveOp) -> StorageUses:
    uses, pending = StorageUses(set(), [], None), [reserve.result]
    while pending:
        uses.pointers.add(pointer := pending.pop())
        for use in pointer.uses:
            op = use.operation
            instruction = op if isinstance(op, ops.InstructionOp) else None
            at = instruction and instruction.descriptor.addressing
            if instruction and at and use.index == at.base:
                uses.accesses.append(instruction)
            elif isinstance(op, Transfer) and use.index == len(op.operands) - 1:
                uses.accesses.append(op)
            elif isinstance(op, ops.ViewOp | ops.AddressOp | ops.CopyOp) or (
                instruction and instruction.semantic.likeness is Opcode.PTR_ADD
            ):
                pending.append(op.results[0])
            else:
                uses = uses._replace(escape=op)
    return uses
