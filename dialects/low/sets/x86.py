"""`x86.scalar.core`, and the two sets that add vector register classes to it."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache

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
    uniform,
)

_SCALAR = {"gpr32": I32, "gpr64": I64}
_AVX2 = {**_SCALAR, "xmm": Layout("i64", 2), "ymm": Layout("i64", 4)}
_UNITS = {
    "x86.scalar.core": _SCALAR,
    "x86.avx2.core": _AVX2,
    "x86.avx512.core": {**_AVX2, "zmm": Layout("i64", 8), "k": I64},
}
_BINARY = {"add": "add", "sub": "sub", "imul": "mul", "and": "and", "or": "or", "xor": "xor"}
_SHIFTS = {"shl": Opcode.SHL, "shr": Opcode.SHR_U, "sar": Opcode.SHR_S}


def _slot(layout: Layout) -> Slot:
    return Slot(("x86.gpr64" if layout.bits == 64 else "x86.gpr32",))


def _row(
    mnemonic: str, semantic: Semantic, *immediates: Immediate, at: Addressing | None = None
) -> Descriptor:
    in_place = semantic.opcode not in (Opcode.CMP, Opcode.LOAD, Opcode.STORE, Opcode.ASSERT)
    return Descriptor(
        f"x86.scalar.{mnemonic}",
        mnemonic,
        semantic,
        tuple(map(_slot, semantic.operands)),
        (_slot(semantic.result),) if semantic.result else (),
        immediates,
        overwrites=((0, 0),) if in_place else (),
        addressing=at,
    )


def _moves(width: str, layout: Layout) -> Iterator[Descriptor]:
    displacement, scale = Immediate("disp32", signed_range(32)), Immediate("scale", (1, 2, 4, 8))
    for opcode, value, result in ((Opcode.LOAD, (), layout), (Opcode.STORE, (layout,), None)):
        base = len(value)
        direct = Semantic(opcode, layout, (*value, POINTER), result)
        yield _row(
            f"mov.{opcode}.{width}", direct, displacement, at=Addressing(base, offset="disp32")
        )
        indexed = Semantic(opcode, layout, (*value, POINTER, I64), result)
        at = Addressing(base, base + 1, "scale", "disp32")
        yield _row(f"mov.{opcode}.indexed.{width}", indexed, displacement, scale, at=at)
    yield Descriptor(
        f"x86.scalar.movimm.{width}",
        f"mov.imm{layout.bits}",
        uniform(Opcode.CONST, layout, 0),
        (),
        (_slot(layout),),
        (Immediate(f"imm{layout.bits}", bit_patterns(layout.bits)),),
        is_constant=True,
    )


@cache
def _descriptors() -> list[Descriptor]:
    rows = [_row("assert.gpr32", Semantic(Opcode.ASSERT, I1, (I1,), None))]
    for width, layout in _SCALAR.items():
        shift = Immediate("shift", range(layout.bits))
        for name, opcode in _BINARY.items():
            rows.append(_row(f"{name}.{width}", uniform(Opcode(opcode), layout, 2)))
        for name, opcode in _SHIFTS.items():
            rows.append(_row(f"{name}.imm.{width}", uniform(opcode, layout, 1), shift))
        rows += [
            _row(f"cmp.{each}.{width}", comparison(each, layout)) for each in INTEGER_PREDICATES
        ]
        rows += _moves(width, layout)
    return rows


def build(name: str) -> DescriptorSet:
    classes = {f"x86.{each}": RegisterClass(unit) for each, unit in _UNITS[name].items()}
    return DescriptorSet(name, classes, _descriptors())
