"""The meaning of `mod_arith` and `rns`."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import partial, reduce
from math import prod
from typing import Any

from xdsl.dialects.builtin import ArrayAttr, DenseIntOrFPElementsAttr, IntAttr, IntegerAttr
from xdsl.ir import Attribute, Operation

from ren.ir import Op
from ren.support.modular import crt_basis
from ren.translate.heir import values, vectors
from ren.translate.heir.arithmetic import Arithmetic, Element, Number
from ren.translate.heir.dialects.attributes import ModValueAttr, RnsValueAttr
from ren.translate.heir.dialects.signatures import integer_property
from ren.translate.heir.dialects.types import ModIntType, RnsType, element_of, moduli_of, shape_of
from ren.translate.heir.evaluator import Evaluator, Handlers
from ren.translate.heir.refusal import Refusal
from ren.translate.heir.values import Value, array_of, mapped, packed_axes, wrapped
from ren.translate.heir.vectors import Lifted
from ren.translate.heir.words import from_residues, joined

HANDLERS = Handlers()


def integers_in(literal: Attribute, type_: Attribute) -> Value:
    """A constant's elements, as `type_` holds them."""
    found: Sequence[Any]
    if isinstance(literal, DenseIntOrFPElementsAttr):
        found = literal.get_values()
    elif isinstance(literal, ArrayAttr):
        found = [item.data if isinstance(item, IntAttr) else item for item in literal]
    elif isinstance(literal, ModValueAttr):
        found = [literal.data.value]
    else:
        found = [literal.value.data if isinstance(literal, IntegerAttr) else literal]
    size = prod(shape_of(type_))
    if len(found) not in (1, size) or not all(isinstance(value, int) for value in found):
        raise Refusal(f"its value is not a literal of {size} integers")
    elements = [wrapped(value, type_) for value in found] * (size // len(found))
    return array_of(elements).reshape(shape_of(type_))


@HANDLERS.on("mod_arith.constant", "arith.constant")
def constant(run: Evaluator, op: Operation) -> Value:
    return integers_in(op.properties["value"], op.results[0].type)


@HANDLERS.on("rns.constant")
def rns_constant(run: Evaluator, op: Operation) -> Value:
    value, type_ = op.properties["value"], op.results[0].type
    limbs = value.data if isinstance(value, RnsValueAttr) else ()
    if RnsType(tuple(limb.type for limb in limbs)) != type_:
        raise Refusal(f"its value is not one residue for each limb of {type_}")
    return array_of(from_residues([limb.value for limb in limbs], moduli_of(type_)))


@HANDLERS.on("mod_arith.add", "mod_arith.sub", "mod_arith.mul")
def arithmetic(run: Evaluator, op: Operation) -> Value:
    kind = Op[op.name.partition(".")[2].upper()]
    return run.each(partial(Arithmetic(run, op.results[0].type).apply, kind), *op.operands)


@HANDLERS.on("mod_arith.mac")
def multiply_accumulate(run: Evaluator, op: Operation) -> Value:
    on = Arithmetic(run, op.results[0].type)
    return run.each(lambda a, b, c: on.add(on.mul(a, b), c), *op.operands)


@HANDLERS.on("mod_arith.reduce")
def reduced(run: Evaluator, op: Operation) -> Value:
    """No op can tell a residue from its other representatives."""
    return run[op.operands[0]]


def _from_limbs(on: Arithmetic, limbs: Sequence[Any]) -> Number:
    """Each is a residue under its own modulus."""
    if not (running := [limb for limb in limbs if not isinstance(limb, int)]):
        return from_residues(limbs, on.moduli)
    n = vectors.common_degree(*running)
    parts: list[Any] = [
        vectors.constants([limb] * n, n, (modulus,)) if isinstance(limb, int) else limb
        for limb, modulus in zip(limbs, on.moduli, strict=True)
    ]
    if ring := vectors.native_ring(n, on.moduli):
        return joined(parts, ring)
    lifts = [vectors.converted(part, on.moduli, False) for part in parts]
    return reduce(on.add, map(on.mul, lifts, crt_basis(on.moduli)))


@HANDLERS.on("mod_arith.encapsulate")
def encapsulate(run: Evaluator, op: Operation) -> Value:
    (integers,), on = op.operands, Arithmetic(run, op.results[0].type)

    def residue(modulus: int, a: Element) -> Number:
        if isinstance(a, Lifted):
            return vectors.residues(a, (modulus,))
        return a % modulus if isinstance(a, int) else vectors.converted(a, (modulus,), True)

    if isinstance(element_of(on.type), ModIntType):
        return run.each(partial(residue, *on.moduli), integers)
    rows = run[integers]
    if packed_axes(rows, integers.type) > 1 and rows.flat[0].words.moduli == on.moduli:
        return mapped(lambda row: row.words, rows)
    limbs = run.scalars(run.unpacked(integers))
    return values.by_rows(lambda row: _from_limbs(on, [*map(residue, on.moduli, row)]), limbs)


@HANDLERS.on("mod_arith.lift")
def lift(run: Evaluator, op: Operation) -> Value:
    (residues,), type_ = op.operands, op.results[0].type
    moduli, value = moduli_of(residues.type), run[residues]
    centered = bool(integer_property(op, "lift_type"))
    if max(moduli).bit_length() >= values.width_of(type_):
        raise Refusal(f"{element_of(type_)} cannot hold residues modulo {max(moduli)}")

    def limbs(a: Number) -> Sequence[int | Lifted]:
        if isinstance(a, int):
            return values.lifted(a, moduli, centered)
        return [Lifted(vectors.converted(a, (modulus,), False), centered) for modulus in moduli]

    if shape_of(residues.type):
        with suppress(Refusal):  # Packed, even known integers keep their ring as a result.
            return mapped(lambda row: Lifted(row, centered), run.packed(residues))
    return array_of([limbs(a) for a in run.scalars(value).flat]).reshape(shape_of(type_))


@HANDLERS.on("mod_arith.mod_switch")
def mod_switch(run: Evaluator, op: Operation) -> Value:
    on, target = Arithmetic(run, element_of(op.operands[0].type)), element_of(op.results[0].type)
    return run.each(lambda a: on.switched(a, target), *op.operands)


@HANDLERS.on("rns.extract_residue", "rns.extract_slice", "rns.convert_basis")
def other_basis(run: Evaluator, op: Operation) -> Value:
    """Under moduli that it already has, a centered conversion only picks limbs."""
    on = Arithmetic(run, op.operands[0].type)
    return run.each(lambda a: on.converted(a, op.results[0].type, True), *op.operands)


@HANDLERS.on("rns.pack")
def pack(run: Evaluator, op: Operation) -> Value:
    on = Arithmetic(run, op.results[0].type)
    return run.each(lambda *limbs: _from_limbs(on, limbs), *op.operands)
