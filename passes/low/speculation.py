"""licm for `scf.for`. The loop may not run, so only an op that cannot trap may leave it.

xdsl's own pass trusts the trait `Pure`, which it also gives to `arith.remsi` and `tensor.extract`.
"""

from __future__ import annotations

from xdsl.dialects import scf
from xdsl.dialects.builtin import IndexType, IntegerAttr, ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter
from xdsl.traits import ConstantLike, is_side_effect_free, is_speculatable
from xdsl.transforms.loop_invariant_code_motion import can_be_hoisted

_TRUSTED_DIALECTS = frozenset({"arith", "complex", "math", "scf", "vector"})
"""Those of xdsl's whose pure ops cannot trap, apart from the ones that are named here."""
_SIGNED_DIVISIONS = frozenset({"arith.divsi", "arith.remsi", "arith.floordivsi", "arith.ceildivsi"})
_UNSIGNED_DIVISIONS = frozenset({"arith.divui", "arith.remui", "arith.ceildivui"})
_OPERANDS_BEFORE_POSITIONS = {"vector.extract": 1, "vector.insert": 2}


def hoist_invariants(module: ModuleOp) -> None:
    for loop in [op for op in module.walk(region_first=True) if isinstance(op, scf.ForOp)]:
        block = loop.body.block
        for op in block.ops:
            if (
                is_side_effect_free(op)
                and can_be_hoisted(op, loop.body)
                and not any(map(_may_trap, op.walk()))
            ):
                Rewriter.insert_op(block.detach_op(op), InsertPoint.before(loop))


def _may_trap(op: Operation) -> bool:
    """Apart from the ops in its regions."""
    if op.name in _SIGNED_DIVISIONS:
        return _constant(op.operands[1]) in (None, 0, -1)
    if op.name in _UNSIGNED_DIVISIONS:
        return _constant(op.operands[1]) in (None, 0)
    if op.name in _OPERANDS_BEFORE_POSITIONS:
        return len(op.operands) > _OPERANDS_BEFORE_POSITIONS[op.name]
    if op.name == "math.ipowi":  # A negative power divides.
        return (power := _constant(op.operands[1])) is None or power < 0
    if type(op).__module__.startswith("xdsl.") and op.dialect_name() not in _TRUSTED_DIALECTS:
        return True
    return not (isinstance(op, scf.IfOp) or is_speculatable(op))


def _constant(value: SSAValue) -> int | None:
    """Read as signed."""
    attribute = ConstantLike.get_constant_value(value)
    if not isinstance(attribute, IntegerAttr):
        return None
    half = 1 << (64 if isinstance(attribute.type, IndexType) else attribute.type.bitwidth) - 1
    return int((attribute.value.data + half) % (2 * half) - half)
