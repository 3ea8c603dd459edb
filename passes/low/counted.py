"""Telling whether a loop with a condition is a counted one, and how it counts."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from xdsl.ir import BlockArgument, SSAValue

from ren.dialects.low.arithmetic import to_signed
from ren.dialects.low.descriptors import layout_of
from ren.dialects.low.interfaces import LoopLike
from ren.dialects.low.ops import InstructionOp
from ren.dialects.low.semantics import INTEGER_PREDICATES, Opcode
from ren.passes.low.counters import Counter
from ren.passes.low.editor import Editor

_MIRRORED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le", "eq": "eq", "ne": "ne"}
_NEGATED = {"lt": "ge", "le": "gt", "gt": "le", "ge": "lt", "eq": "ne", "ne": "eq"}


class Shifted(NamedTuple):
    """`value + offset`, wrapping around."""

    value: SSAValue
    offset: int = 0


class Comparison(NamedTuple):
    left: SSAValue
    relation: str
    right: SSAValue
    signed: bool

    def mirrored(self) -> Comparison:
        return Comparison(self.right, _MIRRORED[self.relation], self.left, self.signed)


class Count(NamedTuple):
    """The loop's body runs as often as that of a `for` with these bounds."""

    counter: Counter
    lower: Shifted
    upper: Shifted
    step: int
    alias: SSAValue | None
    """The value in the loop that equals the counter of that `for`, unless it counts down."""


