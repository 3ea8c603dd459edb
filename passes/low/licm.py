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
from xdsl.ir import Block, Operation, OpResult, Region, SSAValue

from ren.dialects.low.interfaces import LoopLike
from ren.dialects.low.ops import CodeOwner, ForOp, IfOp, ScheduleMarker, YieldOp
from ren.dialects.low.semantics import Effect
from ren.passes.low.counters import Counter
from ren.passes.low.editor import Editor, end_with
from ren.passes.low.effects import clobbers_memory, nested_effects, own_effects, stream_of
from ren.passes.low.function_pass import FunctionPass
from ren.passes.low.walk import ops_in


@dataclass(frozen=True)
class Licm(FunctionPass):
    name = "licm"

    guard: bool = False
    """Put a `for` that may not run inside a test of its bounds, if loads can then leave it."""

    def run_on(self, function: CodeOwner) -> None:
        if function.clause_word("schedule") == "locked":
            return
        loops = [op for op in ops_in(function) if op.regions and isinstance(op, LoopLike)]
        editor = Editor(function)
        for loop in reversed(loops):  # Inner ones first.
            loads_wait = _hoist_from(loop, editor.consumed, runs=bool(loop.trip_count))
            if self.guard and loads_wait and isinstance(loop, ForOp) and _guard(loop, editor):
                _hoist_from(loop, editor.consumed, runs=True)

    def run_on_others(self, context: Context, module: ModuleOp) -> None:
        from ren.passes.low.speculation import hoist_invariants

        hoist_invariants(module)


def _guard(loop: ForOp, editor: Editor) -> bool:
    """Whether it could. A step that is not positive has to trap even if the loop does not run."""
    _, lower, upper, step, signed = loop.bounds
    counter = Counter(editor, lower.type, signed=signed)
    if editor.consumed or not counter.can_order or (loop.constant_bound(step) or 0) <= 0:
        return False
    then, otherwise = Block(), Block()
    end_with(otherwise, YieldOp(loop.inits), loop)
    runs = counter.less(lower, upper, loop)
    results = editor.insert(IfOp(runs, loop.result_types, Region(then), Region(otherwise)), loop)
    for old, new in zip(loop.results, results, strict=True):
        old.replace_all_uses_with(new)
    assert loop.parent is not None
    then.add_op(loop.parent.detach_op(loop))
    end_with(then, YieldOp(loop.results), loop)
    return True


def _hoist_from(loop: LoopLike, consumed: set[SSAValue], *, runs: bool) -> bool:
    """Whether a load stays only because the loop is not sure to run."""
    writers = [op for op in ops_in(loop) if clobbers_memory(own_effects(op))]
    if any(isinstance(op, ScheduleMarker) for op in writers):
        return False
    written, loads_wait = set(map(stream_of, writers)), False
    blocks, outside = loop.loop_blocks, loop.parent
    assert outside is not None
    for block in blocks:
        reached = runs or block is not loop.body
        # The effects of the ops that stay and come before this one.
        earlier = Effect.PURE
        *ops, _ = block.ops
        for op in ops:
            effects = nested_effects(op)
            if effects is Effect.PURE:
                free = True
            elif Effect.TRAPS in earlier:
                free = False
            elif effects is Effect.READS and not op.regions:
                stream = stream_of(op)
                free = written.isdisjoint({0, stream}) if stream else not written
            elif effects == Effect.READS | Effect.TRAPS:
                free = not written
            else:
                free = effects is Effect.TRAPS and not clobbers_memory(earlier)
            free = free and _is_invariant(op, blocks) and consumed.isdisjoint(op.results)
            if free and (reached or effects is Effect.PURE):
                outside.insert_op_before(block.detach_op(op), loop)
            elif effects is not Effect.PURE:
                earlier |= effects
                loads_wait |= free and effects is Effect.READS
    return loads_wait


def _is_invariant(op: Operation, loop_blocks: list[Block]) -> bool:
    for user in op.walk() if op.regions else (op,):
        for value in user.operands:
            if (value.op.parent if isinstance(value, OpResult) else value.owner) in loop_blocks:
                return False
    return True
