"""Arithmetic on elements of any integer or modular type: now if they are known, or on vectors."""

from __future__ import annotations

from math import prod

from xdsl.ir import Attribute

from ren.ir import Op
from ren.ir.op import EVALUATE
from ren.support.modular import balanced
from ren.translate.heir import vectors
from ren.translate.heir.dialects.types import ModIntType, RnsType
from ren.translate.heir.evaluator import Evaluator
from ren.translate.heir.values import wrapped, wrapping_moduli
from ren.translate.heir.vectors import Lifted, Vector

Number = int | Vector
Element = Number | Lifted


class Arithmetic:
    """Of one type. A truth value is 1 or 0."""

    def __init__(self, run: Evaluator, type_: Attribute) -> None:
        self._roots, self.type = run.usual_root, type_
        self.moduli = wrapping_moduli(type_)

    def number(self, a: Element) -> Number:
        return a if isinstance(a, int) else vectors.residues(a, self.moduli)

    def apply(self, op: Op, left: Element, right: Element) -> Number:
        a, b = self.number(left), self.number(right)
        if isinstance(a, int):
            if isinstance(b, int):
                return wrapped(EVALUATE[op](a, b), self.type)
            return b.scaled(a) if op is Op.MUL else vectors.combined(op, b.filled(a), b)
        if isinstance(b, int):
            return a.scaled(b) if op is Op.MUL else vectors.combined(op, a, a.filled(b))
        return vectors.combined(op, a, b, self._roots)

    def add(self, a: Element, b: Element) -> Number:
        return self.apply(Op.ADD, a, b)

    def sub(self, a: Element, b: Element) -> Number:
        return self.apply(Op.SUB, a, b)

    def mul(self, a: Element, b: Element) -> Number:
        return self.apply(Op.MUL, a, b)

    def _integer(self, a: int, signed: bool) -> int:
        return balanced(a, prod(self.moduli)) if signed else a % prod(self.moduli)

    def converted(self, element: Element, target: Attribute, signed: bool) -> Number:
        if isinstance(a := self.number(element), int):
            return wrapped(self._integer(a, signed), target)
        return vectors.converted(a, wrapping_moduli(target), signed)

    def switched(self, a: Element, target: Attribute) -> Number:
        """Between two moduli, HEIR reads `q // 2` as negative, even if `q` is odd."""
        if not isinstance(self.type, ModIntType) or not isinstance(target, ModIntType):
            return self.converted(a, target, isinstance(self.type, RnsType))
        if self.type.data.value % 2 == 0:
            return self.converted(a, target, True)
        if isinstance(lifted := self.converted(self.add(a, 1), target, True), int):
            return wrapped(lifted - 1, target)
        return vectors.combined(Op.SUB, lifted, lifted.filled(1))

    def floor_quotient(self, element: Element, divisor: int, signed: bool) -> Number:
        if isinstance(a := self.number(element), int):
            return wrapped(self._integer(a, signed) // divisor, self.type)
        return vectors.from_integers(vectors.integers_of(a, signed).quotient(divisor), self.moduli)

    def is_less(self, left: Element, right: Element, signed: bool) -> Number:
        a, b = self.number(left), self.number(right)
        if isinstance(a, int):
            if isinstance(b, int):
                return int(self._integer(a, signed) < self._integer(b, signed))
            a = b.filled(a)
        return vectors.is_less(a, a.filled(b) if isinstance(b, int) else b, signed, self.moduli)

    def is_equal(self, left: Element, right: Element) -> Number:
        if isinstance(difference := self.sub(left, right), int):
            return int(difference == 0)
        return vectors.is_zero(difference, self.moduli)

    def truth(self, condition: Element) -> Number:
        """An `i1`, or the truth value of another type, in this one."""
        if isinstance(condition, int):
            return condition & 1
        return vectors.converted(vectors.residues(condition, (2,)), self.moduli, False)

    def chosen(self, condition: Element, a: Element, b: Element) -> Number:
        if isinstance(condition, int):
            return self.number(a if condition else b)
        return self.add(b, self.mul(self.truth(condition), self.sub(a, b)))