@dataclass
class CountFinder:
    loop: LoopLike
    editor: Editor

    def find(self) -> Count | None:
        condition = self.loop.condition
        if condition is None:
            return None
        if isinstance(condition, BlockArgument) and condition in self.loop.header_args:
            return self._from_carried_test(condition)
        test = self._comparison(condition)
        return test and (self._from_test(test) or self._from_test(test.mirrored()))

    def _from_test(self, test: Comparison) -> Count | None:
        """The loop goes on while `left`, which moves by a constant, is on one side of `right`."""
        tested, relation, limit, signed = test
        base, offset = self._shifted(tested)
        stride = self._stride(base)
        if not stride or not self._is_fixed(limit):
            return None
        assert isinstance(base, BlockArgument)
        start = Shifted(self.loop.inits[base.index], offset)
        if relation == "ne":
            return self._until_equal(tested, start, limit, stride)
        counter = Counter(self.editor, tested.type, signed=signed)
        if relation not in (("lt", "le") if stride > 0 else ("gt", "ge")):
            return None
        # An inclusive limit is an exclusive one a little further on, if there is room for that.
        end = Shifted(limit, {"le": 1, "ge": -1}.get(relation, 0))
        first, last = self._known(counter, start), counter.known(limit)
        if last is not None:
            last += end.offset
        elif end.offset:
            return None
        if stride > 0:
            safe = counter.stays_in_range(first, last, stride)
            return Count(counter, start, end, stride, tested) if safe else None
        flipped = (
            None if x is None else counter.least + counter.greatest - x for x in (first, last)
        )
        safe = counter.stays_in_range(next(flipped), next(flipped), -stride)
        return Count(counter, end, start, -stride, None) if safe else None

    def _until_equal(
        self, tested: SSAValue, start: Shifted, limit: SSAValue, stride: int
    ) -> Count | None:
        """Counted only if the value is sure to hit the limit before it wraps."""
        lower, upper = (start, Shifted(limit)) if stride > 0 else (Shifted(limit), start)
        for signed in (False, True):
            counter = Counter(self.editor, tested.type, signed=signed)
            low, high = self._known(counter, lower), self._known(counter, upper)
            if low is None or high is None:
                hits = low == counter.least and abs(stride) == 1
            else:
                hits = low <= high and (high - low) % stride == 0
            if hits:
                return Count(counter, lower, upper, abs(stride), tested if stride > 0 else None)
        return None

    def _from_carried_test(self, flag: BlockArgument) -> Count | None:
        """The form that `for-to-while` leaves: first `lower < upper`, then `step < upper - i`."""
        first = self._comparison(self.loop.inits[flag.index])
        later = self._comparison(self.loop.next_values[flag.index])
        if not (first and later and first.relation == later.relation == "lt") or later.signed:
            return None
        distance = _integer_op(later.right, Opcode.SUB)
        if distance is None or distance.operands[0] is not first.right:
            return None
        index, offset = self._shifted(distance.operands[1])
        stride = self._stride(index)
        if offset or stride is None or stride <= 0 or stride != self.editor.constant(later.left):
            return None
        assert isinstance(index, BlockArgument)
        if self.loop.inits[index.index] is not first.left:
            return None
        counter = Counter(self.editor, index.type, signed=first.signed)
        return Count(counter, Shifted(first.left), Shifted(first.right), stride, index)

    def _comparison(self, condition: SSAValue) -> Comparison | None:
        op = _integer_op(condition, Opcode.CMP)
        if op is None or (predicate := op.semantic.predicate) not in INTEGER_PREDICATES:
            return None
        left, right = op.operands
        negates = predicate == "eq" and self.editor.constant(right) == 0
        if negates and (inner := self._comparison(left)):
            return inner._replace(relation=_NEGATED[inner.relation])
        signed = predicate[0] == "s"
        if (plain_left := self._unflipped(left)) and (plain_right := self._unflipped(right)):
            return Comparison(plain_left, predicate[-2:], plain_right, not signed)
        return Comparison(left, predicate[-2:], right, signed)

    def _unflipped(self, value: SSAValue) -> SSAValue | None:
        """`x`, if `value` is `x` with its top bit flipped to compare it in the other order."""
        op = _integer_op(value, Opcode.ADD)
        flips = op and self.editor.constant(op.operands[1]) == 1 << op.semantic.layout.bits - 1
        return op.operands[0] if op and flips else None

    def _shifted(self, value: SSAValue) -> Shifted:
        """Follow `value` back through the loop's additions of constants."""
        offset = 0
        while not self.loop.is_invariant(value):
            if isinstance(value, BlockArgument) and value in self.loop.body_args:
                value = self.loop.forwarded[value.index]
                continue
            op = _integer_op(value, Opcode.ADD) or _integer_op(value, Opcode.SUB)
            if op is None:
                break
            left, right = op.operands
            adds = op.semantic.opcode is Opcode.ADD
            if adds and self.editor.constant(right) is None:
                left, right = right, left
            if (amount := self.editor.constant(right)) is None or left.type != value.type:
                break
            value, offset = left, offset + (amount if adds else -amount)
        bits = layout_of(value.type).bits
        return Shifted(value, to_signed(offset % (1 << bits), bits))

    def _stride(self, value: SSAValue) -> int | None:
        """By how much a header argument grows each time around, if by a constant."""
        if not (isinstance(value, BlockArgument) and value in self.loop.header_args):
            return None
        base, offset = self._shifted(self.loop.next_values[value.index])
        return offset if base is value else None

    def _is_fixed(self, value: SSAValue) -> bool:
        return self.loop.is_invariant(value) or self.editor.constant(value) is not None

    @staticmethod
    def _known(counter: Counter, bound: Shifted) -> int | None:
        value = counter.known(bound.value)
        if value is None:
            return None
        return (value + bound.offset - counter.least) % (1 << counter.bits) + counter.least


def _integer_op(value: SSAValue, opcode: Opcode) -> InstructionOp | None:
    """The instruction that defines `value`, if it does `opcode` on whole integer registers."""
    op = value.owner
    if not isinstance(op, InstructionOp) or op.semantic.opcode is not opcode:
        return None
    layout = op.semantic.layout
    whole = all(layout_of(operand.type) == layout for operand in op.operands)
    return op if whole and layout.lanes == 1 and not layout.is_float else None
