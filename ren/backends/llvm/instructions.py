"""The LLVM IR of each opcode."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from ren.backends.llvm import threads
from ren.backends.llvm.saturation import saturated
from ren.backends.llvm.writer import FunctionWriter, Term, literal, type_of
from ren.dialects.low import arithmetic
from ren.dialects.low.data import MAX_HEAP_BYTES, Global
from ren.dialects.low.descriptors import layout_of
from ren.dialects.low.libm import c_name
from ren.dialects.low.ops import InstructionOp
from ren.dialects.low.semantics import (
    I1,
    IN_RANGE,
    LIBERTIES,
    LOW_52,
    MASKED,
    Computation,
    Layout,
    Opcode,
)

Rule = Callable[[FunctionWriter, Any, Sequence[Term]], Term | None]
"""It takes any `Computation` if the opcode has no effect, and otherwise an `InstructionOp`."""
_RULES: dict[Opcode, Rule] = {}

_RENAMED = {
    Opcode.DIV_S: "sdiv",
    Opcode.REM_S: "srem",
    Opcode.DIV_U: "udiv",
    Opcode.REM_U: "urem",
    Opcode.SHR_U: "lshr",
    Opcode.SHR_S: "ashr",
    Opcode.MIN_U: "umin",
    Opcode.MAX_U: "umax",
    Opcode.MIN_S: "smin",
    Opcode.MAX_S: "smax",
    Opcode.ROUND: "roundeven",
    Opcode.ROUND_AWAY: "round",
    Opcode.FTRUNC: "trunc",
    Opcode.FMIN: "minimum",
    Opcode.FMAX: "maximum",
}


def emit_instruction(w: FunctionWriter, op: InstructionOp, operands: Sequence[Term]) -> Term | None:
    """`operands` and the result are laid out as the op's registers are."""
    semantic = op.semantic
    if semantic.opcode is Opcode.CONST:
        return literal(op.evaluator()(), layout_of(op.result.type))
    held = [layout_of(operand.type) for operand in op.operands]
    result = _RULES[semantic.opcode](
        w, op, list(map(w.reinterpret, operands, held, semantic.operands))
    )
    if result is None or semantic.result is None:
        return None
    return w.reinterpret(result, semantic.result, layout_of(op.result.type))


def _rule(*opcodes: str) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        _RULES.update(dict.fromkeys(map(Opcode, opcodes), rule))
        return rule

    return register


def _name(op: Computation) -> str:
    opcode = op.semantic.opcode
    return _RENAMED.get(opcode, opcode)


def _result(op: Computation) -> Layout:
    layout = op.semantic.result
    assert layout is not None
    return layout


@_rule("formula")
def _formula(w: FunctionWriter, op: Computation, operands: Sequence[Term]) -> Term:
    def emit(step: Computation, inputs: list[Term]) -> Term:
        result = _RULES[step.semantic.opcode](w, step, inputs)
        assert result is not None
        return result

    assert op.semantic.formula is not None
    return op.semantic.formula(**op.immediates).fold(operands, emit)


@_rule("add", "sub", "mul", "and", "or", "xor", "fadd", "fsub", "fmul", "fdiv", "frem")
def _binary(w: FunctionWriter, op: Computation, operands: Sequence[Term]) -> Term:
    flags = [name for name in LIBERTIES if op.immediates.get(name)] if op.semantic.predicate else []
    return w.binary(" ".join([_name(op), *flags]), *operands)


@_rule("min_u", "max_u", "min_s", "max_s", "bitreverse", "ctpop", "fma", "fmin", "fmax")
@_rule("round", "round_away", "floor", "ceil", "ftrunc", "sqrt", "fabs", "copysign")
def _intrinsic(w: FunctionWriter, op: Computation, operands: Sequence[Term]) -> Term:
    return w.call_external(operands[0].type, f"llvm.{_name(op)}.{_result(op)}", *operands)


@_rule("ctlz", "cttz")
def _count_zeros(w: FunctionWriter, op: Computation, operands: Sequence[Term]) -> Term:
    name, zero_is_poison = f"llvm.{_name(op)}.{_result(op)}", Term("i1", "false")
    return w.call_external(operands[0].type, name, *operands, zero_is_poison)


@_rule("libm")
def _library_function(w: FunctionWriter, op: Computation, operands: Sequence[Term]) -> Term:
    """Not as a builtin, which LLVM may fold to other bits than the library gives."""
    name = c_name(op.semantic.predicate, op.semantic.layout.bits)
    attributes = " nobuiltin nounwind willreturn memory(none)"
    return w.call_external(operands[0].type, name, *operands, attributes=attributes)


