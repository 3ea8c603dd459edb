"""How the rows of x86 are named, and which registers they take."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from itertools import product

from ren.dialects.low.descriptors import Addressing, Descriptor, Immediate, Slot, signed_range
from ren.dialects.low.semantics import ELEMENT_BITS, I64, POINTER, Layout, Opcode, Semantic

VECTOR_REGISTERS = {128: "xmm", 256: "ymm", 512: "zmm"}
INTEGERS = {"b": "i8", "w": "i16", "d": "i32", "q": "i64"}
FLOATS = {"s": "f32", "d": "f64"}
"""Elements, by the letter that ends a mnemonic."""
DISPLACEMENT, SCALE = Immediate("disp32", signed_range(32)), Immediate("scale", (1, 2, 4, 8))


def filling(bits: int, element: str) -> Layout:
    return Layout(element, bits // ELEMENT_BITS[element])


def at_every_width(elements: dict[str, str]) -> Iterator[tuple[str, Layout]]:
    for (letter, element), bits in product(elements.items(), VECTOR_REGISTERS):
        yield letter, filling(bits, element)


@cache
def slot(layout: Layout) -> Slot:
    """The register that holds it. A lone float is the low lane of an `xmm`."""
    if layout.lanes > 1:
        name = "k" if layout.element == "i1" else VECTOR_REGISTERS[layout.bits]
    else:
        name = "xmm" if layout.is_float else "gpr64" if layout.bits == 64 else "gpr32"
    return Slot((f"x86.{name}",))


def row(key: str, mnemonic: str, semantic: Semantic, *immediates: Immediate) -> Descriptor:
    results = (slot(semantic.result),) if semantic.result else ()
    operands = tuple(map(slot, semantic.operands))
    return Descriptor(f"x86.{key}", mnemonic, semantic, operands, results, immediates)


def vector_row(
    name: str, semantic: Semantic, *immediates: Immediate, avx512: bool = False
) -> Descriptor:
    """It is in AVX2 too, unless it says otherwise or needs a `zmm`, which its mnemonic omits."""
    register = VECTOR_REGISTERS.get(semantic.layout.bits, "xmm")
    extension = "avx512" if avx512 or register == "zmm" else "avx2"
    mnemonic = name if register == "zmm" else f"{name}.{register}"
    return row(f"{extension}.{name}.{register}", mnemonic, semantic, *immediates)


def accesses(layout: Layout) -> Iterator[tuple[str, Semantic, tuple[Immediate, ...], Addressing]]:
    """The loads and stores of it, each with its part of a mnemonic."""
    for opcode, value, result in ((Opcode.LOAD, (), layout), (Opcode.STORE, (layout,), None)):
        base = len(value)
        direct = Semantic(opcode, layout, (*value, POINTER), result)
        yield opcode, direct, (DISPLACEMENT,), Addressing(base, offset="disp32")
        indexed = Semantic(opcode, layout, (*value, POINTER, I64), result)
        at = Addressing(base, base + 1, "scale", "disp32")
        yield f"{opcode}.indexed", indexed, (DISPLACEMENT, SCALE), at
