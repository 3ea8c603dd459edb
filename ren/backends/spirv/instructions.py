"""The SPIR-V of each opcode that leaves memory alone."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ren.backends.spirv.floats import Floats
from ren.backends.spirv.words import Word
from ren.backends.spirv.writer import Term, Writer
from ren.dialects.locations import error_at
from ren.dialects.low import arithmetic
from ren.dialects.low.ops import InstructionOp
from ren.dialects.low.semantics import LOW_52, Computation, Opcode

TrapIf = Callable[[Term, InstructionOp, str], None]

_INTEGER = {"add": "IAdd", "ptr_add": "IAdd", "sub": "ISub", "mul": "IMul"}
_INTEGER |= {"and": "BitwiseAnd", "or": "BitwiseOr", "xor": "BitwiseXor"}
_LOGICAL = {"and": "LogicalAnd", "or": "LogicalOr", "xor": "LogicalNotEqual"}
_FLOAT: dict[str, Callable[..., Word]] = {
    "fadd": Floats.add,
    "fsub": Floats.subtract,
    "fmul": Floats.multiply,
    "fdiv": Floats.divide,
    "frem": Floats.remainder,
    "fneg": Floats.negate,
    "round": Floats.round,
}
_SHIFTS = {"shl": "ShiftLeftLogical", "shr_u": "ShiftRightLogical", "shr_s": "ShiftRightArithmetic"}
_DIVISIONS = {"div_s": "SDiv", "rem_s": "SRem", "div_u": "UDiv", "rem_u": "UMod"}
_RELATIONS = {"eq": "Equal", "ne": "NotEqual", "lt": "LessThan", "gt": "GreaterThan"}
_RELATIONS |= {"le": "LessThanEqual", "ge": "GreaterThanEqual"}


def compute(w: Writer, op: InstructionOp, operands: Sequence[Term], trap_if: TrapIf) -> Term:
    """The operands are laid out as the semantic says. The result has its bits."""

    def emit(step: Computation, inputs: Sequence[Term]) -> Term:
        if (result := _without_effect(w, step, inputs)) is None:
            message = f"'{op.descriptor.mnemonic}' has no exact counterpart in Vulkan's SPIR-V"
            raise error_at(op, message)
        return result

    if op.semantic.opcode in _DIVISIONS:
        return _divide(w, op, operands[0], operands[1], trap_if)
    if op.semantic.formula:
        return op.semantic.formula(**op.immediates).fold(operands, emit)
    return emit(op, operands)


def _without_effect(w: Writer, op: Computation, operands: Sequence[Term]) -> Term | None:
    opcode, layout, _, result, predicate, *_ = op.semantic
    assert result is not None
    if opcode is Opcode.CONST:
        value = arithmetic.function_of(op.semantic, op.immediates)()
        return w.constant(result.element, arithmetic.to_bits(value, result))
    a, b = operands[0], operands[-1]
    if opcode in _INTEGER:
        return w.binary((_LOGICAL if a.element == "i1" else _INTEGER)[opcode], a, b)
    if opcode in _FLOAT:
        words = (Word.of(w, each) for each in operands)
        return w.reinterpret(_FLOAT[opcode](Floats(a.bits), *words).term, a.element)
    if opcode in _SHIFTS:
        count = w.binary("BitwiseAnd", b, a.bits - 1) if operands[1:] else op.immediates["shift"]
        return w.binary(_SHIFTS[opcode], a, count)
    match opcode:
        case Opcode.BITCAST | Opcode.ZEXT | Opcode.TRUNC | Opcode.SPLAT:
            return w.reinterpret(a, result.element)
        case Opcode.SEXT:
            return w.value(result.element, "SConvert", a)
        case Opcode.SHUFFLE:
            return operands[op.immediates["lanes"][0]]  # type: ignore[no-any-return]
        case Opcode.CMP if layout.is_float:
            return _compare_floats(w, predicate, a, b)
        case Opcode.CMP:
            kind = {"s": "S", "u": "U"}.get(predicate[0], "I")
            return w.compare(kind + _RELATIONS[predicate[-2:]], a, b)
        case Opcode.SELECT:
            return w.select(*operands)
        case Opcode.MIN_U:
            return w.select(w.compare("ULessThan", a, b), a, b)
        case Opcode.MUL_ADD:
            return w.binary("IAdd", w.binary("IMul", a, operands[1]), b)
        case Opcode.MULHI_U:
            x, y = Word.of(w, a), Word.of(w, b)
            high = x.high_product(y) if a.bits == 64 else x * y >> a.bits
            return w.reinterpret(high.term, a.element)
        case Opcode.MUL_LO32:
            x, y = (Word.of(w, w.reinterpret(each, "i32")) for each in (a, b))
            return (x * y).term
        case Opcode.MADD52LO | Opcode.MADD52HI:
            total, x, y = (Word.of(w, each) for each in operands)
            is_low = opcode is Opcode.MADD52LO
            return (total + (x * y & LOW_52 if is_low else (x << 12).high_product(y & LOW_52))).term
        case Opcode.BITREVERSE:
            return _reversed(w, a)
        case Opcode.FCONVERT | Opcode.SITOFP | Opcode.UITOFP | Opcode.FPTOSI | Opcode.FPTOUI:
            converted = _converted(opcode, Word.of(w, a), a.bits, result.bits)
            return w.reinterpret(converted.term, result.element)
    return None


def _compare_floats(w: Writer, predicate: str, a: Term, b: Term) -> Term:
    floats, x, y = Floats(a.bits), Word.of(w, a), Word.of(w, b)
    name = ("I" if predicate[-2:] in ("eq", "ne") else "S") + _RELATIONS[predicate[-2:]]
    holds = w.compare(name, floats.rank(x).term, floats.rank(y).term)
    return w.select((floats.is_nan(x) | floats.is_nan(y)).term, int(predicate[0] == "u"), holds)


def _converted(opcode: Opcode, a: Word, source: int, result: int) -> Word:
    if opcode is Opcode.FCONVERT:
        return Floats(result).from_float(a, Floats(source))
    if opcode in (Opcode.SITOFP, Opcode.UITOFP):
        return Floats(result).from_integer(a, source, signed=opcode is Opcode.SITOFP)
    return Floats(source).to_integer(a, result, signed=opcode is Opcode.FPTOSI)


def _reversed(w: Writer, a: Term) -> Term:
    """Vulkan reverses only 32 bits."""
    if a.bits == 32:
        return w.value("i32", "BitReverse", a)
    halves = (w.reinterpret(half.term, "i32") for half in Word(w, a).halves())
    low, high = (Word.of(w, _reversed(w, half)) for half in halves)
    return (high << 32 | low).term


def _divide(w: Writer, op: InstructionOp, a: Term, b: Term, trap_if: TrapIf) -> Term:
    """A thread runs on after a trap, so it then divides by 1."""
    opcode, unsafe = op.semantic.opcode, w.compare("IEqual", b, 0)
    trap_if(unsafe, op, arithmetic.DIVISION_BY_ZERO)
    if opcode in (Opcode.DIV_S, Opcode.REM_S):
        lowest = w.compare("IEqual", a, 1 << a.bits - 1)
        overflows = w.binary("LogicalAnd", lowest, w.compare("IEqual", b, -1))
        if opcode is Opcode.DIV_S:
            trap_if(overflows, op, arithmetic.DIVISION_OVERFLOW)
        unsafe = w.binary("LogicalOr", unsafe, overflows)
    b = w.select(unsafe, 1, b)
    if opcode is Opcode.REM_S:  # Vulkan leaves OpSRem undefined on negative numbers.
        return w.binary("ISub", a, w.binary("IMul", w.binary("SDiv", a, b), b))
    return w.binary(_DIVISIONS[opcode], a, b)
