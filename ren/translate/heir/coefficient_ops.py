"""The meaning of `mod_arith` and `rns`: on known integers now, and on `Words` as ring ops."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from math import prod
from typing import Any

from xdsl.dialects.builtin import ArrayAttr, DenseIntOrFPElementsAttr, IntAttr, IntegerAttr
from xdsl.ir import Attribute, Operation

from ren.ir import Op
from ren.support.modular import balanced
from ren.translate.heir import values
from ren.translate.heir.dialects.attributes import ModValueAttr, RnsValueAttr
from ren.translate.heir.dialects.signatures import integer_property
from ren.translate.heir.dialects.types import ModIntType, RnsType, element_of, moduli_of, shape_of
from ren.translate.heir.evaluator import Evaluator, Handlers
from ren.translate.heir.values import Refusal, Value, array_of, mapped, ring_with, wrapped
from ren.translate.heir.words import Lifted, Words, joined

HANDLERS = Handlers()
Coefficient = int | Words
_ON_INTEGERS: dict[Op, Callable[[int, int], int]] = {
    Op.ADD: operator.add,
    Op.SUB: operator.sub,
    Op.MUL: operator.mul,
}


def combine(
    run: Evaluator, type_: Attribute, op: Op, a: Coefficient, b: Coefficient
) -> Coefficient:
    if isinstance(a, int):
        if isinstance(b, int):
            return wrapped(_ON_INTEGERS[op](a, b), type_)
        return b.scaled(a) if op is Op.MUL else b.filled(a).combined(op, b, run.usual_root)
    if isinstance(b, int):
        return a.scaled(b) if op is Op.MUL else a.combined(op, a.filled(b), run.usual_root)
    return a.combined(op, b, run.usual_root)


def convert(source: Attribute, target: Attribute, centered: bool, a: Coefficient) -> Coefficient:
    if isinstance(a, int):
        return wrapped(balanced(a, prod(moduli_of(source))) if centered else a, target)
    return a.converted(ring_with(a.ring.n, moduli_of(target)), centered)


def switch(run: Evaluator, source: Attribute, target: Attribute, a: Coefficient) -> Coefficient:
    """Between two moduli, HEIR reads `q // 2` as negative too: one more than a centered lift."""
    if not isinstance(source, ModIntType) or not isinstance(target, ModIntType):
        return convert(source, target, isinstance(source, RnsType), a)
    if isinstance(a, int):
        return wrapped(a - source.data.value * (a >= source.data.value // 2), target)
    lifted = convert(source, target, True, combine(run, source, Op.ADD, a, 1))
    return combine(run, target, Op.SUB, lifted, 1)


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
    return array_of(values.from_residues([limb.value for limb in limbs], moduli_of(type_)))


@HANDLERS.on("mod_arith.add", "mod_arith.sub", "mod_arith.mul")
def arithmetic(run: Evaluator, op: Operation) -> Value:
    kind = Op[op.name.partition(".")[2].upper()]
    return run.each(partial(combine, run, op.results[0].type, kind), *op.operands)


@HANDLERS.on("mod_arith.mac")
def multiply_accumulate(run: Evaluator, op: Operation) -> Value:
    apply = partial(combine, run, op.results[0].type)
    return run.each(lambda a, b, c: apply(Op.ADD, apply(Op.MUL, a, b), c), *op.operands)


@HANDLERS.on("mod_arith.reduce")
def reduce(run: Evaluator, op: Operation) -> Value:
    """Residues are reduced as they are made."""
    return run[op.operands[0]]


@HANDLERS.on("mod_arith.encapsulate")
def encapsulate(run: Evaluator, op: Operation) -> Value:
    (integers,), type_ = op.operands, op.results[0].type
    moduli, first = moduli_of(type_), run[integers].flat[0]

    def retype(a: int | Lifted) -> Coefficient:
        if isinstance(a, int):
            return wrapped(a, type_)
        return a.words.converted(ring_with(a.words.ring.n, moduli), a.centered)

    packed_axes = len(shape_of(integers.type)) - run[integers].ndim
    if isinstance(element_of(type_), ModIntType):
        return mapped(retype, run.known(integers) if packed_axes > 1 else run[integers])
    if packed_axes > 1 and first.words.ring.moduli == moduli:
        return mapped(retype, run[integers])
    return values.by_rows(lambda limbs: values.from_residues(limbs, moduli), run.known(integers))


@HANDLERS.on("mod_arith.lift")
def lift(run: Evaluator, op: Operation) -> Value:
    (residues,), type_ = op.operands, op.results[0].type
    moduli, value = moduli_of(residues.type), run[residues]
    centered = bool(integer_property(op, "lift_type"))
    if max(moduli).bit_length() >= values.width_of(type_):
        raise Refusal(f"{element_of(type_)} cannot hold residues modulo {max(moduli)}")

    def integer(a: Coefficient) -> int | Lifted:
        return (
            Lifted(a, centered) if isinstance(a, Words) else values.lifted(a, moduli, centered)[0]
        )

    with suppress(Refusal):  # Packed, even known integers keep their ring, and can be returned.
        value = values.packed(value, residues.type)
    if isinstance(element_of(residues.type), ModIntType) or values.is_packed(value, residues.type):
        return mapped(integer, value)
    limbs = [values.lifted(a, moduli, centered) for a in run.known(residues).flat]
    return array_of(limbs).reshape(shape_of(type_))


@HANDLERS.on("mod_arith.mod_switch")
def mod_switch(run: Evaluator, op: Operation) -> Value:
    source, target = element_of(op.operands[0].type), element_of(op.results[0].type)
    return run.each(partial(switch, run, source, target), *op.operands)


@HANDLERS.on("rns.extract_residue", "rns.extract_slice", "rns.convert_basis")
def other_basis(run: Evaluator, op: Operation) -> Value:
    """Under moduli that it already has, a centered conversion only picks limbs."""
    return run.each(partial(convert, op.operands[0].type, op.results[0].type, True), *op.operands)


@HANDLERS.on("rns.pack")
def pack(run: Evaluator, op: Operation) -> Value:
    moduli = moduli_of(op.results[0].type)

    def join(*limbs: Any) -> Coefficient:
        n = next((limb.ring.n for limb in limbs if isinstance(limb, Words)), None)
        if n is None:
            return values.from_residues(limbs, moduli)
        ring = ring_with(n, moduli)
        parts = [
            limb if isinstance(limb, Words) else Words.of([limb] * n, ring[i : i + 1])
            for i, limb in enumerate(limbs)
        ]
        return joined(parts, ring)

    return run.each(join, *op.operands)
