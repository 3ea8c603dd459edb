"""Arithmetic on loop counters, in whatever instructions a descriptor set has for it."""

from __future__ import annotations

from xdsl.ir import Attribute, Operation, SSAValue

from ren.dialects.locations import diagnostic_at
from ren.dialects.low.arithmetic import to_signed
from ren.dialects.low.descriptors import Descriptor, layout_of
from ren.dialects.low.ops import instruction, make_constant
from ren.dialects.low.semantics import Layout, Opcode
from ren.errors import report
from ren.passes.low.editor import Editor


def leave_alone(op: Operation, wish: str, reason: str) -> None:
    report(diagnostic_at(op, f"'{op.name}' op {wish}: {reason}", "warning"))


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
        return bool(
            self._find(Opcode.ADD)
            and self._find(Opcode.CMP, "eq")
            and make_constant(self.editor.descriptor_set, self.type, 0)
        )

    @property
    def can_order(self) -> bool:
        """Whether there are `subtract` and `less` as well."""
        ordering = self._find(Opcode.CMP, "slt") or self._find(Opcode.CMP, "ult")
        return bool(self.can_count and self._find(Opcode.SUB) and ordering)

    def constant(self, value: int, before: Operation) -> SSAValue:
        return self.editor.insert_constant(self.type, value, before)

    def add(self, a: SSAValue, b: SSAValue, before: Operation) -> SSAValue:
        return self._emit(self._find(Opcode.ADD), a, b, before)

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
        # Flipping the top bit turns one order into the other.
        top = self.constant(1 << self.bits - 1, before)
        flipped = self.add(a, top, before), self.add(b, top, before)
        return self._emit(self._find(Opcode.CMP, "ult" if signed else "slt"), *flipped, before)

    def _find(self, opcode: Opcode, predicate: str = "") -> Descriptor | None:
        found = self.editor.descriptor_set.find(opcode, [self.type] * 2, predicate)
        return found if found and found.semantic.layout == Layout(f"i{self.bits}") else None

    def _emit(
        self, descriptor: Descriptor | None, a: SSAValue, b: SSAValue, before: Operation
    ) -> SSAValue:
        assert descriptor is not None
        types = None if descriptor.semantic.opcode is Opcode.CMP else [self.type]
        return self.editor.insert(instruction(descriptor, [a, b], None, types), before)[0]
