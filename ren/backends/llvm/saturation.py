"""From a float to the nearest integer of a width, toward zero. NaN gives 0."""

from __future__ import annotations

from ren.backends.llvm.writer import FunctionWriter, Term, literal, type_of
from ren.dialects.low.semantics import Layout, Opcode


def saturated(w: FunctionWriter, opcode: Opcode, a: Term, real: Layout, whole: Layout) -> Term:
    if not w.optimized:
        return w.call_external(type_of(whole), f"llvm.{opcode}.sat.{whole}.{real}", a)

    # On x86 LLVM takes that intrinsic lane by lane, even in a loop that it has vectorized.
    def unless(predicate: str, bound: float, instead: Term, value: Term) -> Term:
        test = f"fcmp {predicate} {a}, {literal(float(bound), real).text}"
        mask = w.value(type_of(real.with_element("i1")), test)
        return w.value(value.type, f"select {mask}, {instead}, {value}")

    signed = opcode is Opcode.FPTOSI
    end = 2 ** (whole.element_bits - signed)
    least = -end * signed
    raised = unless("ule", least, literal(float(least), real), a)
    result = unless("oge", end, literal(end - 1, whole), w.cast(opcode, raised, type_of(whole)))
    return unless("uno", 0, literal(0, whole), result) if signed else result
