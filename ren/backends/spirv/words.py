"""Python's operators on 64-bit SPIR-V integers, for the longer sequences of instructions."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from ren.backends.spirv import numbers
from ren.backends.spirv.writer import Term, Writer


def _operator(
    write: Callable[[Writer, str, Term, Term | int], Term], name: str, logical: str = ""
) -> Callable[[Word, Word | int], Word]:
    def apply(a: Word, b: Word | int) -> Word:
        chosen = logical if a.term.element == "i1" else name
        return Word(a.w, write(a.w, chosen, a.term, b.term if isinstance(b, Word) else b))

    return apply


@dataclass(frozen=True)
class Word:
    """An `i64`, or the `i1` of a comparison. `<` and `>` are signed, and the rest unsigned."""

    w: Writer
    term: Term

    __add__ = _operator(Writer.binary, "IAdd")
    __sub__ = _operator(Writer.binary, "ISub")
    __mul__ = _operator(Writer.binary, "IMul")
    __floordiv__ = _operator(Writer.binary, "UDiv")
    __mod__ = _operator(Writer.binary, "UMod")
    __lshift__ = _operator(Writer.binary, "ShiftLeftLogical")
    __rshift__ = _operator(Writer.binary, "ShiftRightLogical")
    __and__ = _operator(Writer.binary, "BitwiseAnd", "LogicalAnd")
    __or__ = _operator(Writer.binary, "BitwiseOr", "LogicalOr")
    __xor__ = _operator(Writer.binary, "BitwiseXor", "LogicalNotEqual")
    __lt__ = _operator(Writer.compare, "SLessThan")
    __gt__ = _operator(Writer.compare, "SGreaterThan")
    equals = _operator(Writer.compare, "IEqual")
    differs = _operator(Writer.compare, "INotEqual")
    is_below = _operator(Writer.compare, "ULessThan")

    @staticmethod
    def of(w: Writer, term: Term) -> Word:
        """Extended with zeros."""
        return Word(w, w.reinterpret(term, "i64"))

    def constant(self, value: int) -> Word:
        return Word(self.w, self.w.constant("i64", value))

    def __neg__(self) -> Word:
        return self.constant(0) - self

    def pick(self, if_true: Word | int, if_false: Word | int) -> Word:
        a, b = (x if isinstance(x, Word) else self.constant(x) for x in (if_true, if_false))
        return Word(self.w, self.w.select(self.term, a.term, b.term))

    def at_most(self, limit: Word | int) -> Word:
        return self.is_below(limit).pick(self, limit)

    def halves(self) -> tuple[Word, Word]:
        """The high one and the low one."""
        return self >> 32, Word.of(self.w, self.w.reinterpret(self.term, "i32"))

    def bit_length(self) -> Word:
        """Vulkan finds the top bit of 32 bits only, and gives -1 if there is none."""
        w, (high, low) = self.w, self.halves()
        is_long = high.differs(0)
        half = w.reinterpret(is_long.pick(high, low).term, "i32")
        top = w.value(
            "i32", "ExtInst", w.declare("ExtInstImport", "GLSL.std.450"), numbers.TOP_BIT, half
        )
        return Word.of(w, w.binary("IAdd", top, 1)) + is_long.pick(32, 0)

    def high_product(self, other: Word) -> Word:
        """From 32-bit products. On 64 bits, some NVIDIA drivers' OpUMulExtended gives 0."""
        (a_high, a_low), (b_high, b_low) = self.halves(), other.halves()
        carry, middle = (a_high * b_low + (a_low * b_low >> 32)).halves()
        return a_high * b_high + carry + (a_low * b_high + middle >> 32)
