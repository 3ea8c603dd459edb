"""cse: use an earlier value instead of computing it again.

Needs: valid IR. Ops of other dialects than `low` get xdsl's pass.
Leaves: no op that repeats one which dominates it, unless a tie, a scheduling marker or a write to
what it reads stands in the way. Operands of a commutative instruction match in either order.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation

from ren.dialects.dominance import dominator_walk
from ren.dialects.low.interfaces import LoopLike
from ren.dialects.low.ops import CodeOwner, InstructionOp, ScheduleMarker
from ren.dialects.low.semantics import COMMUTATIVE, Effect
from ren.passes.low.editor import Editor
from ren.passes.low.effects import clobbers_memory, own_effects, stream_of
from ren.passes.low.function_pass import FunctionPass
from ren.passes.low.walk import ops_in


@dataclass(frozen=True)
class Cse(FunctionPass):
    name = "cse"

    def run_on(self, function: CodeOwner) -> None:
        _Eliminator(function).run()

    def run_on_others(self, context: Context, module: ModuleOp) -> None:
        from ren.passes.standard.cse import eliminate_common

        eliminate_common(module)


class _History:
    """Counts the writes and markers passed. Two ops with equal counts have none between them."""

    def __init__(self) -> None:
        self.markers = 0
        self._writes = 0
        self._writes_to: Counter[int] = Counter()

    def record(self, op: Operation, effects: Effect) -> None:
        if clobbers_memory(effects):
            self.markers += isinstance(op, ScheduleMarker)
            self.write(stream_of(op))

    def write(self, stream: int) -> None:
        self._writes += 1
        self._writes_to[stream] += 1

    def version(self, stream: int) -> int:
        return self._writes_to[0] + self._writes_to[stream] if stream else self._writes


class _Eliminator:
    def __init__(self, function: CodeOwner) -> None:
        self.body = function.body
        self.editor = Editor(function)
        self.history = _History()
        self.known: dict[Hashable, tuple[Operation, int]] = {}
        """Each op in scope, with the number of the function's block that it is in."""
        self.block_number = 0

    def run(self) -> None:
        numbers = {block: number for number, block in enumerate(self.body.blocks)}
        has_markers = len(numbers) > 1 and any(
            isinstance(op, ScheduleMarker) for op in self.body.walk()
        )
        sizes = []
        for block, entering in dominator_walk(self.body):
            if entering:
                # Any block may have run since the one that dominates this one.
                self.history.write(0)
                self.history.markers += has_markers
                self.block_number = numbers[block]
                sizes.append(len(self.known))
                self.visit(block)
            else:
                self.forget(sizes.pop())

    def forget(self, size: int) -> None:
        while len(self.known) > size:
            self.known.popitem()

    def visit(self, block: Block) -> None:
        for op in block.ops:
            if op.regions:
                self.visit_inside(op)
                continue
            effects = own_effects(op)
            if op.results and (
                effects is Effect.PURE or not effects & ~(Effect.TRAPS | Effect.READS)
            ):
                self.merge(op, reads=effects is not Effect.PURE and Effect.READS in effects)
            else:
                self.history.record(op, effects)

    def visit_inside(self, op: Operation) -> None:
        if isinstance(op, LoopLike):
            # What one iteration does comes before all of the next.
            for inner in ops_in(op):
                self.history.record(inner, own_effects(inner))
        size = len(self.known)
        for region in op.regions:
            for block in region.blocks:
                self.visit(block)
                self.forget(size)

    def merge(self, op: Operation, *, reads: bool) -> None:
        if self.editor.consumed and not self.editor.consumed.isdisjoint(op.results):
            return
        operands = tuple(op.operands)
        key = (
            op.name,
            frozenset(operands) if _commutes(op) else operands,
            frozenset(op.properties.items()),
            op.result_types,
            self.history.markers if operands else None,
            self.history.version(stream_of(op)) if reads else None,
        )
        earlier, number = self.known.setdefault(key, (op, self.block_number))
        # A block may dominate one above it, but `low` wants definitions above their uses.
        if earlier is not op and number <= self.block_number:
            self.editor.replace(op, earlier.results)


def _commutes(op: Operation) -> bool:
    """Not on floats, where the order decides which of two NaNs comes out."""
    if type(op) is not InstructionOp:
        return False
    semantic = op.semantic
    symmetric = semantic.opcode in COMMUTATIVE or semantic.predicate in ("eq", "ne")
    return symmetric and not semantic.layout.is_float
