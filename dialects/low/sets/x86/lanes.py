"""The instructions of AVX2 and AVX-512 that move values between lanes."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from ren.dialects.low.descriptors import Descriptor, Immediate
from ren.dialects.low.formulas import constant, extract, formula, insert, shuffle
from ren.dialects.low.semantics import Layout, Opcode, Semantic, Step
from ren.dialects.low.sets.x86.rows import (
    FLOATS,
    INTEGERS,
    VECTOR_REGISTERS,
    at_every_width,
    filling,
    vector_row,
)

_CONTROL = Immediate("control", range(256))
# The end of a mnemonic, the bits of an element, of a part, and of the registers that have parts.
_PARTS = (
    ("128", 64, 128, (256,)),
    ("32x4", 32, 128, (256, 512)),
    ("64x2", 64, 128, (256, 512)),
    ("32x8", 32, 256, (512,)),
    ("64x4", 64, 256, (512,)),
)


def _row(
    name: str,
    operands: tuple[Layout, ...],
    result: Layout,
    steps: Callable[..., Step],
    immediate: Immediate,
    avx512: bool = False,
) -> Descriptor:
    semantic = formula(Semantic(Opcode.SHUFFLE, operands[0], operands, result), steps)
    return replace(vector_row(name, semantic, immediate, avx512=avx512), positional=True)


def _broadcast(name: str, layout: Layout) -> Descriptor:
    return vector_row(name, Semantic(Opcode.SPLAT, layout, (Layout(layout.element),), layout))


def _one_lane(letter: str, layout: Layout) -> Iterator[Descriptor]:
    element, lane = Layout(layout.element), Immediate("lane", range(layout.lanes))
    read = _row(f"vpextr{letter}", (layout,), element, partial(extract, layout, 0), lane)
    yield replace(read, key=f"x86.avx2.vpextr{letter}.gpr{max(32, element.bits)}.xmm")
    yield _row(f"vpinsr{letter}", (layout, element), layout, partial(insert, layout, 0, 1), lane)


def _permuted(layout: Layout, control: int) -> Step:
    """Within each 128 bits. Four lanes reuse the same 2-bit fields; pairs take a bit for each."""
    lanes = range(layout.lanes)
    if layout.element_bits == 32:
        return shuffle(layout, 0, 0, (at & ~3 | control >> 2 * (at & 3) & 3 for at in lanes))
    return shuffle(layout, 0, 0, (at & ~1 | control >> at & 1 for at in lanes))


def _float_inserted(layout: Layout, control: int) -> Step:
    """From the top of `control`: the lane to read, the lane to write, and a mask of zeros."""
    source, target = control >> 6, control >> 4 & 3
    merged = shuffle(layout, 0, 1, (4 + source if at == target else at for at in range(4)))
    kept = (4 + at if control >> at & 1 else at for at in range(4))
    return shuffle(layout, merged, constant(0, layout), kept)


def _part(whole: Layout, part: Layout, lane: int) -> Step:
    return shuffle(whole, 0, 0, range(lane * part.lanes, (lane + 1) * part.lanes))


def _part_inserted(whole: Layout, part: Layout, lane: int) -> Step:
    lanes = range(whole.lanes)
    repeated = shuffle(part, 1, 1, (at % part.lanes for at in lanes))
    return shuffle(
        whole, 0, repeated, (at + whole.lanes * (at // part.lanes == lane) for at in lanes)
    )


def _parts(name: str, whole: Layout, part: Layout, avx512: bool) -> Iterator[Descriptor]:
    lane = Immediate("lane", range(whole.lanes // part.lanes))
    read, write = partial(_part, whole, part), partial(_part_inserted, whole, part)
    # An extraction is named after its result too, and AVX2 has only one source for it.
    extraction = f"vextract{name}.{VECTOR_REGISTERS[part.bits]}"
    made = _row(extraction, (whole,), part, read, lane, avx512)
    yield made if avx512 else replace(made, mnemonic=extraction)
    yield _row(f"vinsert{name}", (whole, part), whole, write, lane, avx512)


def rows() -> Iterator[Descriptor]:
    for letter, layout in at_every_width(INTEGERS):
        yield _broadcast(f"vpbroadcast{letter}", layout)
        if layout.bits == 128:
            yield from _one_lane(letter, layout)
        if letter == "d":
            yield _row("vpshufd", (layout,), layout, partial(_permuted, layout), _CONTROL)
    for letter, layout in at_every_width(FLOATS):
        if layout.lanes > 2:
            yield _broadcast(f"vbroadcasts{letter}", layout)
        yield _row(f"vpermilp{letter}", (layout,), layout, partial(_permuted, layout), _CONTROL)
    four = Layout("f32", 4)
    yield _row("vinsertps", (four, four), four, partial(_float_inserted, four), _CONTROL)
    for ending, element_bits, part_bits, registers in _PARTS:
        for kind, bits in ((kind, bits) for kind in "fi" for bits in registers):
            whole, part = (filling(each, f"{kind}{element_bits}") for each in (bits, part_bits))
            yield from _parts(kind + ending, whole, part, avx512=ending != "128")