@_rule("fneg")
def _negate(w: FunctionWriter, op: Computation, operands: Sequence[Term]) -> Term:
    return w.value(operands[0].type, f"fneg {operands[0]}")


@_rule("fms", "fnma")
def _negated_fma(w: FunctionWriter, op: Computation, operands: Sequence[Term]) -> Term:
    terms, negated = list(operands), 2 if op.semantic.opcode is Opcode.FMS else 0
    terms[negated] = w.value(terms[0].type, f"fneg {terms[negated]}")
    return w.call_external(terms[0].type, f"llvm.fma.{_result(op)}", *terms)


@_rule("mul_add")
def _multiply_add(w: FunctionWriter, op: Computation, operands: Sequence[Term]) -> Term:
    return w.binary("add", w.binary("mul", *operands[:2]), operands[2])


@_rule("mulhi_u", "mulhi_s")
def _high_product(w: FunctionWriter, op: Computation, operands: Sequence[Term]) -> Term:
    extend = "sext" if op.semantic.opcode is Opcode.MULHI_S else "zext"
    return _upper_half(w, _result(op), extend, *operands)


def _upper_half(w: FunctionWriter, layout: Layout, extend: str, *operands: Term) -> Term:
    wide = layout.with_element(f"i{2 * layout.element_bits}")
    product = w.binary("mul", *(w.cast(extend, each, type_of(wide)) for each in operands))
    high = w.binary("lshr", product, literal(layout.element_bits, wide))
    return w.cast("trunc", high, type_of(layout))


@_rule("mul_lo32")
def _low_product(w: FunctionWriter, op: Computation, operands: Sequence[Term]) -> Term:
    """The masks stay beside the product, as no pass that could hoist them is run."""
    layout = _result(op)
    if w.module.target.architecture == "x86_64":
        halves = [w.binary("and", each, literal(2**32 - 1, layout)) for each in operands]
    else:
        narrow = type_of(layout.with_element("i32"))
        halves = [w.cast("zext", w.cast("trunc", each, narrow), each.type) for each in operands]
    return w.binary("mul", *halves)


@_rule("madd52lo", "madd52hi")
def _multiply_add_52(w: FunctionWriter, op: Computation, operands: Sequence[Term]) -> Term:
    """LLVM has only x86's own intrinsic, so a processor without it gets plain products."""
    layout, is_low = _result(op), op.semantic.opcode is Opcode.MADD52LO
    if w.module.target.has_ifma and layout.lanes > 1:
        return _by_registers(w, f"llvm.x86.avx512.vpmadd52{'hl'[is_low]}.uq", layout, operands)
    (total, a, b), mask = operands, literal(LOW_52, layout)
    if is_low:
        return w.binary("add", total, w.binary("and", w.binary("mul", a, b), mask))
    factors = w.binary("shl", a, literal(64 - 52, layout)), w.binary("and", b, mask)
    return w.binary("add", total, _upper_half(w, layout, "zext", *factors))


