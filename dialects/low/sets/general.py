"""`ren.general`: `ren.portable`, and all else that code from MLIR's standard dialects needs."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations, permutations, product

from ren.dialects.low import libm
from ren.dialects.low.data import ALIGNMENTS, MAX_GLOBAL_BYTES
from ren.dialects.low.descriptors import (
    PORTABLE,
    Addressing,
    Descriptor,
    DescriptorSet,
    Immediate,
    bit_patterns,
    descriptor_set,
)
from ren.dialects.low.semantics import (
    I1,
    I64,
    LIBERTIES,
    MASKED,
    POINTER,
    Layout,
    Opcode,
    Semantic,
    comparison,
    uniform,
)
from ren.dialects.low.sets.families import (
    LANES,
    OFFSET,
    STREAM,
    common_rows,
    conversion_rows,
    integer_rows,
    memory_rows,
    row,
    set_of,
    uniform_rows,
)

_NARROW = ("i8", "i16")
_INTEGERS = (*_NARROW, "i32", "i64")
_FLOATS = ("f32", "f64")
_LAYOUTS = [Layout(*each) for each in product(("i1", *_INTEGERS, *_FLOATS), LANES)]


def _integer(layout: Layout) -> Iterator[Descriptor]:
    if layout.element in _NARROW:
        for family in (common_rows, integer_rows, memory_rows):
            yield from family(layout)
    yield from uniform_rows(layout, 1, Opcode.CTLZ, Opcode.CTTZ, Opcode.CTPOP)
    yield from uniform_rows(layout, 2, Opcode.MAX_U, Opcode.MIN_S, Opcode.MAX_S, Opcode.MULHI_S)
    yield from uniform_rows(layout, 2, Opcode.DIV_S, Opcode.DIV_U, Opcode.REM_S, Opcode.REM_U)


def _float(layout: Layout) -> Iterator[Descriptor]:
    yield from uniform_rows(layout, 1, Opcode.FABS, *libm.C_NAMES)
    yield from uniform_rows(layout, 2, Opcode.FDIV, Opcode.FREM, Opcode.COPYSIGN)
    yield from uniform_rows(layout, 2, Opcode.FMIN, Opcode.FMAX)
    liberties = [Immediate(name, (0, 1), default=0) for name in LIBERTIES]
    for opcode in (Opcode.FADD, Opcode.FSUB, Opcode.FMUL, Opcode.FDIV):
        semantic = uniform(opcode, layout, 2)._replace(predicate="relaxed")
        yield row(f"relaxed_{opcode}.{layout}", semantic, *liberties)
    for predicate in ("one", "ueq", "une", "ult", "ule", "ugt", "uge"):
        yield row(f"cmp.{predicate}.{layout}", comparison(predicate, layout))
    for name, arity in libm.ARITIES.items() if layout.lanes == 1 else ():
        yield row(f"{name}.{layout}", uniform(Opcode.LIBM, layout, arity)._replace(predicate=name))


def _lanes(layout: Layout) -> Iterator[Descriptor]:
    lane = Layout(layout.element)
    bits = Immediate("bits", bit_patterns(lane.bits), kind="list", length=layout.lanes)
    yield row(f"lanes.{layout}", uniform(Opcode.LANES, layout, 0), bits)
    yield row(f"extract.{layout}", Semantic(Opcode.EXTRACT, layout, (layout, I64), lane))
    yield row(f"insert.{layout}", Semantic(Opcode.INSERT, layout, (layout, lane, I64), layout))


def _masked(layout: Layout) -> Iterator[Descriptor]:
    operands, size = (layout, layout.with_element("i1"), POINTER, I64), layout.element_bits // 8
    for opcode, result in ((Opcode.LOAD, layout), (Opcode.STORE, None)):
        semantic = Semantic(opcode, layout, operands, result, MASKED)
        at = Addressing(2, 3, size, "offset", size)
        yield row(f"masked_{opcode}.{layout}", semantic, OFFSET, STREAM, at=at)


def _conversions() -> Iterator[Descriptor]:
    steps = [(Opcode.FCONVERT, old, new) for old, new in permutations(_FLOATS)]
    for narrow, wide in combinations(("i1", *_INTEGERS), 2):
        steps += [(Opcode.ZEXT, narrow, wide), (Opcode.SEXT, narrow, wide)]
        steps += [(Opcode.TRUNC, wide, narrow)]
    for integer, real in product(_INTEGERS, _FLOATS):
        steps += [(Opcode.SITOFP, integer, real), (Opcode.UITOFP, integer, real)]
        steps += [(Opcode.FPTOSI, real, integer), (Opcode.FPTOUI, real, integer)]
    return conversion_rows(steps, _LAYOUTS)


def _descriptors() -> Iterator[Descriptor]:
    for layout in _LAYOUTS:
        if layout.element != "i1":
            yield from _float(layout) if layout.is_float else _integer(layout)
        if layout.lanes > 1:
            yield from _lanes(layout)
            yield from _masked(layout) if layout.element != "i1" else ()
    yield from _conversions()
    alignment = Immediate("alignment", ALIGNMENTS, default=64)
    yield row(
        "global",
        Semantic(Opcode.GLOBAL, POINTER, (), POINTER),
        Immediate("name", kind="string"),
        Immediate("size", range(MAX_GLOBAL_BYTES + 1)),
        alignment,
        Immediate("constant", (0, 1), default=0),
        Immediate("content", kind="hex"),
    )
    yield row("alloc", Semantic(Opcode.ALLOC, POINTER, (I64,), POINTER), alignment)
    yield row("free", Semantic(Opcode.FREE, POINTER, (POINTER,), None))
    message = Immediate("message", kind="string")
    yield row("require", Semantic(Opcode.ASSERT, I1, (I1,), None), message)


def build(name: str) -> DescriptorSet:
    rows = {each.key: each for each in _descriptors()} | descriptor_set(PORTABLE).by_key
    return set_of(name, _LAYOUTS, rows.values())
