"""Arithmetic on a `for` loop's counter, in whatever instructions its descriptor set has."""

from __future__ import annotations

from functools import reduce
from itertools import pairwise

from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from ren.dialects.low import ops
from ren.dialects.low.descriptors import Descriptor, layout_of
from ren.dialects.low.semantics import Opcode
from ren.dialects.low.types import spell

LARGEST_STEP = 2**32
"""An unknown step is checked to be below this, so that addresses do not wrap onto each other."""


class Counting:
    """Appends what it makes to `ops`."""

    def __init__(self, loop: ops.ForOp) -> None:
        self.ops: list[Operation] = []
        self._loop, self._bounds = loop, loop.bounds
        self._set = ops.enclosing_function(loop).descriptor_set
        self._type = self._bounds.counter.type
        self._bits = layout_of(self._type).bits
        self._step = loop.constant_bound(self._bounds.step)

    def obstacle(self) -> str | None:
        if self._step is not None and self._step <= 0:
            return "its step is not positive"
        if (trips := self._loop.trip_count) is not None and trips < 2:
            return f"it runs {'only once' if trips else 'no iterations'}"
        layout = layout_of(self._type)
        is_integer = layout.lanes == 1 and not layout.is_float and self._find(Opcode.ADD)
        if not (is_integer and ops.make_constant(self._set, self._type, 1)):
            return f"{self._set.name} cannot add counters of type {spell(self._type)}"
        return None

    def first_counters(self, count: int) -> list[SSAValue]:
        """The counter in each of the first `count` iterations, or garbage if there are fewer."""
        values, lower = [self._bounds.lower], self._loop.constant_bound(self._bounds.lower)
        for iteration in range(1, count):
            if lower is not None and self._step is not None:
                values.append(self._constant(self._type, lower + iteration * self._step))
            else:
                add, operands = self._find(Opcode.ADD), [values[-1], self._bounds.step]
                assert add is not None
                values.append(self._emit(ops.instruction(add, operands, {}, [self._type])))
        return values

    def all_are_reached(self, counters: list[SSAValue]) -> SSAValue:
        """Whether the loop runs an iteration for each of its `first_counters`."""
        _, _, upper, step, signed = self._bounds
        rising = [(counters[-1], upper)]
        largest = self._step
        if largest is None and signed:
            rising.append((self._constant(self._type, 0), step))
        if largest is None and self._bits == 64:
            largest = LARGEST_STEP
            rising.append((step, self._constant(self._type, largest)))
        # A sum that wraps comes out smaller, unless it has gone all the way round.
        is_short = largest is not None and largest * len(counters) < 2**self._bits
        rising += [(counters[0], counters[-1])] if is_short else pairwise(counters)
        return reduce(self._both, [self._less(*pair) for pair in rising])

    def _emit(self, op: Operation) -> SSAValue:
        self.ops.append(op)
        return op.results[0]

    def _constant(self, type_: Attribute, value: int) -> SSAValue:
        constant = ops.make_constant(self._set, type_, value)
        assert constant is not None
        return self._emit(constant)

    def _find(self, opcode: Opcode, predicate: str = "") -> Descriptor | None:
        found = self._set.find(opcode, [self._type] * 2, predicate)
        return found if found and found.semantic.layout.bits == self._bits else None

    def _less(self, a: SSAValue, b: SSAValue) -> SSAValue:
        if compare := self._find(Opcode.CMP, "slt" if self._bounds.signed else "ult"):
            return self._emit(ops.instruction(compare, [a, b]))
        # The set has no such comparison, but a loop of at most three long strides makes one.
        truth = self._set.condition or self._type
        no, yes = self._constant(truth, 0), self._constant(truth, 1)
        stride = self._constant(self._type, 2 ** (self._bits - 1) - 1)
        body = Region(Block([ops.YieldOp([yes])], arg_types=[self._type, truth]))
        return self._emit(ops.ForOp(a, b, stride, [no], body, self._loop.signedness))

    def _both(self, a: SSAValue, b: SSAValue) -> SSAValue:
        if conjunction := self._set.find(Opcode.AND, [a.type, b.type]):
            return self._emit(ops.instruction(conjunction, [a, b]))
        branches = (Region(Block([ops.YieldOp([value])])) for value in (b, a))
        return self._emit(ops.IfOp(a, [a.type], *branches))
