"""The families of rows that Ren's own sets have, each made for one type at a time."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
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
    MADD52,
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
LOGIC = (Opcode.AND, Opcode.OR, Opcode.XOR)
_SHIFTS = (Opcode.SHL, Opcode.SHR_U, Opcode.SHR_S)
OFFSET = Immediate("offset", signed_range(48), default=0)
STREAM = Immediate("stream", range(2**16), default=0)


@cache
def register_for(layout: Layout) -> RegType:
    if layout == POINTER:
        return reg("ren.ptr")
    if layout.lanes == 1:
        return reg("ren.s", 1, layout.element)
    return reg("ren.v", 1, f"vector<{layout.lanes}x{layout.element}>")


def set_of(name: str, layouts: Iterable[Layout], rows: Iterable[Descriptor]) -> DescriptorSet:
    registers = [register_for(layout).data for layout in layouts]
    classes = {"ren.ptr": RegisterClass(POINTER, value_types=frozenset({""}))}
    for register_class in ("ren.s", "ren.v"):
        held = (each.value_type or "" for each in registers if each[0] == register_class)
        classes[register_class] = RegisterClass(I64, typed=True, value_types=frozenset(held))
    counters = register_for(I32), register_for(I64)
    return DescriptorSet(name, classes, list(rows), register_for(I1), counters)


@cache
def _slots(*layouts: Layout) -> tuple[Slot, ...]:
    registers = (register_for(layout).data for layout in layouts)
    return tuple(Slot((each.register_class,), 1, each.value_type, exact=True) for each in registers)


def row(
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


def uniform_rows(layout: Layout, arity: int, *opcodes: Opcode) -> Iterator[Descriptor]:
    return (row(f"{opcode}.{layout}", uniform(opcode, layout, arity)) for opcode in opcodes)


def common_rows(layout: Layout) -> Iterator[Descriptor]:
    if layout.is_float:
        value = Immediate("value", kind="float")
    else:
        value = Immediate("value", bit_patterns(layout.element_bits))
    lanes = Immediate("lanes", range(2 * layout.lanes), kind="list", length=layout.lanes)
    yield row(f"const.{layout}", uniform(Opcode.CONST, layout, 0), value)
    yield row(f"splat.{layout}", Semantic(Opcode.SPLAT, layout, (Layout(layout.element),), layout))
    yield row(f"select.{layout}", selection(layout))
    yield row(f"shuffle.{layout}", uniform(Opcode.SHUFFLE, layout, 2), lanes)


def integer_rows(layout: Layout) -> Iterator[Descriptor]:
    arithmetic = (Opcode.ADD, Opcode.SUB, Opcode.MUL, Opcode.MIN_U, Opcode.MULHI_U)
    yield from uniform_rows(layout, 2, *arithmetic, *LOGIC, *_SHIFTS)
    yield from uniform_rows(layout, 1, Opcode.BITREVERSE)
    if layout.element == "i64":
        yield from uniform_rows(layout, 2, Opcode.MUL_LO32)
        yield from uniform_rows(layout, 3, *MADD52)
    shift = Immediate("shift", range(layout.element_bits))
    for opcode in _SHIFTS:
        yield row(f"{opcode}_imm.{layout}", uniform(opcode, layout, 1), shift)
    for predicate in INTEGER_PREDICATES:
        yield row(f"cmp.{predicate}.{layout}", comparison(predicate, layout))


def float_rows(layout: Layout) -> Iterator[Descriptor]:
    yield from uniform_rows(layout, 1, Opcode.FNEG, Opcode.ROUND)
    yield from uniform_rows(layout, 2, Opcode.FADD, Opcode.FSUB, Opcode.FMUL)
    yield from uniform_rows(layout, 3, Opcode.FMA, Opcode.FMS, Opcode.FNMA)
    for predicate in ("olt", "ole", "oeq", "ogt", "oge"):
        yield row(f"cmp.{predicate}.{layout}", comparison(predicate, layout))


def conversion_rows(
    steps: Iterable[tuple[Opcode, str, str]], layouts: Iterable[Layout]
) -> Iterator[Descriptor]:
    """Each step for any number of lanes, and bitcasts between the layouts of one size."""
    rows = [(op, Layout(old, n), Layout(new, n)) for (op, old, new), n in product(steps, LANES)]
    sized = [(layout, layout.bits) for layout in layouts if layout.element != "i1"]
    rows += [(Opcode.BITCAST, a, b) for (a, m), (b, n) in permutations(sized, 2) if m == n]
    for opcode, source, result in rows:
        yield row(f"{opcode}.{source}.{result}", conversion(opcode, source, result))


def access_row(opcode: Opcode, layout: Layout, values: int, *immediates: Immediate) -> Descriptor:
    """`values` operands of type `layout`, and then a pointer and an index that counts elements."""
    size = layout.element_bits // 8
    result = None if opcode in (Opcode.STORE, Opcode.ATOMIC_STORE) else layout
    semantic = Semantic(opcode, layout, (*[layout] * values, POINTER, I64), result)
    at = Addressing(values, values + 1, size, "offset", size)
    return row(f"{opcode}.{layout}", semantic, OFFSET, *immediates, at=at)


def memory_rows(layout: Layout) -> Iterator[Descriptor]:
    yield access_row(Opcode.LOAD, layout, 0, STREAM)
    yield access_row(Opcode.STORE, layout, 1, STREAM)
    if layout != POINTER:
        gather = Semantic(Opcode.GATHER, layout, (POINTER, layout.with_element("i32")), layout)
        yield row(f"gather.{layout}", gather, STREAM, at=Addressing(0, 1, layout.element_bits // 8))
