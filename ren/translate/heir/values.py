"""What an SSA value of a HEIR program stands for while it is imported.

It is a NumPy array of objects, in the shape of its type. An element is a Python integer if it is
known (a residue lies in `[0, Q)`, any other is signed), and `Words` if it is a polynomial.

Coefficients that the compiled program computes are *packed*: the last axis is gone, and the
elements are `Words` or `Lifted`. These also stand for scalars: in the body of
`apply_coefficientwise`, and for an argument, whose value then fills them.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray
from xdsl.dialects.builtin import IndexType, IntegerType, UnrankedMemRefType
from xdsl.ir import Attribute

from ren.ir import Node, Op
from ren.ir.function import Function
from ren.ring import Domain, RingSpec
from ren.support.modular import balanced, crt_basis
from ren.translate.heir.dialects.syntax import spell_terms
from ren.translate.heir.dialects.types import Ring, element_of, moduli_of, polynomial_of, shape_of
from ren.translate.heir.words import Lifted, Words

Value = NDArray[Any]
MAX_ELEMENTS = 1 << 22


class Refusal(Exception):
    """Why something cannot be imported. Whoever catches it knows the op."""

    def __init__(self, reason: str, ring: Ring | None = None) -> None:
        super().__init__(reason)
        self.ring = ring


def array_of(elements: Any) -> Value:
    return np.array(elements, dtype=object)


def mapped(function: Callable[..., Any], *values: Value) -> Value:
    together = np.broadcast_arrays(*values)
    results = list(map(function, *[value.flat for value in together]))
    return array_of(results).reshape(together[0].shape)


def from_residues(residues: Sequence[int], moduli: Sequence[int]) -> int:
    return sum(r * b for r, b in zip(residues, crt_basis(moduli), strict=True)) % prod(moduli)


def width_of(type_: Attribute) -> int:
    return element.bitwidth if isinstance(element := element_of(type_), IntegerType) else 64


def wrapped(value: int, type_: Attribute) -> int:
    """As `type_` holds it."""
    if moduli := moduli_of(type_):
        return value % prod(moduli)
    half = 1 << width_of(type_) >> 1
    return (value + half) % max(2 * half, 1) - half


def ring_with(n: int, moduli: Sequence[int], written: Ring | None = None) -> RingSpec:
    try:
        return RingSpec(n, moduli)
    except ValueError as error:
        raise Refusal(str(error), written) from None


def ring_of(type_: Attribute) -> RingSpec:
    """Of polynomials, or the one whose coefficients a tensor's last axis could be."""
    if (poly := polynomial_of(type_)) is None:
        if not shape_of(type_) or not moduli_of(type_):
            raise Refusal(f"{type_} is not a polynomial, or a tensor of them or of coefficients")
        return ring_with(shape_of(type_)[-1], moduli_of(type_))
    ring = poly.ring
    if not moduli_of(type_):
        found = f"its coefficient type is {ring.coefficient}"
        raise Refusal(f"{found}, and only !mod_arith.int and !rns.rns are supported", ring)
    if ring.degree is None or ring.modulus != ((0, 1), (ring.degree, 1)):
        found = spell_terms(ring.modulus) if ring.modulus else "missing"
        raise Refusal(f"its polynomialModulus is {found}, and only x**N + 1 is supported", ring)
    return ring_with(ring.degree, moduli_of(type_), ring)


def admit(type_: Attribute) -> None:
    shape, plain = shape_of(type_), IntegerType | IndexType | UnrankedMemRefType
    if polynomial_of(type_):
        ring_of(type_)
    elif not moduli_of(type_) and not isinstance(element_of(type_), plain):
        raise Refusal(f"the type {type_} is not supported")
    if min(shape, default=1) < 1 or prod(shape) > MAX_ELEMENTS or len(shape) > 16:
        raise Refusal(f"{type_} needs a static shape, with 1 to {MAX_ELEMENTS} elements")


def is_packed(value: Value, type_: Attribute) -> bool:
    return value.ndim < len(shape_of(type_))


def coefficients(words: Words) -> list[int]:
    """Words that no argument has a part in, worked out now."""
    from ren.backends.python import arithmetic, graph

    root = Node.sink(words.poly())
    if any(node.op is Op.ARG for node in root.toposort()):
        raise Refusal("it needs single coefficients, and these depend on an argument")
    (result,) = graph.interpret(Function("constant", (), root), [])
    return [*arithmetic.to_coefficients(result.to(Domain.COEFF).residues, words.ring)]


def lifted(value: int, moduli: Sequence[int], centered: bool) -> list[int]:
    return [balanced(value, modulus) if centered else value % modulus for modulus in moduli]


def unpacked(value: Value, type_: Attribute) -> Value:
    """With an element for each of the type's."""

    def row(vector: Words | Lifted) -> list[Any]:
        if isinstance(vector, Words):
            return coefficients(vector)
        moduli = vector.words.ring.moduli
        return [lifted(word, moduli, vector.centered) for word in coefficients(vector.words)]

    if not is_packed(value, type_):
        return value
    return array_of(list(map(row, value.flat))).reshape(shape_of(type_))


def known(value: Value, type_: Attribute) -> Value:
    value = unpacked(value, type_)
    if not all(isinstance(element, int) for element in value.flat):
        raise Refusal("it needs a constant, and is given a value that is known only when running")
    return value


def by_rows(function: Callable[[list[int]], Any], value: Value) -> Value:
    """Known integers, with one result for each run along the last axis."""
    rows = value.reshape(-1, value.shape[-1]).tolist()
    return array_of(list(map(function, rows))).reshape(value.shape[:-1])


def packed(value: Value, type_: Attribute) -> Value:
    """With `Words` or `Lifted` for every element."""
    if polynomial_of(type_) or is_packed(value, type_):
        return value
    ring = ring_of(type_)
    return by_rows(lambda row: Words.of(row, ring), known(value, type_))
