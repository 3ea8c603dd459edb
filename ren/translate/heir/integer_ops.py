"""The meaning of ops on plain integers."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from xdsl.dialects.builtin import IntegerType, i1
from xdsl.ir import Operation, SSAValue

from ren.translate.heir.arithmetic import Arithmetic, Element, Number
from ren.translate.heir.dialects.signatures import integer_property
from ren.translate.heir.dialects.types import polynomial_of, shape_of
from ren.translate.heir.evaluator import Evaluator, Handlers
from ren.translate.heir.refusal import Refusal
from ren.translate.heir.values import Value, mapped, width_of
from ren.translate.heir.vectors import Lifted

HANDLERS = Handlers()


def _constant(a: Element, role: str) -> int:
    if not isinstance(a, int):
        raise Refusal(f"its {role} must be a constant, and the same in a whole row")
    return a


def _signed_quotient(on: Arithmetic, a: Element, b: Element) -> Number:
    divisor = _constant(b, "divisor")
    raised = on.add(a, on.mul(on.is_less(a, 0, True), abs(divisor) - 1))
    return on.mul(on.floor_quotient(raised, abs(divisor), True), 1 if divisor > 0 else -1)


def _unsigned_quotient(on: Arithmetic, a: Element, b: Element) -> Number:
    return on.floor_quotient(a, _constant(b, "divisor") % on.moduli[0], False)


def _remainder(quotient: Callable[..., Number], on: Arithmetic, a: Element, b: Element) -> Number:
    return on.sub(a, on.mul(quotient(on, a, b), b))


def _power_of_two(on: Arithmetic, count: Element) -> int:
    width, bits = width_of(on.type), _constant(count, "shift") % on.moduli[0]
    if bits >= width:
        raise Refusal(f"it shifts {width} bits by {bits}")
    return 1 << bits


def _shifted_down(signed: bool, on: Arithmetic, a: Element, count: Element) -> Number:
    return on.floor_quotient(a, _power_of_two(on, count), signed)


def _both(on: Arithmetic, a: Element, b: Element) -> Number:
    """Bit by bit: of single bits, or with a mask of low bits."""
    if width_of(on.type) == 1:
        return on.mul(a, b)
    a, b = (b, a) if isinstance(a, int) else (a, b)
    if not isinstance(b, int) or b & b + 1:
        raise Refusal("on an argument's values it needs i1, or a constant mask of low bits")
    return on.number(a) if b < 0 else _remainder(_unsigned_quotient, on, a, b + 1)


def _sum_without(carries: int, on: Arithmetic, a: Element, b: Element) -> Number:
    return on.sub(on.add(a, b), on.mul(_both(on, a, b), carries))


class _Rule(NamedTuple):
    on_elements: Callable[[Arithmetic, Element, Element], Number]
    on_constants: Callable[[int, int], int] | None = None
    """Where that takes more."""


_BINARY = {
    "arith.addi": _Rule(Arithmetic.add),
    "arith.subi": _Rule(Arithmetic.sub),
    "arith.muli": _Rule(Arithmetic.mul),
    "arith.divsi": _Rule(_signed_quotient),
    "arith.divui": _Rule(_unsigned_quotient),
    "arith.remsi": _Rule(partial(_remainder, _signed_quotient)),
    "arith.remui": _Rule(partial(_remainder, _unsigned_quotient)),
    "arith.shli": _Rule(lambda on, a, count: on.mul(a, _power_of_two(on, count))),
    "arith.shrsi": _Rule(partial(_shifted_down, True)),
    "arith.shrui": _Rule(partial(_shifted_down, False)),
    "arith.andi": _Rule(_both, operator.and_),
    "arith.ori": _Rule(partial(_sum_without, 1), operator.or_),
    "arith.xori": _Rule(partial(_sum_without, 2), operator.xor),
    "mod_arith.subifge": _Rule(
        lambda on, a, b: on.sub(a, on.mul(on.sub(1, on.is_less(a, b, False)), b))
    ),
}


def _each(run: Evaluator, function: Callable[..., Any], *operands: SSAValue) -> Value:
    """Constants are unpacked, since they can then be used in more ways."""
    if all(map(run.is_known, operands)):
        return mapped(function, *map(run.known, operands))
    return run.each(function, *operands)


@HANDLERS.on(*_BINARY)
def binary(run: Evaluator, op: Operation) -> Value:
    rule, on = _BINARY[op.name], Arithmetic(run, op.results[0].type)

    def apply(a: Element, b: Element) -> Number:
        if rule.on_constants and isinstance(a, int) and isinstance(b, int):
            return rule.on_constants(a, b)
        return rule.on_elements(on, a, b)

    try:
        return _each(run, apply, *op.operands)
    except ZeroDivisionError:
        raise Refusal("it divides by zero") from None


@HANDLERS.on("arith.extsi", "arith.extui", "arith.trunci", "arith.index_cast", "arith.index_castui")
def cast(run: Evaluator, op: Operation) -> Value:
    (source,), target, signed = op.operands, op.results[0].type, not op.name.endswith("ui")

    def survives(value: object) -> bool:
        return (
            isinstance(value, Lifted)
            and (signed or not value.centered)
            and max(value.words.moduli).bit_length() < width_of(target)
        )

    if all(map(survives, run[source].flat)):
        return run[source]
    return _each(run, lambda a: Arithmetic(run, source.type).converted(a, target, signed), source)


_ORDERINGS = ((False, False), (True, True), (True, False), (False, True))
"""For `lt`, `le`, `gt` and `ge`: whether the operands are swapped, and the answer is negated."""
_EQUALITIES = 2


@HANDLERS.on("arith.cmpi")
def compare(run: Evaluator, op: Operation) -> Value:
    """The predicates are `eq`, `ne`, the signed orderings, and the unsigned ones."""
    predicate, on = integer_property(op, "predicate"), Arithmetic(run, op.operands[0].type)
    if not 0 <= predicate < _EQUALITIES + 2 * len(_ORDERINGS):
        raise Refusal(f"there is no predicate {predicate}")

    def holds(a: Element, b: Element) -> Number:
        if predicate < _EQUALITIES:
            answer, negated = on.is_equal(a, b), bool(predicate)
        else:
            unsigned, ordering = divmod(predicate - _EQUALITIES, len(_ORDERINGS))
            swapped, negated = _ORDERINGS[ordering]
            answer = on.is_less(*((b, a) if swapped else (a, b)), not unsigned)
        return on.converted(on.sub(1, answer) if negated else answer, i1, False)

    return _each(run, holds, *op.operands)


def choose(run: Evaluator, condition: SSAValue, first: SSAValue, second: SSAValue) -> Value:
    on = Arithmetic(run, first.type)
    if shape_of(condition.type):
        return _each(run, on.chosen, condition, first, second)
    if run.is_known(condition):
        return run[first if run.integer(condition) else second]
    test = run.scalar(condition) if polynomial_of(first.type) else run[condition].item()
    return run.each(partial(on.chosen, test), first, second)


@HANDLERS.on("arith.select")
def select(run: Evaluator, op: Operation) -> Value:
    return choose(run, *op.operands)


@HANDLERS.on("mod_arith.barrett_reduce")
def barrett_reduce(run: Evaluator, op: Operation) -> Value:
    """To the same integer in `[0, 2q)` as HEIR's lowering, which works in three times q's bits."""
    modulus, type_ = integer_property(op, "modulus"), op.results[0].type
    bits = (modulus - 1).bit_length()
    given, wide = Arithmetic(run, type_), Arithmetic(run, IntegerType(3 * bits))

    def reduce(a: Element) -> Number:
        estimate = wide.mul(given.converted(a, wide.type, False), 4**bits // modulus)
        quotient = wide.converted(wide.floor_quotient(estimate, 4**bits, False), type_, False)
        return given.sub(a, given.mul(quotient, modulus))

    return _each(run, reduce, *op.operands)
