"""What an SSA value of a HEIR program stands for while it is imported.

It is a NumPy array of objects, in the shape of its type. An element is a Python integer if it is
known (a residue lies in `[0, Q)`, any other is signed), and a `Vector` if it is a polynomial.

Numbers that the compiled program computes are *packed*: the last axis is gone, and each element is
a `Vector` or `Lifted`. A plain integer of `w` bits is a residue modulo `2^w`. Vectors also stand
for scalars, whose value then fills them, and for the lanes of a body that runs on all words at
once. Tensor ops unpack a vector into `Picked` words.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray
from xdsl.dialects.builtin import IndexType, IntegerType, UnrankedMemRefType
from xdsl.ir import Attribute

from ren.support.modular import balanced
from ren.translate.heir import vectors
from ren.translate.heir.dialects.types import element_of, moduli_of, polynomial_of, shape_of
from ren.translate.heir.refusal import Refusal
from ren.translate.heir.rings import polynomial_ring, transform_ring
from ren.translate.heir.vectors import Lifted, Moduli, Picked, Vector

Value = NDArray[Any]
MAX_ELEMENTS = 1 << 22
NOT_KNOWN = "it needs a constant, and is given a value that is known only when running"


def array_of(elements: Any) -> Value:
    return np.array(elements, dtype=object)


def mapped(function: Callable[..., Any], *values: Value) -> Value:
    together = np.broadcast_arrays(*values)
    results = list(map(function, *[value.flat for value in together]))
    return array_of(results).reshape(together[0].shape)


def width_of(type_: Attribute) -> int:
    return element.bitwidth if isinstance(element := element_of(type_), IntegerType) else 64


def wrapping_moduli(type_: Attribute) -> Moduli:
    """Where a type's arithmetic wraps around."""
    if isinstance(type_, UnrankedMemRefType):
        raise Refusal(f"{type_} needs a static shape")
    return moduli_of(type_) or (1 << width_of(type_),)


def wrapped(value: int, type_: Attribute) -> int:
    """As `type_` holds it."""
    if moduli := moduli_of(type_):
        return value % prod(moduli)
    return balanced(value, 1 << width_of(type_))


def length_of(type_: Attribute) -> int:
    """How many words of each of its vectors a value has."""
    if polynomial_of(type_):
        return polynomial_ring(type_).length
    return shape_of(type_)[-1] if shape_of(type_) else 1


def admit(type_: Attribute) -> None:
    shape, plain = shape_of(type_), IntegerType | IndexType | UnrankedMemRefType
    if poly := polynomial_of(type_):
        (transform_ring if poly.is_eval else polynomial_ring)(type_)
    elif not moduli_of(type_) and not isinstance(element_of(type_), plain):
        raise Refusal(f"the type {type_} is not supported")
    if min(shape, default=1) < 1 or prod(shape) > MAX_ELEMENTS or len(shape) > 16:
        raise Refusal(f"{type_} needs a static shape, with 1 to {MAX_ELEMENTS} elements")


def packed_axes(value: Value, type_: Attribute) -> int:
    """Two, for the lift of an RNS tensor, which has an axis of limbs as well."""
    return max(0, len(shape_of(type_)) - value.ndim)


def lifted(value: int, moduli: Sequence[int], centered: bool) -> list[int]:
    return [balanced(value, modulus) if centered else value % modulus for modulus in moduli]


def unpacked(value: Value, type_: Attribute) -> Value:
    """With an element for each of the type's."""
    if not (axes := packed_axes(value, type_)):
        return value
    length = shape_of(type_)[-axes]

    def row(vector: Vector | Lifted) -> Sequence[Any]:
        known = (vector.words if isinstance(vector, Lifted) else vector).known()
        if known is None:
            if axes > 1:
                raise Refusal("it needs single limbs of a lift, and these depend on an argument")
            return [Picked(vector, place) for place in range(length)]
        if not isinstance(vector, Lifted):
            return [wrapped(word, type_) for word in known[:length]]
        limbs = [lifted(word, vector.words.moduli, vector.centered) for word in known[:length]]
        return [limb for word in limbs for limb in word]

    return array_of(list(map(row, value.flat))).reshape(shape_of(type_))


def by_rows(function: Callable[[list[Any]], Any], value: Value) -> Value:
    """With one result for each run along the last axis."""
    rows = value.reshape(-1, value.shape[-1]).tolist()
    return array_of(list(map(function, rows))).reshape(value.shape[:-1])


def filled_in(value: Value, type_: Attribute) -> Value:
    """Work on packed rows may give one integer, or one scalar, for a whole row."""
    if not (axes := packed_axes(value, type_)):
        return value
    length = shape_of(type_)[-axes]

    def vector(row: int | Vector | Lifted) -> Vector | Lifted:
        if not isinstance(row, int):
            vectors.require_length(row.n, length)
            return row
        return vectors.constants([row] * length, vectors.degree_for(length), wrapping_moduli(type_))

    return mapped(vector, value)
