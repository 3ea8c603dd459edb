"""`ren.portable`: the scalar and vector instructions in which kernels are generated."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from itertools import permutations, product

from ren.dialects.low.descriptors import (
    Addressing,
    Descriptor,
    DescriptorSet,
    Immediate,
    RegisterClass,
    Slot,
    bit_patterns,
    signed_range,
)
from ren.dialects.low.semantics import (
    I1,
    I32,
    I64,
    INTEGER_PREDICATES,
    POINTER,
    Layout,
    Opcode,
    Semantic,
    comparison,
    conversion,
    selection,
    uniform,
)
from ren.dialects.low.types import RegType, reg

LANES = (1, 2, 4, 8, 16, 32)
_INTEGERS = ("i32", "i64")
_FLOATS = ("f32", "f64")
_LAYOUTS = [Layout(*each) for each in product(("i1", *_INTEGERS, *_FLOATS), LANES)]
_LOGIC = (Opcode.AND, Opcode.OR, Opcode.XOR)
_SHIFTS = (Opcode.SHL, Opcode.SHR_U, Opcode.SHR_S)
_OFFSET = Immediate("offset", signed_range(48), default=0)
_STREAM = Immediate("stream", range(2**16), default=0)


@cache
def portable_type(suffix: str | Layout) -> RegType:
    """The register type for a suffix such as `i64`, `v4f64` or `ptr`."""
    parts = re.fullmatch(r"(?:v(\d+))?(\w+)", str(suffix))
    layout = Layout(parts[2], int(parts[1] or 1)) if parts else None
    if layout == POINTER:
        return reg("ren.ptr")
    if layout is None or layout not in _LAYOUTS:
        raise ValueError(f"ren.portable has no type '{suffix}'")
    if layout.lanes == 1:
        return reg("ren.s", 1, layout.element)
    return reg("ren.v", 1, f"vector<{layout.lanes}x{layout.element}>")


@cache
def _slots(*layouts: Layout) -> tuple[Slot, ...]:
    registers = (portable_type(layout).data for layout in layouts)
    return tuple(Slot((each.register_class,), 1, each.value_type, exact=True) for each in registers)


def _row(
    mnemonic: str, semantic: Semantic, *immediates: Immediate, at: Addressing | None = None
) -> Descriptor:
    return Descriptor(
        f"ren.{mnemonic}",
        mnemonic,
        semantic,
        _slots(*semantic.operands),
        _slots(semantic.result) if semantic.result else (),
        immediates,
        is_constant=semantic.opcode is Opcode.CONST,
        addressing=at,
    )


def _uniform(layout: Layout, arity: int, *opcodes: Opcode) -> Iterator[Descriptor]:
    return (_row(f"{opcode}.{layout}", uniform(opcode, layout, arity)) for opcode in opcodes)


def _common(layout: Layout) -> Iterator[Descriptor]:
    if layout.is_float:
        value = Immediate("value", kind="float")
    else:
        value = Immediate("value", bit_patterns(layout.element_bits))
    lanes = Immediate("lanes", range(2 * layout.lanes), kind="list", length=layout.lanes)
    yield _row(f"const.{layout}", uniform(Opcode.CONST, layout, 0), value)
    yield _row(f"splat.{layout}", Semantic(Opcode.SPLAT, layout, (Layout(layout.element),), layout))
    yield _row(f"select.{layout}", selection(layout))
    yield _row(f"shuffle.{layout}", uniform(Opcode.SHUFFLE, layout, 2), lanes)


def _integer(layout: Layout) -> Iterator[Descriptor]:
    arithmetic = (Opcode.ADD, Opcode.SUB, Opcode.MUL, Opcode.MIN_U, Opcode.MULHI_U)
    yield from _uniform(layout, 2, *arithmetic, *_LOGIC, *_SHIFTS)
    yield from _uniform(layout, 1, Opcode.BITREVERSE)
    if layout.element == "i64":
        yield from _uniform(layout, 2, Opcode.MUL_LO32)
    shift = Immediate("shift", range(layout.element_bits))
    for opcode in _SHIFTS:
        yield _row(f"{opcode}_imm.{layout}", uniform(opcode, layout, 1), shift)
    for predicate in INTEGER_PREDICATES:
        yield _row(f"cmp.{predicate}.{layout}", comparison(predicate, layout))


def _float(layout: Layout) -> Iterator[Descriptor]:
    yield from _uniform(layout, 1, Opcode.FNEG, Opcode.ROUND)
    yield from _uniform(layout, 2, Opcode.FADD, Opcode.FSUB, Opcode.FMUL)
    yield from _uniform(layout, 3, Opcode.FMA, Opcode.FMS, Opcode.FNMA)
    for predicate in ("olt", "ole", "oeq", "ogt", "oge"):
        yield _row(f"cmp.{predicate}.{layout}", comparison(predicate, layout))


def _conversions() -> Iterator[Descriptor]:
    steps = [(Opcode.ZEXT, "i32", "i64"), (Opcode.TRUNC, "i64", "i32")]
    steps += [(Opcode.ZEXT, "i1", integer) for integer in _INTEGERS]
    for integer, real in product(_INTEGERS, _FLOATS):
        steps += [(Opcode.SITOFP, integer, real), (Opcode.FPTOSI, real, integer)]
    rows = [(op, Layout(old, n), Layout(new, n)) for (op, old, new), n in product(steps, LANES)]
    sized = [(layout, layout.bits) for layout in _LAYOUTS if layout.element != "i1"]
    rows += [(Opcode.BITCAST, a, b) for (a, m), (b, n) in permutations(sized, 2) if m == n]
    for opcode, source, result in rows:
        yield _row(f"{opcode}.{source}.{result}", conversion(opcode, source, result))


def _access(opcode: Opcode, layout: Layout, values: int, *immediates: Immediate) -> Descriptor:
    """`values` operands of type `layout`, and then a pointer and an index that counts elements."""
    size = layout.element_bits // 8
    result = None if opcode in (Opcode.STORE, Opcode.ATOMIC_STORE) else layout
    semantic = Semantic(opcode, layout, (*[layout] * values, POINTER, I64), result)
    at = Addressing(values, values + 1, size, "offset", size)
    return _row(f"{opcode}.{layout}", semantic, _OFFSET, *immediates, at=at)


def _memory(layout: Layout) -> Iterator[Descriptor]:
    yield _access(Opcode.LOAD, layout, 0, _STREAM)
    yield _access(Opcode.STORE, layout, 1, _STREAM)
    if layout != POINTER:
        gather = Semantic(Opcode.GATHER, layout, (POINTER, layout.with_element("i32")), layout)
        yield _row(
            f"gather.{layout}", gather, _STREAM, at=Addressing(0, 1, layout.element_bits // 8)
        )


def _descriptors() -> Iterator[Descriptor]:
    for layout in _LAYOUTS:
        yield from _common(layout)
        if layout.element == "i1":
            yield from _uniform(layout, 2, *_LOGIC)
            yield _row(f"assert.{layout}", Semantic(Opcode.ASSERT, layout, (layout,), None))
        else:
            yield from _float(layout) if layout.is_float else _integer(layout)
            yield from _memory(layout)
    yield from _conversions()
    yield from _memory(POINTER)
    yield _row("select.ptr", selection(POINTER))
    yield _row("ptr_add", Semantic(Opcode.PTR_ADD, POINTER, (POINTER, I64), POINTER))
    prefetch = Semantic(Opcode.PREFETCH, Layout("i8"), (POINTER, I64), None)
    yield _row("prefetch", prefetch, _OFFSET, at=Addressing(0, 1, 1, "offset"))
    yield _access(Opcode.ATOMIC_LOAD, I64, 0)
    yield _access(Opcode.ATOMIC_STORE, I64, 1)
    yield _access(Opcode.ATOMIC_ADD, I64, 1)
    yield _access(Opcode.ATOMIC_CAS, I64, 2)  # the expected value, then the new one
    yield _row("yield", Semantic(Opcode.YIELD, I64, (), None))
    yield _row("barrier", Semantic(Opcode.BARRIER, I64, (), None))


def build(name: str) -> DescriptorSet:
    registers = [portable_type(layout).data for layout in _LAYOUTS]
    classes = {"ren.ptr": RegisterClass(POINTER, value_types=frozenset({""}))}
    for register_class in ("ren.s", "ren.v"):
        held = (each.value_type or "" for each in registers if each[0] == register_class)
        classes[register_class] = RegisterClass(I64, typed=True, value_types=frozenset(held))
    return DescriptorSet(
        name,
        classes,
        list(_descriptors()),
        condition=portable_type(I1),
        counters=(portable_type(I32), portable_type(I64)),
    )
