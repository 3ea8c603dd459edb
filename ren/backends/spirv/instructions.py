"""The SPIR-V of each opcode that leaves memory alone."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ren.backends.spirv import numbers
from ren.backends.spirv.numbers import Decoration
from ren.backends.spirv.writer import Term, Writer
from ren.dialects.locations import error_at
from ren.dialects.low import arithmetic
from ren.dialects.low.ops import InstructionOp
from ren.dialects.low.semantics import Opcode

TrapIf = Callable[[Term, InstructionOp, str], None]

_INTEGER = {"add": "IAdd", "ptr_add": "IAdd", "sub": "ISub", "mul": "IMul"}
_INTEGER |= {"and": "BitwiseAnd", "or": "BitwiseOr", "xor": "BitwiseXor"}
_LOGICAL = {"and": "LogicalAnd", "or": "LogicalOr", "xor": "LogicalNotEqual"}
_FLOAT = {"fadd": "FAdd", "fsub": "FSub", "fmul": "FMul", "fdiv": "FDiv", "frem": "FRem"}
_SHIFTS = {"shl": "ShiftLeftLogical", "shr_u": "ShiftRightLogical", "shr_s": "ShiftRightArithmetic"}
_DIVISIONS = {"div_s": "SDiv", "rem_s": "SRem", "div_u": "UDiv", "rem_u": "UMod"}
_UNARY = {"sext": "SConvert", "fconvert": "FConvert", "fneg": "FNegate"}
_UNARY |= {"sitofp": "ConvertSToF", "uitofp": "ConvertUToF"}
_RELATIONS = {"eq": "Equal", "ne": "NotEqual", "lt": "LessThan", "gt": "GreaterThan"}
_RELATIONS |= {"le": "LessThanEqual", "ge": "GreaterThanEqual"}


def compute(w: Writer, op: InstructionOp, operands: Sequence[Term], trap_if: TrapIf) -> Term:
    """The operands are laid out as the semantic says. The result has its bits."""
    opcode, layout, _, result, predicate, _ = op.semantic
    assert result is not None
    if opcode is Opcode.CONST:
        value = arithmetic.function_of(op.semantic, op.immediates)()
        return w.constant(result.element, arithmetic.to_bits(value, result))
    a, b = operands[0], operands[-1]
    if opcode in _INTEGER:
        return w.binary((_LOGICAL if a.element == "i1" else _INTEGER)[opcode], a, b)
    if opcode in _FLOAT:
        exact = w.binary(_FLOAT[opcode], a, b)
        w.do("Decorate", exact, Decoration.NO_CONTRACTION)
        return exact
    if opcode in _SHIFTS:
        count = w.binary("BitwiseAnd", b, a.bits - 1) if operands[1:] else op.immediates["shift"]
        return w.binary(_SHIFTS[opcode], a, count)
    if opcode in _DIVISIONS:
        return _divide(w, op, a, b, trap_if)
    if opcode in _UNARY:
        return w.value(result.element, _UNARY[opcode], a)
    match opcode:
        case Opcode.BITCAST | Opcode.ZEXT | Opcode.TRUNC | Opcode.SPLAT:
            return w.reinterpret(a, result.element)
        case Opcode.SHUFFLE:
            return operands[op.immediates["lanes"][0]]  # type: ignore[no-any-return]
        case Opcode.CMP:
            kinds = {"o": "FOrd", "u": "FUnord"} if layout.is_float else {"s": "S", "u": "U"}
            return w.compare(kinds.get(predicate[0], "I") + _RELATIONS[predicate[-2:]], a, b)
        case Opcode.SELECT:
            return w.select(*operands)
        case Opcode.MIN_U:
            return w.select(w.compare("ULessThan", a, b), a, b)
        case Opcode.MUL_ADD:
            return w.binary("IAdd", w.binary("IMul", a, operands[1]), b)
        case Opcode.MULHI_U:
            return _product(w, a, b)[1]
        case Opcode.MUL_LO32:
            return _joined(w, *_product(w, w.reinterpret(a, "i32"), w.reinterpret(b, "i32")))
        case Opcode.BITREVERSE:
            return _reversed(w, a)
        case Opcode.ROUND:
            library = w.declare("ExtInstImport", "GLSL.std.450")
            return w.value(a.element, "ExtInst", library, numbers.ROUND_EVEN, a)
        case Opcode.FPTOSI | Opcode.FPTOUI:
            return _saturated(w, a, result.bits, signed=opcode is Opcode.FPTOSI)
    raise error_at(op, f"'{op.descriptor.mnemonic}' has no exact counterpart in Vulkan's SPIR-V")


def _product(w: Writer, a: Term, b: Term) -> list[Term]:
    """Its low and its high word."""
    word = w.type(a.element)
    both = w.typed(w.declare("TypeStruct", word, word), "UMulExtended", a, b)
    return [w.value(a.element, "CompositeExtract", both, half) for half in (0, 1)]


def _joined(w: Writer, low: Term, high: Term) -> Term:
    above = w.binary("ShiftLeftLogical", w.reinterpret(high, "i64"), 32)
    return w.binary("BitwiseOr", above, w.reinterpret(low, "i64"))


def _reversed(w: Writer, a: Term) -> Term:
    """Vulkan reverses only 32 bits."""
    if a.bits == 32:
        return w.value("i32", "BitReverse", a)
    halves = w.binary("ShiftRightLogical", a, 32), a
    return _joined(w, *(_reversed(w, w.reinterpret(half, "i32")) for half in halves))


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


def _saturated(w: Writer, a: Term, bits: int, *, signed: bool) -> Term:
    low, end = (-(1 << bits - 1), 1 << bits - 1) if signed else (0, 1 << bits)
    result = w.value(f"i{bits}", "ConvertFToS" if signed else "ConvertFToU", a)
    for relation, bound, clamped in (("Less", low, low), ("Greater", end, end - 1)):
        pattern = arithmetic.float_to_bits(arithmetic.narrow(float(bound), a.bits), a.bits)
        result = w.select(w.compare(f"FOrd{relation}ThanEqual", a, pattern), clamped, result)
    return w.select(w.value("i1", "IsNan", a), 0, result)
