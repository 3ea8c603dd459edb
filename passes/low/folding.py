"""What an op without regions comes to, when its operands give that away."""

from __future__ import annotations

from xdsl.ir import Operation, SSAValue

from ren.dialects.low.arithmetic import Trap, Value, reinterpret
from ren.dialects.low.descriptors import DescriptorSet, layout_of
from ren.dialects.low.ops import ConcatOp, CopyOp, InstructionOp, SliceOp, make_constant
from ren.dialects.low.semantics import COMMUTATIVE, Effect, Opcode
from ren.dialects.low.types import register_of
from ren.passes.low.editor import Editor

_SHIFTS = (Opcode.SHL, Opcode.SHR_U, Opcode.SHR_S)
# Only integers have these: x + 0.0 changes -0.0, and x * 0.0 may be a NaN.
_NEUTRAL = {
    **dict.fromkeys((Opcode.ADD, Opcode.SUB, Opcode.OR, Opcode.XOR, Opcode.PTR_ADD, *_SHIFTS), 0),
    **dict.fromkeys((Opcode.MUL, Opcode.DIV_S, Opcode.DIV_U), 1),
    **dict.fromkeys((Opcode.AND, Opcode.MIN_U), -1),
}
_ABSORBING = {Opcode.MUL: 0, Opcode.AND: 0, Opcode.MIN_U: 0, Opcode.OR: -1}
_IDEMPOTENT = (Opcode.AND, Opcode.OR, Opcode.MIN_U)
_CANCELLING = (Opcode.SUB, Opcode.XOR, Opcode.CMP)


def fold(op: Operation, editor: Editor) -> None:
    """Replace `op` with a constant or with a value that exists, if it equals one."""
    if type(op) is InstructionOp:
        if len(op.results) != 1 or not op.operands:
            return
        constants = [editor.constant(operand) for operand in op.operands]
        if _fold_to_constant(op, constants, editor):
            return
        same = _equal_operand(op, constants)
    else:
        same = _regrouped(op)
    if (
        same is not None
        and same.type == op.results[0].type
        and editor.can_merge(op.results[0], same)
    ):
        editor.replace(op, [same])


def _fold_to_constant(op: InstructionOp, constants: list[Value | None], editor: Editor) -> bool:
    if None in constants:
        if len(constants) != 2 or op.operands[0] is not op.operands[1]:
            return False
        if op.semantic.opcode not in _CANCELLING or op.semantic.layout.is_float:
            return False
        layout = layout_of(op.operands[0].type)
        constants = [0 if layout.lanes == 1 else (0,) * layout.lanes] * 2
    constant = evaluate(op, constants, editor.descriptor_set)
    if constant is not None:
        editor.supersede(op, constant, editor.insert(constant, op))
    return constant is not None


def evaluate(op: InstructionOp, operands: list[Value], within: DescriptorSet) -> Operation | None:
    """A new constant that can stand for `op`, which has one result, given these operands."""
    if op.effects & ~Effect.TRAPS:
        return None
    try:
        value = op.evaluator()(*operands)
    except Trap:
        return None
    # Which NaN an operation gives is up to the machine.
    if any(lane != lane for lane in _lanes(value)):
        return None
    return make_constant(within, op.result.type, value)


def _lanes(value: Value) -> tuple[Value, ...]:
    return value if isinstance(value, tuple) else (value,)


def _equal_operand(op: InstructionOp, constants: list[Value | None]) -> SSAValue | None:
    opcode, layout, wanted, produced, *_ = op.semantic
    operands = tuple(op.operands)
    constants = [
        None if value is None else reinterpret(value, layout_of(operand.type), read)
        for value, operand, read in zip(constants, operands, wanted, strict=True)
    ]
    if opcode is Opcode.SELECT:
        choices = {operands[1 if lane else 2] for lane in _lanes(constants[0])}
        known = constants[0] is not None or operands[1] is operands[2]
        return choices.pop() if known and len(choices) == 1 else None
    if opcode not in _NEUTRAL or layout_of(op.result.type) != produced:
        return None
    if len(operands) == 1:
        return operands[0] if op.immediates.get("shift") == 0 else None
    if operands[0] is operands[1] and opcode in _IDEMPOTENT:
        return operands[0]
    mask = (1 << layout.element_bits) - 1
    for side in (1, 0) if opcode in COMMUTATIVE else (1,):
        if constants[side] is None:
            continue
        lanes = set(_lanes(constants[side]))
        if lanes == {_NEUTRAL[opcode] & mask}:
            return operands[1 - side]
        if opcode in _ABSORBING and lanes == {_ABSORBING[opcode] & mask}:
            return operands[side]
    return None


def _regrouped(op: Operation) -> SSAValue | None:
    """A value that has the bits of the result, provided that it has its type."""
    if isinstance(op, SliceOp):
        source, offset = op.operands[0], op.offset
        if source.type != op.result.type and isinstance(source.owner, ConcatOp):
            for part in source.owner.operands:
                if offset == 0:
                    return part
                offset -= register_of(part.type).units
        return source
    if isinstance(op, CopyOp | ConcatOp) and not op.effects:
        return op.operands[0]
    return None
