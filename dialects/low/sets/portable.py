"""`ren.portable`: the scalar and vector instructions in which kernels are generated."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from itertools import product

from ren.dialects.low.descriptors import (
    Addressing,
    Descriptor,
    DescriptorSet,
)
from ren.dialects.low.semantics import (
    I64,
    POINTER,
    Layout,
    Opcode,
    Semantic,
    selection,
)
from ren.dialects.low.sets.families import (
    LANES,
    LOGIC,
    OFFSET,
    access_row,
    common_rows,
    conversion_rows,
    float_rows,
    integer_rows,
    memory_rows,
    register_for,
    row,
    set_of,
    uniform_rows,
)
from ren.dialects.low.types import RegType

_INTEGERS = ("i32", "i64")
_FLOATS = ("f32", "f64")
_LAYOUTS = [Layout(*each) for each in product(("i1", *_INTEGERS, *_FLOATS), LANES)]


@cache
def portable_type(suffix: str | Layout) -> RegType:
    """The register type for a suffix such as `i64`, `v4f64` or `ptr`."""
    parts = re.fullmatch(r"(?:v(\d+))?(\w+)", str(suffix))
    layout = Layout(parts[2], int(parts[1] or 1)) if parts else None
    if layout is None or layout not in (POINTER, *_LAYOUTS):
        raise ValueError(f"ren.portable has no type '{suffix}'")
    return register_for(layout)


def _conversions() -> Iterator[Descriptor]:
    steps = [(Opcode.ZEXT, "i32", "i64"), (Opcode.TRUNC, "i64", "i32")]
    steps += [(Opcode.ZEXT, "i1", integer) for integer in _INTEGERS]
    for integer, real in product(_INTEGERS, _FLOATS):
        steps += [(Opcode.SITOFP, integer, real), (Opcode.FPTOSI, real, integer)]
    return conversion_rows(steps, _LAYOUTS)


def _descriptors() -> Iterator[Descriptor]:
    for layout in _LAYOUTS:
        yield from common_rows(layout)
        if layout.element == "i1":
            yield from uniform_rows(layout, 2, *LOGIC)
            yield row(f"assert.{layout}", Semantic(Opcode.ASSERT, layout, (layout,), None))
        else:
            yield from float_rows(layout) if layout.is_float else integer_rows(layout)
            yield from memory_rows(layout)
    yield from _conversions()
    yield from memory_rows(POINTER)
    yield row("select.ptr", selection(POINTER))
    yield row("ptr_add", Semantic(Opcode.PTR_ADD, POINTER, (POINTER, I64), POINTER))
    prefetch = Semantic(Opcode.PREFETCH, Layout("i8"), (POINTER, I64), None)
    yield row("prefetch", prefetch, OFFSET, at=Addressing(0, 1, 1, "offset"))
    yield access_row(Opcode.ATOMIC_LOAD, I64, 0)
    yield access_row(Opcode.ATOMIC_STORE, I64, 1)
    yield access_row(Opcode.ATOMIC_ADD, I64, 1)
    yield access_row(Opcode.ATOMIC_CAS, I64, 2)  # the expected value, then the new one
    yield row("yield", Semantic(Opcode.YIELD, I64, (), None))
    yield row("barrier", Semantic(Opcode.BARRIER, I64, (), None))


def build(name: str) -> DescriptorSet:
    return set_of(name, _LAYOUTS, _descriptors())
