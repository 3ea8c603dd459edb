"""`test.low.core`: a small target that exists to exercise the dialect."""

from __future__ import annotations

from collections.abc import Iterator

from ren.dialects.low.descriptors import (
    Addressing,
    Descriptor,
    DescriptorSet,
    Immediate,
    RegisterClass,
    Slot,
    signed_range,
)
from ren.dialects.low.semantics import (
    I32,
    I64,
    POINTER,
    Layout,
    Opcode,
    Semantic,
    comparison,
    selection,
    uniform,
)

_F32, _V4I32 = Layout("f32"), Layout("i32", 4)
_UNITS = {"i8": Layout("i8"), "i32": I32, "i64": I64, "f32": _F32, "ptr": POINTER}


def _row(name: str, semantic: Semantic, operands: list[Slot], *results: Slot) -> Descriptor:
    return Descriptor(f"test.{name}", f"test.{name}", semantic, tuple(operands), results)


def _descriptors() -> Iterator[Descriptor]:
    word, real, pointer = Slot(("test.i32",)), Slot(("test.f32",)), Slot(("test.ptr",))
    vector, either = Slot(("test.i32",), 4), Slot(("test.i32", "test.i64"))

    constant = _row("const.i32", uniform(Opcode.CONST, I32, 0), [], word)
    constant.immediates, constant.is_constant = (Immediate("i32_value", signed_range(32)),), True
    load = _row("load.v4i32", Semantic(Opcode.LOAD, _V4I32, (POINTER,), _V4I32), [pointer], vector)
    stored = Semantic(Opcode.STORE, _V4I32, (POINTER, _V4I32), None)
    store = _row("store.v4i32", stored, [pointer, vector])
    load.addressing = store.addressing = Addressing(base=0)
    tied = _row("tied.any", uniform(Opcode.BITCAST, I64, 1), [either], either)
    tied.ties = ((0, 0),)
    yield from (constant, load, store, tied)

    for opcode in (Opcode.ADD, Opcode.MUL):
        yield _row(f"{opcode}.i32", uniform(opcode, I32, 2), [word] * 2, word)
    for opcode in (Opcode.FADD, Opcode.FSUB, Opcode.FMUL):
        yield _row(f"{opcode[1:]}.f32", uniform(opcode, _F32, 2), [real] * 2, real)
    yield _row("cmp.eq.i32", comparison("eq", I32), [word] * 2, word)
    yield _row("select.i32", selection(I32), [word] * 3, word)
    yield _row("add.v4i32", uniform(Opcode.ADD, _V4I32, 2), [vector] * 2, vector)
    yield _row("ambiguous", uniform(Opcode.CONST, I64, 0), [], either)


def build(name: str) -> DescriptorSet:
    units = {**_UNITS, "phys": I64, "special": I64}
    classes = {f"test.{each}": RegisterClass(unit) for each, unit in units.items()}
    return DescriptorSet(name, classes, list(_descriptors()))
