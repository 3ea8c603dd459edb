"""One trip around a `low` loop as straight-line code, the same for `for` and `while`.

A `while` loop is rotated: an iteration is its body followed by the next test of its condition.
"""

from __future__ import annotations

from collections.abc import Iterator

from xdsl.ir import Operation, SSAValue

from ren.dialects.low import ops
from ren.dialects.low.descriptors import layout_of
from ren.dialects.low.interfaces import LoopLike
from ren.dialects.low.semantics import Effect, Opcode
from ren.dialects.low.types import RegType, spell
from ren.loops.body import Arc
from ren.passes.low.counters import can_add

_LINEAR = (Opcode.ADD, Opcode.SUB, Opcode.MUL, Opcode.SHL, Opcode.PTR_ADD)


class Iteration:
    def __init__(self, loop: LoopLike) -> None:
        self.loop = loop
        blocks = loop.loop_blocks[::-1]
        every = [op for block in blocks for op in block.ops if op is not block.last_op]
        self.constants = [op for op in every if isinstance(op, ops.ConstOp)]
        self.ops = [op for op in every if not isinstance(op, ops.ConstOp)]
        self._yielded: dict[SSAValue, SSAValue] = {}
        following = loop.next_values
        if loop.condition is not None:
            self._yielded = dict(zip(loop.header_args, loop.next_values, strict=True))
            following = [self.resolve(value) for value in loop.forwarded]
        self.next: dict[SSAValue, SSAValue] = dict(zip(loop.body_args, following, strict=True))
        """For each carried value, what it is in the next iteration, in terms of this one."""
        self.goes_on = None if loop.condition is None else self.resolve(loop.condition)
        """In a `while` loop, whether there is a next iteration."""
        self.counter: SSAValue | None = loop.bounds.counter if loop.bounds else None
        self.producer: dict[SSAValue, int] = {
            result: index for index, op in enumerate(self.ops) for result in op.results
        }
        self.inputs = [list(dict.fromkeys(_inputs(op))) for op in self.ops]
        self.stride = loop.constant_bound(loop.bounds.step) if isinstance(loop, ops.ForOp) else None
        self.indexing = self._indexing() if self.stride else set()
        """The ops that only work out addresses from the counter. LLVM folds them into accesses."""
        self.addresses = {v for i in self.indexing for v in (*self.inputs[i], *self.ops[i].results)}
        self.addresses.update(filter(None, [self.counter]))

    def _indexing(self) -> set[int]:
        found: set[int] = set()
        for index, op in enumerate(self.ops):
            sources = [v for v in op.operands if v is self.counter or v in self.producer]
            if (
                isinstance(op, ops.InstructionOp)
                and op.semantic.opcode in _LINEAR
                and layout_of(op.result.type).lanes == 1
                and not any(value in self.next for value in op.operands)
                and all(v is self.counter or self.producer[v] in found for v in sources)
                and (len(sources) < 2 or op.semantic.opcode not in (Opcode.MUL, Opcode.SHL))
            ):
                found.add(index)
        kept: set[Operation] = set()
        for op in (self.ops[index] for index in sorted(found, reverse=True)):
            uses = op.results[0].uses
            if uses and all(u.operation in kept or _is_address(u.operation, u.index) for u in uses):
                kept.add(op)
        return {index for index in found if self.ops[index] in kept}

    def flow(self) -> list[Arc]:
        """From each op to those that read its results. The arcs have no delays."""
        return [
            Arc(self.producer[value], consumer, 0, distance)
            for consumer, inputs in enumerate(self.inputs)
            for value, distance in map(self.origin, inputs)
            if value in self.producer
        ]

    def resolve(self, value: SSAValue) -> SSAValue:
        """Look through the arguments of a `while` loop's 'before' region."""
        return self._yielded.get(value, value)

    def origin(self, value: SSAValue) -> tuple[SSAValue, int]:
        """Where `value` comes from once the loop is under way, and how many iterations ago."""
        value, distance = self.resolve(value), 0
        while value in self.next and distance <= len(self.next):
            value, distance = self.next[value], distance + 1
        return value, distance


def _is_address(op: Operation, operand: int) -> bool:
    at = op.descriptor.addressing if isinstance(op, ops.InstructionOp) else None
    return at is not None and operand in (at.base, at.index)


def _inputs(op: Operation) -> Iterator[SSAValue]:
    """Its operands, and what its regions use from outside."""
    yield from op.operands
    for inner in op.walk() if op.regions else ():
        yield from (v for v in inner.operands if not op.is_ancestor(v.owner))


def obstacle(loop: LoopLike) -> str | None:
    """Why the loop cannot be pipelined, if there is a reason."""
    if ops.enclosing_function(loop).clause_word("schedule") == "locked":
        return "its function is marked schedule(locked)"
    for op in (op for block in loop.loop_blocks for outer in block.ops for op in outer.walk()):
        if isinstance(op, LoopLike):
            return "it contains another loop, and only innermost loops are pipelined"
        if isinstance(op, ops.ScheduleMarker):
            return f"it contains {op.name}, which nothing may move across"
        if not isinstance(op, ops.LowOp):
            return f"it contains {op.name}, which is not a low op"
        if Effect.CONSUMES in op.effects:
            return f"a {op.name} in it consumes its operand, which other stages may still need"
        if not all(isinstance(each, RegType) for each in op.result_types):
            return f"a {op.name} in it makes a storage handle, which stages cannot pass on"
    if not Iteration(loop).ops:
        return "its body does nothing"
    return _obstacle_in_bounds(loop) if isinstance(loop, ops.ForOp) else None


def _obstacle_in_bounds(loop: ops.ForOp) -> str | None:
    step, trips = loop.constant_bound(loop.bounds.step), loop.trip_count
    if step is not None and step <= 0:
        return "its step is not positive"
    if trips is not None and trips < 2:
        return f"it runs {'only once' if trips else 'no iterations'}"
    within, type_ = ops.enclosing_function(loop).descriptor_set, loop.bounds.counter.type
    if not can_add(within, type_):
        return f"{within.name} cannot add counters of type {spell(type_)}"
    return None