def _by_registers(w: FunctionWriter, name: str, layout: Layout, operands: Sequence[Term]) -> Term:
    """An intrinsic that takes at most 512 bits at a time."""
    if layout.bits <= 512:
        return w.call_external(operands[0].type, f"{name}.{layout.bits}", *operands)
    half, lanes = Layout(layout.element, layout.lanes // 2), range(layout.lanes)
    low, high = (
        _by_registers(w, name, half, [_pick_lanes(w, each, each, part) for each in operands])
        for part in (lanes[: half.lanes], lanes[half.lanes :])
    )
    return _pick_lanes(w, low, high, lanes)


@_rule("div_s", "rem_s", "div_u", "rem_u")
def _divide(w: FunctionWriter, op: InstructionOp, operands: Sequence[Term]) -> Term:
    (a, b), opcode, layout = operands, op.semantic.opcode, _result(op)

    def anywhere(mask: Term) -> Term:
        return w.reinterpret(mask, layout.with_element("i1"), I1)

    w.trap_if(anywhere(w.compare("eq", b, literal(0, layout))), op, arithmetic.DIVISION_BY_ZERO)
    if opcode in (Opcode.DIV_S, Opcode.REM_S):
        lowest = literal(1 << layout.element_bits - 1, layout)
        overflow = w.binary(
            "or", w.binary("xor", a, lowest), w.binary("xor", b, literal(-1, layout))
        )
        overflows = w.compare("eq", overflow, literal(0, layout))
        if opcode is Opcode.DIV_S:
            w.trap_if(anywhere(overflows), op, arithmetic.DIVISION_OVERFLOW)
        else:  # The remainder is 0, but the machine would fault on the quotient.
            b = w.value(b.type, f"select {overflows}, {literal(1, layout)}, {b}")
    return w.binary(_name(op), a, b)


@_rule("shl", "shr_u", "shr_s")
def _shift(w: FunctionWriter, op: Computation, operands: Sequence[Term]) -> Term:
    layout = _result(op)
    if len(operands) == 1:
        count = literal(op.immediates["shift"], layout)
    elif op.semantic.predicate == IN_RANGE:
        count = operands[1]
    else:
        count = w.binary("and", operands[1], literal(layout.element_bits - 1, layout))
    return w.binary(_name(op), operands[0], count)


@_rule("cmp")
def _compare(w: FunctionWriter, op: Computation, operands: Sequence[Term]) -> Term:
    (a, b), semantic = operands, op.semantic
    kind = "fcmp" if semantic.layout.is_float else "icmp"
    return w.value(type_of(_result(op)), f"{kind} {semantic.predicate} {a}, {b.text}")


@_rule("select")
def _select(w: FunctionWriter, op: Computation, operands: Sequence[Term]) -> Term:
    return w.value(operands[1].type, f"select {', '.join(map(str, operands))}")


@_rule("bitcast", "zext", "sext", "trunc", "sitofp", "uitofp")
def _cast(w: FunctionWriter, op: Computation, operands: Sequence[Term]) -> Term:
    return w.cast(_name(op), operands[0], type_of(_result(op)))


@_rule("fconvert")
def _resize_float(w: FunctionWriter, op: Computation, operands: Sequence[Term]) -> Term:
    widens = _result(op).bits > op.semantic.layout.bits
    return w.cast("fpext" if widens else "fptrunc", operands[0], type_of(_result(op)))


@_rule("fptosi", "fptoui")
def _saturate(w: FunctionWriter, op: Computation, operands: Sequence[Term]) -> Term:
    return saturated(w, op.semantic.opcode, operands[0], op.semantic.layout, _result(op))


def _from_lanes(w: FunctionWriter, layout: Layout, lanes: Sequence[Term]) -> Term:
    if layout.lanes == 1:
        return lanes[0]
    vector = Term(type_of(layout), "poison")
    for index, lane in enumerate(lanes):
        vector = w.value(vector.type, f"insertelement {vector}, {lane}, i32 {index}")
    return vector


def _pick_lanes(w: FunctionWriter, a: Term, b: Term, lanes: Sequence[int]) -> Term:
    mask = literal(tuple(lanes), Layout("i32", len(lanes)))
    if len(lanes) == 1:
        return (a, b)[lanes[0]]
    return w.value(f"<{len(lanes)} x {a.type.split()[-1]}", f"shufflevector {a}, {b}, {mask}")


@_rule("splat")
def _splat(w: FunctionWriter, op: Computation, operands: Sequence[Term]) -> Term:
    first = _from_lanes(w, _result(op), operands)
    return _pick_lanes(w, first, Term(first.type, "poison"), [0] * op.semantic.lanes)


@_rule("shuffle")
def _shuffle(w: FunctionWriter, op: Computation, operands: Sequence[Term]) -> Term:
    return _pick_lanes(w, operands[0], operands[1], op.immediates["lanes"])


@_rule("const", "lanes")
def _literal(w: FunctionWriter, op: Computation, operands: Sequence[Term]) -> Term:
    return literal(arithmetic.function_of(op.semantic, op.immediates)(), _result(op))


@_rule("extract", "insert")
def _one_lane(w: FunctionWriter, op: Computation, operands: Sequence[Term]) -> Term:
    terms = [*operands[:-1], w.binary("and", operands[-1], op.semantic.lanes - 1)]
    return w.value(type_of(_result(op)), f"{_name(op)}element {', '.join(map(str, terms))}")


@_rule("global")
def _global(w: FunctionWriter, op: InstructionOp, operands: Sequence[Term]) -> Term:
    return w.module.address_of(Global(**op.immediates))


@_rule("alloc")
def _allocate(w: FunctionWriter, op: InstructionOp, operands: Sequence[Term]) -> Term:
    (size,), alignment = operands, op.immediates["alignment"]
    w.trap_if(w.compare("ugt", size, MAX_HEAP_BYTES), op, arithmetic.OUT_OF_MEMORY)
    rounded = w.binary("add", w.binary("or", size, alignment - 1), 1)
    start = w.call_external("ptr", "aligned_alloc", Term("i64", str(alignment)), rounded)
    w.trap_if(w.value("i1", f"icmp eq {start}, null"), op, arithmetic.OUT_OF_MEMORY)
    w.clear(start, size)
    return start


@_rule("free")
def _free(w: FunctionWriter, op: InstructionOp, operands: Sequence[Term]) -> None:
    w.call_external("void", "free", *operands)


@_rule("ptr_add")
def _pointer_add(w: FunctionWriter, op: Computation, operands: Sequence[Term]) -> Term:
    return w.offset(operands[0], operands[1])


@_rule("load", "store", "prefetch", "atomic_load", "atomic_store", "atomic_add", "atomic_cas")
def _access(w: FunctionWriter, op: InstructionOp, operands: Sequence[Term]) -> Term | None:
    at, access, (opcode, layout, *_) = op.descriptor.addressing, op.access, op.semantic
    assert at is not None and access is not None
    # That addresses do not wrap lets LLVM vectorize a loop without testing for it.
    promise = "nusw " if w.optimized and opcode is not Opcode.PREFETCH else ""
    index = 0 if at.index is None else operands[at.index]
    pointer = w.offset(operands[at.base], index, access.scale, promise)
    pointer = w.offset(pointer, access.offset)
    values = [each for i, each in enumerate(operands) if i not in (at.base, at.index)]
    flags, type_, aligned = "volatile " * bool(op.flags), type_of(layout), f"align {layout.bytes}"
    if op.semantic.predicate == MASKED:
        return w.masked_access(opcode, layout, pointer, values, access.stream)
    match opcode:
        case Opcode.LOAD:
            return w.load(layout, pointer, access.stream, flags)
        case Opcode.STORE:
            w.store(values[0], layout, pointer, access.stream, flags)
        case Opcode.PREFETCH:
            read, keep_close, data = (Term("i32", number) for number in "031")
            w.call_external("void", "llvm.prefetch.p0", pointer, read, keep_close, data)
        case Opcode.ATOMIC_LOAD:
            return w.value(type_, f"load atomic {flags}{type_}, {pointer} acquire, {aligned}")
        case Opcode.ATOMIC_STORE:
            w.do(f"store atomic {flags}{values[0]}, {pointer} release, {aligned}")
        case Opcode.ATOMIC_ADD:
            return w.value(type_, f"atomicrmw {flags}add {pointer}, {values[0]} seq_cst, {aligned}")
        case _:
            exchange = f"cmpxchg {flags}{pointer}, {values[0]}, {values[1]} seq_cst seq_cst"
            pair = w.value(f"{{{type_}, i1}}", f"{exchange}, {aligned}")
            return w.value(type_, f"extractvalue {pair}, 0")
    return None


@_rule("gather")
def _gather(w: FunctionWriter, op: InstructionOp, operands: Sequence[Term]) -> Term:
    """As scalar loads, which beat the gather instruction on most CPUs."""
    (base, indices), access, layout = operands, op.access, _result(op)
    assert access is not None
    lanes = []
    for lane in range(layout.lanes):
        index = (
            w.value("i32", f"extractelement {indices}, i32 {lane}") if layout.lanes > 1 else indices
        )
        pointer = w.offset(base, w.cast("zext", index, "i64"), access.scale)
        flags = "volatile " * bool(op.flags)
        lanes.append(w.load(Layout(layout.element), pointer, access.stream, flags))
    return _from_lanes(w, layout, lanes)


@_rule("assert")
def _assert(w: FunctionWriter, op: InstructionOp, operands: Sequence[Term]) -> None:
    layout = op.semantic.layout
    failing = w.binary("xor", operands[0], literal(1, layout))
    w.trap_if(w.reinterpret(failing, layout, I1), op, arithmetic.ASSERTION_FAILS)


@_rule("yield")
def _yield_thread(w: FunctionWriter, op: InstructionOp, operands: Sequence[Term]) -> None:
    w.call_external("i32", "sched_yield")


@_rule("barrier", "builtin")
def _among_threads(w: FunctionWriter, op: InstructionOp, operands: Sequence[Term]) -> Term | None:
    return (threads.builtin if op.results else threads.barrier)(w, op.semantic)
