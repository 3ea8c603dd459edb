"""The instructions of AVX2 and AVX-512 that work lane by lane, and those on masks and memory."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import product

from ren.dialects.low.descriptors import Descriptor, Slot
from ren.dialects.low.formulas import constant, extract, formula, insert, step, uniform_step
from ren.dialects.low.semantics import (
    IN_RANGE,
    INTEGER_PREDICATES,
    MADD52,
    Layout,
    Opcode,
    Step,
    comparison,
    selection,
    uniform,
)
from ren.dialects.low.sets.x86.rows import (
    FLOATS,
    INTEGERS,
    accesses,
    at_every_width,
    row,
    vector_row,
)

# A stem, its opcode, the elements that AVX2 has it for, and those that AVX-512 adds.
_INTEGER_FAMILIES = (
    ("vpadd", Opcode.ADD, "bwdq", ""),
    ("vpsub", Opcode.SUB, "bwdq", ""),
    ("vpmull", Opcode.MUL, "wd", "q"),
    ("vpmulud", Opcode.MUL_LO32, "q", ""),
    ("vpmins", Opcode.MIN_S, "bwd", "q"),
    ("vpmaxs", Opcode.MAX_S, "bwd", "q"),
    ("vpminu", Opcode.MIN_U, "bwd", "q"),
    ("vpmaxu", Opcode.MAX_U, "bwd", "q"),
    ("vpand", Opcode.AND, "", "dq"),
    ("vpor", Opcode.OR, "", "dq"),
    ("vpxor", Opcode.XOR, "", "dq"),
    ("vpsllv", Opcode.SHL, "dq", "w"),
    ("vpsrlv", Opcode.SHR_U, "dq", "w"),
    ("vpsrav", Opcode.SHR_S, "d", "wq"),
)
_LOGIC = (Opcode.AND, Opcode.OR, Opcode.XOR)
_FLOAT_FAMILIES = {
    "vadd": Opcode.FADD,
    "vsub": Opcode.FSUB,
    "vmul": Opcode.FMUL,
    "vdiv": Opcode.FDIV,
}
_FUSED_ORDERS = {"132": (0, 2, 1), "213": (1, 0, 2), "231": (1, 2, 0)}
"""The digits name the two factors and then the addend, counting operands from 1."""
_FLOAT_PREDICATES = (
    *(kind + order for kind in "ou" for order in ("eq", "ne", "lt", "le", "gt", "ge")),
    *("ord", "uno"),
)


def _shift(opcode: Opcode, layout: Layout) -> Step:
    """x86 does not reduce the count: from the width on, every bit is shifted out."""
    bits = layout.element_bits
    if opcode is Opcode.SHR_S:
        count = uniform_step(Opcode.MIN_U, layout, 1, constant(bits - 1, layout))
        return uniform_step(opcode, layout, 0, count)
    fits = step(comparison("ult", layout), 1, constant(bits, layout))
    shifted = step(uniform(opcode, layout, 2)._replace(predicate=IN_RANGE), 0, 1)
    return step(selection(layout), fits, shifted, constant(0, layout))


def _integer(letter: str, layout: Layout) -> Iterator[Descriptor]:
    for stem, opcode, older, newer in _INTEGER_FAMILIES:
        if letter in older + newer:
            semantic = uniform(opcode, layout, 2)
            if stem.endswith("v"):
                semantic = formula(semantic, partial(_shift, opcode, layout))
            yield vector_row(stem + letter, semantic, avx512=letter in newer)
    if letter == "q" and layout.bits < 512:
        yield from (vector_row(f"vp{each}", uniform(each, layout, 2)) for each in _LOGIC)
    for half, opcode in zip("lh", MADD52, strict=True) if letter == "q" else ():
        fused = vector_row(f"vpmadd52{half}uq", uniform(opcode, layout, 3), avx512=True)
        yield replace(fused, overwrites=((0, 0),))
    for predicate in INTEGER_PREDICATES:
        name = f"vpcmp{'u' * predicate.startswith('u')}{letter}.{predicate}"
        yield vector_row(name, comparison(predicate, layout), avx512=True)
    yield vector_row(f"vpblendm{letter}", selection(layout), avx512=True)
    yield from _moves(f"vmovdqu{layout.element_bits}", layout, avx512=letter != "d")


def _low_lane(opcode: Opcode, layout: Layout, order: Sequence[int]) -> Step:
    """The other lanes are those of the first operand."""
    inputs = (extract(layout, operand, 0) for operand in order)
    return insert(layout, 0, uniform_step(opcode, Layout(layout.element), *inputs), 0)


def _float_rows(
    stem: str, letter: str, opcode: Opcode, layout: Layout, order: Sequence[int]
) -> Iterator[Descriptor]:
    """The packed form and, on an `xmm`, the scalar one. `order` is that of the opcode's inputs."""
    packed = plain = uniform(opcode, layout, len(order))
    if list(order) != sorted(order):
        packed = formula(plain, partial(uniform_step, opcode, layout, *order))
    yield vector_row(f"{stem}p{letter}", packed)
    if layout.bits == 128:
        low = formula(plain, partial(_low_lane, opcode, layout, order))
        yield vector_row(f"{stem}s{letter}", low)


def _float(letter: str, layout: Layout) -> Iterator[Descriptor]:
    for stem, opcode in _FLOAT_FAMILIES.items():
        yield from _float_rows(stem, letter, opcode, layout, (0, 1))
    for digits, order in _FUSED_ORDERS.items():
        fused = _float_rows(f"vfmadd{digits}", letter, Opcode.FMA, layout, order)
        yield from (replace(each, overwrites=((0, 0),)) for each in fused)
    for predicate in _FLOAT_PREDICATES:
        yield vector_row(f"vcmpp{letter}.{predicate}", comparison(predicate, layout), avx512=True)
    yield vector_row(f"vblendmp{letter}", selection(layout), avx512=True)
    if layout.bits == 128:
        yield from _moves(f"vmovs{letter}", Layout(layout.element))


def _moves(stem: str, layout: Layout, avx512: bool = False) -> Iterator[Descriptor]:
    for name, semantic, immediates, at in accesses(layout):
        move = vector_row(f"{stem}.{name}", semantic, *immediates, avx512=avx512)
        yield replace(move, addressing=at)


def _masks() -> Iterator[Descriptor]:
    """A narrow one clears the bits above its own."""
    mask = Slot(("x86.k",))
    for opcode, (letter, element) in product(_LOGIC, INTEGERS.items()):
        name = f"k{opcode}{letter}"
        logic = row(f"avx512.{name}", name, uniform(opcode, Layout(element), 2))
        yield replace(logic, operands=(mask, mask), results=(mask,))


def rows() -> Iterator[Descriptor]:
    for letter, layout in at_every_width(INTEGERS):
        yield from _integer(letter, layout)
    for letter, layout in at_every_width(FLOATS):
        yield from _float(letter, layout)
    yield from _masks()
