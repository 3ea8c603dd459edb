"""What passes need to know before they drop, merge or move an op."""

from __future__ import annotations

from xdsl.ir import Operation

from ren.dialects.low.descriptors import layout_of
from ren.dialects.low.ops import CallOp, InstructionOp, LowOp, constant_value
from ren.dialects.low.semantics import Effect, Opcode
from ren.passes.low.walk import ops_in

_DIVISIONS = frozenset({Opcode.DIV_S, Opcode.REM_S, Opcode.DIV_U, Opcode.REM_U})


def own_effects(op: Operation) -> Effect:
    """`op.effects`, with TRAPS only where the program is meant to stop.

    An access out of bounds is not such a case: machine code does not notice it. So a load that
    nothing uses may go, although none may be added.
    """
    assert isinstance(op, LowOp)
    effects = op.effects
    if effects is Effect.PURE or Effect.TRAPS not in effects:
        return effects
    if isinstance(op, InstructionOp) and (op.descriptor.addressing or _divides_safely(op)):
        return effects & ~Effect.TRAPS
    return effects


def nested_effects(op: Operation) -> Effect:
    """Those of `op` and of everything in it."""
    if not op.regions:
        return own_effects(op)
    total = Effect.PURE
    for effects in set(map(own_effects, [op, *ops_in(op)])):
        total |= effects
    return total


def matters_if_unused(op: Operation) -> bool:
    """Whether `op` itself, apart from what is nested in it, must run."""
    effects = own_effects(op)
    if effects is Effect.PURE or (isinstance(op, CallOp) and "pure" in op.properties):
        return False
    return bool(effects & ~(Effect.READS | Effect.ALLOCATES | Effect.CONSUMES))


def stream_of(op: Operation) -> int:
    """The memory that `op` accesses. Stream 0 overlaps all; two others never overlap."""
    if not isinstance(op, InstructionOp) or Effect.ORDERED in op.effects:
        return 0
    access = op.access
    return access.stream if access else 0


def clobbers_memory(effects: Effect) -> bool:
    """Whether a load after an op with these effects may see something new."""
    return effects is not Effect.PURE and bool(effects & (Effect.WRITES | Effect.ORDERED))


def _divides_safely(op: InstructionOp) -> bool:
    if op.semantic.opcode not in _DIVISIONS:
        return False
    divisor = op.operands[1]
    value = constant_value(divisor)
    return isinstance(value, int) and 0 < value < (1 << layout_of(divisor.type).bits) - 1
