"""licm: move what a loop computes alike each time to before the loop.

Needs: valid IR. Ops of other dialects than `low` leave an `scf.for` if they cannot trap.
Leaves: no pure op in a loop whose operands all come from outside it. A load or a division moves
only if the loop was sure to reach it, and a load only if the loop cannot write what it reads.
Loops with a scheduling marker, and functions with `schedule(locked)`, stay as they are.
"""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, OpResult, SSAValue

from ren.dialects.low.interfaces import LoopLike
from ren.dialects.low.ops import CodeOwner, ScheduleMarker
from ren.dialects.low.semantics import Effect
from ren.passes.low.editor import Editor
from ren.passes.low.effects import clobbers_memory, nested_effects, own_effects, stream_of
from ren.passes.low.function_pass import FunctionPass
from ren.passes.low.walk import ops_in


@dataclass(frozen=True)
class Licm(FunctionPass):
    name = "licm"

    def run_on(self, function: CodeOwner) -> None:
        if function.clause_word("schedule") == "locked":
            return
        loops = [op for op in ops_in(function) if op.regions and isinstance(op, LoopLike)]
        consumed = Editor(function).consumed
        for loop in reversed(loops):  # Inner ones first.
            _hoist_from(loop, consumed)

    def run_on_others(self, context: Context, module: ModuleOp) -> None:
        from ren.passes.low.speculation import hoist_invariants

        hoist_invariants(module)


def _hoist_from(loop: LoopLike, consumed: set[SSAValue]) -> None:
    writers = [op for op in ops_in(loop) if clobbers_memory(own_effects(op))]
    if any(isinstance(op, ScheduleMarker) for op in writers):
        return
    written = set(map(stream_of, writers))
    blocks, outside = loop.loop_blocks, loop.parent
    assert outside is not None
    for block in blocks:
        reached = bool(loop.trip_count) if block is loop.body else True
        # The effects of the ops that stay and come before this one.
        earlier = Effect.PURE
        *ops, _ = block.ops
        for op in ops:
            effects = nested_effects(op)
            if effects is Effect.PURE:
                free = True
            elif not reached or Effect.TRAPS in earlier:
                free = False
            elif effects is Effect.READS and not op.regions:
                stream = stream_of(op)
                free = written.isdisjoint({0, stream}) if stream else not written
            elif effects == Effect.READS | Effect.TRAPS:
                free = not written
            else:
                free = effects is Effect.TRAPS and not clobbers_memory(earlier)
            if free and _is_invariant(op, blocks) and consumed.isdisjoint(op.results):
                outside.insert_op_before(block.detach_op(op), loop)
            elif effects is not Effect.PURE:
                earlier |= effects


def _is_invariant(op: Operation, loop_blocks: list[Block]) -> bool:
    for user in op.walk() if op.regions else (op,):
        for value in user.operands:
            if (value.op.parent if isinstance(value, OpResult) else value.owner) in loop_blocks:
                return False
    return True
