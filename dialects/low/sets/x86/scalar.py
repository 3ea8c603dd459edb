"""The instructions of x86 on its general registers."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from ren.dialects.low.descriptors import Descriptor, Immediate, bit_patterns
from ren.dialects.low.formulas import Input, constant, formula, uniform_step
from ren.dialects.low.semantics import (
    I1,
    I32,
    I64,
    INTEGER_PREDICATES,
    Layout,
    Opcode,
    Semantic,
    Step,
    comparison,
    uniform,
)
from ren.dialects.low.sets.x86.rows import DISPLACEMENT, SCALE, accesses, row

_BINARY = {"add": "add", "sub": "sub", "imul": "mul", "and": "and", "or": "or", "xor": "xor"}
_SHIFTS = {"shl": Opcode.SHL, "shr": Opcode.SHR_U, "sar": Opcode.SHR_S}


def _row(mnemonic: str, semantic: Semantic, *immediates: Immediate) -> Descriptor:
    return row(f"scalar.{mnemonic}", mnemonic, semantic, *immediates)


def _arithmetic(width: str, layout: Layout) -> Iterator[Descriptor]:
    for name, opcode in _BINARY.items():
        yield _row(f"{name}.{width}", uniform(Opcode(opcode), layout, 2))
    shift = Immediate("shift", range(layout.bits))
    for name, opcode in _SHIFTS.items():
        yield _row(f"{name}.imm.{width}", uniform(opcode, layout, 1), shift)


def _moves(width: str, layout: Layout) -> Iterator[Descriptor]:
    for name, semantic, immediates, at in accesses(layout):
        yield replace(_row(f"mov.{name}.{width}", semantic, *immediates), addressing=at)
    bits = Immediate(f"imm{layout.bits}", bit_patterns(layout.bits))
    literal = _row(f"movimm.{width}", uniform(Opcode.CONST, layout, 0), bits)
    yield replace(literal, mnemonic=f"mov.imm{layout.bits}", is_constant=True)


def _address(layout: Layout, arity: int, disp32: int, scale: int = 1) -> Step:
    """The last operand is the index."""
    total: Input = uniform_step(Opcode.MUL, layout, arity - 1, constant(scale, layout))
    if arity == 2:
        total = uniform_step(Opcode.ADD, layout, 0, total)
    return uniform_step(Opcode.ADD, layout, total, constant(disp32, layout))


def _addresses(width: str, layout: Layout) -> Iterator[Descriptor]:
    suffix = "" if layout == I64 else f".{width}"
    yield row(f"scalar.lea.add.{width}", f"lea{suffix}", uniform(Opcode.ADD, layout, 2))
    for name, arity, scale in (("disp", 1, ()), ("scale", 1, (SCALE,)), ("add_scale", 2, (SCALE,))):
        semantic = formula(uniform(Opcode.ADD, layout, arity), partial(_address, layout, arity))
        key = f"scalar.lea.{name}.{width}"
        yield row(key, f"lea.{name}{suffix}", semantic, DISPLACEMENT, *scale)


def rows() -> Iterator[Descriptor]:
    yield _row("assert.gpr32", Semantic(Opcode.ASSERT, I1, (I1,), None))
    for width, layout in (("gpr32", I32), ("gpr64", I64)):
        yield from (replace(each, overwrites=((0, 0),)) for each in _arithmetic(width, layout))
        for predicate in INTEGER_PREDICATES:
            yield _row(f"cmp.{predicate}.{width}", comparison(predicate, layout))
        yield from _moves(width, layout)
        yield from _addresses(width, layout)
