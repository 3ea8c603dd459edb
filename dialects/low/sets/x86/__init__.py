"""The three sets of x86: scalar, AVX2 and AVX-512. Each has all that the one before has."""

from __future__ import annotations

from functools import cache

from ren.dialects.low.descriptors import Descriptor, DescriptorSet, RegisterClass
from ren.dialects.low.semantics import I32, I64, Layout
from ren.dialects.low.sets.x86 import lanes, scalar, vector

_SCALAR = {"gpr32": I32, "gpr64": I64}
_AVX2 = {**_SCALAR, "xmm": Layout("i64", 2), "ymm": Layout("i64", 4)}
_UNITS = {
    "x86.scalar.core": _SCALAR,
    "x86.avx2.core": _AVX2,
    "x86.avx512.core": {**_AVX2, "zmm": Layout("i64", 8), "k": I64},
}


@cache
def _scalar_rows() -> list[Descriptor]:
    return list(scalar.rows())


@cache
def _vector_rows() -> list[Descriptor]:
    return [*vector.rows(), *lanes.rows()]


def build(name: str) -> DescriptorSet:
    units, rows = _UNITS[name], _scalar_rows()
    if "xmm" in units:
        rows = rows + [r for r in _vector_rows() if "zmm" in units or r.key.startswith("x86.avx2.")]
    classes = {f"x86.{each}": RegisterClass(unit) for each, unit in units.items()}
    return DescriptorSet(name, classes, rows)
