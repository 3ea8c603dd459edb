"""Arithmetic on loop counters, in whatever instructions a descriptor set has for it."""

from __future__ import annotations

from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from ren.dialects.low.arithmetic import to_signed
from ren.dialects.low.descriptors import Descriptor, DescriptorSet, layout_of
from ren.dialects.low.ops import ForOp, YieldOp, instruction, make_constant
from ren.dialects.low.semantics import Layout, Opcode
from ren.passes.low.editor import Editor, end_with


def can_add(within: DescriptorSet, type_: Attribute) -> bool:
    """Whether `type_` is an integer for which the set has constants and an addition."""
    return bool(_find(within, type_, Opcode.ADD) and make_constant(within, type_, 0))


def _find(
    within: DescriptorSet, type_: Attribute, opcode: Opcode, predicate: str = ""
) -> Descriptor | None:
    found = within.find(opcode, [type_] * 2, predicate)
    whole = Layout(f"i{layout_of(type_).bits}")
    return found if found and found.semantic.layout == whole else None


class Counter:
    """The counters of one type, read as signed or as unsigned."""

    def __init__(self, editor: Editor, type_: Attribute, *, signed: bool) -> None:
        self.editor = editor
        self.type = type_
        self.signed = signed
        self.bits = layout_of(type_).bits
        self.least = -(1 << self.bits - 1) if signed else 0
        self.greatest = self.least + (1 << self.bits) - 1

    def known(self, value: SSAValue) -> int | None:
        constant = self.editor.constant(value)
        if not isinstance(constant, int):
            return None
        return to_signed(constant, self.bits) if self.signed else constant

    def stays_in_range(self, lower: int | None, upper: int | None, step: int | None) -> bool:
        """Whether counting up to `upper` surely ends without wrapping around."""
        if step is None or upper is None:
            return step == 1
        overshoot = step - 1 if lower is None else (lower - upper) % step
        return upper + overshoot <= self.greatest

    @property
    def can_count(self) -> bool:
        """Whether there are constants, `add` and `differ`."""
        return can_add(self.editor.descriptor_set, self.type) and bool(self._find(Opcode.CMP, "eq"))

    @property
    def can_order(self) -> bool:
        """Whether there is `fits_between` as well, and a `less` that needs no loop."""
        return bool(self.can_count and self._find(Opcode.SUB) and self._ordering)

    @property
    def can_require(self) -> bool:
        """Whether there is `require_positive` as well."""
        return self.can_order and self._assertion is not None

    def require_positive(self, value: SSAValue, before: Operation) -> None:
        """Trap unless 0 < value."""
        assert self._assertion is not None
        is_positive = self.less(self.constant(0, before), value, before)
        self.editor.insert(instruction(self._assertion, [is_positive]), before)

    @property
    def _ordering(self) -> Descriptor | None:
        return self._find(Opcode.CMP, "slt") or self._find(Opcode.CMP, "ult")

    @property
    def _assertion(self) -> Descriptor | None:
        """The instruction that traps unless the result of `less` is true."""
        truth = self._ordering and self._ordering.infer_types([self.type] * 2)[0]
        return self.editor.descriptor_set.find(Opcode.ASSERT, [truth]) if truth else None

    def constant(self, value: int, before: Operation) -> SSAValue:
        return self.editor.insert_constant(self.type, value, before)

    def add(self, a: SSAValue, b: SSAValue, before: Operation) -> SSAValue:
        return self.editor.insert(self.addition(a, b), before)[0]

    def addition(self, a: SSAValue, b: SSAValue) -> Operation:
        """As `add`, but in no block yet."""
        descriptor = self._find(Opcode.ADD)
        assert descriptor is not None
        return instruction(descriptor, [a, b], None, [self.type])

    def less(self, a: SSAValue, b: SSAValue, before: Operation) -> SSAValue:
        return self._less(a, b, before, signed=self.signed)

    def fits_between(self, span: SSAValue, a: SSAValue, b: SSAValue, before: Operation) -> SSAValue:
        """Whether a + span < b, given that a < b. The sum could wrap; the difference cannot."""
        distance = self._emit(self._find(Opcode.SUB), b, a, before)
        return self._less(span, distance, before, signed=False)

    def differ(self, a: SSAValue, b: SSAValue, before: Operation) -> SSAValue:
        if unequal := self._find(Opcode.CMP, "ne"):
            return self._emit(unequal, a, b, before)
        equal = self._find(Opcode.CMP, "eq")
        return self._emit(equal, self._emit(equal, a, b, before), self.constant(0, before), before)

    def _less(self, a: SSAValue, b: SSAValue, before: Operation, *, signed: bool) -> SSAValue:
        if direct := self._find(Opcode.CMP, "slt" if signed else "ult"):
            return self._emit(direct, a, b, before)
        if other_order := self._find(Opcode.CMP, "ult" if signed else "slt"):
            # Flipping the top bit turns one order into the other.
            top = self.constant(1 << self.bits - 1, before)
            flipped = self.add(a, top, before), self.add(b, top, before)
            return self._emit(other_order, *flipped, before)
        # The set has no such comparison, but a loop of at most three long strides makes one.
        truth = self.editor.descriptor_set.condition or self.type
        no, yes = (self.editor.insert_constant(truth, value, before) for value in (0, 1))
        stride = self.constant((1 << self.bits - 1) - 1, before)
        body = Block(arg_types=[self.type, truth])
        end_with(body, YieldOp([yes]), before)
        loop = ForOp(a, b, stride, [no], Region(body), "signed" if signed else "unsigned")
        return self.editor.insert(loop, before)[0]

    def _find(self, opcode: Opcode, predicate: str = "") -> Descriptor | None:
        return _find(self.editor.descriptor_set, self.type, opcode, predicate)

    def _emit(
        self, descriptor: Descriptor | None, a: SSAValue, b: SSAValue, before: Operation
    ) -> SSAValue:
        assert descriptor is not None
        types = None if descriptor.semantic.opcode is Opcode.CMP else [self.type]
        return self.editor.insert(instruction(descriptor, [a, b], None, types), before)[0]
