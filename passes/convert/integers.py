"""Integers of any width, in registers that have 1, 8, 16, 32 or 64 bits."""

from __future__ import annotations

from xdsl.ir import SSAValue

from ren.dialects.low.signature import Numbers
from ren.passes.convert.emitter import Emitter, layout


class Integers:
    """An op widens its operands, works on whole registers, and wraps its result."""

    def __init__(self, e: Emitter, kind: Numbers) -> None:
        self.e, self.kind, self.bits = e, kind, kind.bits
        self.spare = kind.stored.bits - kind.bits

    def unsigned(self, value: SSAValue) -> SSAValue:
        return self.e.cast("zext", value, self.kind.stored.element)

    def signed(self, value: SSAValue) -> SSAValue:
        e = self.e
        if self.bits == 1 or not self.spare:
            return e.cast("sext", value, self.kind.stored.element)
        return e.op("shr_s_imm", e.op("shl_imm", value, shift=self.spare), shift=self.spare)

    def widened(self, value: SSAValue, signed: bool, element: str | None = None) -> SSAValue:
        whole = self.signed(value) if signed else self.unsigned(value)
        if element is None or int(element[1:]) <= self.kind.stored.bits:
            return whole
        return self.e.cast("sext" if signed else "zext", whole, element)

    def wrap(self, value: SSAValue) -> SSAValue:
        """The low bits of a register that is at least as wide as ours."""
        value = self.e.cast("trunc", value, self.kind.element)
        return self.e.op("and", value, 2**self.bits - 1) if self.bits > 1 and self.spare else value

    def resized(self, value: SSAValue, signed: bool, result: Numbers) -> SSAValue:
        if result.bits == self.bits:
            return value
        return Integers(self.e, result).wrap(self.widened(value, signed, result.stored.element))

    def high_product(self, a: SSAValue, b: SSAValue, signed: bool) -> SSAValue:
        e, (a, b) = self.e, (self.widened(each, signed) for each in (a, b))
        if self.spare:  # The halves of the wider product then meet where ours do.
            a = e.op("shl_imm", a, shift=self.spare)
        return self.wrap(e.op("mulhi_s" if signed else "mulhi_u", a, b))


def rounded_quotient(e: Emitter, a: SSAValue, b: SSAValue, up: bool) -> SSAValue:
    """Of signed registers, toward either infinity."""
    quotient = e.op("div_s", a, b)
    inexact = e.op("cmp.ne", e.op("mul", quotient, b), a)
    cut_short = e.op("cmp.sge" if up else "cmp.slt", e.op("xor", a, b), 0)
    step = e.cast("zext", e.op("and", inexact, cut_short), layout(a).element)
    return e.op("add" if up else "sub", quotient, step)
