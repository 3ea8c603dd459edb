"""The meaning of the `polynomial` dialect."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import Any

from xdsl.ir import Attribute, Operation

from ren.ir import Op
from ren.ring import Domain, RingSpec
from ren.support.modular import crt_basis
from ren.translate.heir import values
from ren.translate.heir.coefficient_ops import Coefficient, combine, switch
from ren.translate.heir.dialects.attributes import Literal, LiteralAttr
from ren.translate.heir.dialects.types import Polynomial, moduli_of, polynomial_of
from ren.translate.heir.evaluator import Evaluator, Handlers, Refused
from ren.translate.heir.roots import forward_root
from ren.translate.heir.values import Refusal, Value, array_of, mapped, ring_of
from ren.translate.heir.words import Lifted, Words

HANDLERS = Handlers()


def _polynomial(type_: Attribute) -> Polynomial:
    poly = polynomial_of(type_)
    assert poly is not None
    return poly


def _literal(attribute: Attribute) -> Literal:
    if not isinstance(attribute, LiteralAttr):
        raise Refusal(f"{attribute} is not a polynomial with integer coefficients")
    return attribute.data


def _integer_terms(literal: Literal) -> Iterable[tuple[int, int]]:
    if not isinstance(literal.content, tuple):
        raise Refusal("an rns_polynomial cannot stand here")
    for exponent, coefficient in literal.content:
        if not isinstance(coefficient, int):
            raise Refusal(f"the float coefficient {coefficient} is not supported")
        yield exponent, coefficient


def _in_form(run: Evaluator, op: Operation, element: Words) -> Value:
    """A ring element, as `op`'s result type holds it."""
    if not _polynomial(op.results[0].type).is_eval:
        return array_of(element)
    return array_of(Words(element.poly(), run.usual_root(element.ring)))


@HANDLERS.on("polynomial.constant")
def polynomial_constant(run: Evaluator, op: Operation) -> Value:
    literal, type_ = _literal(op.properties["value"]), op.results[0].type
    ring, is_eval = ring_of(type_), _polynomial(type_).is_eval
    if not isinstance(literal.content, tuple):
        words = Words.of(_columns(literal, ring), ring)
        if literal.is_eval and not is_eval:
            raise Refusal("its value is in eval form, but its type is in coeff form")
        return array_of(words) if literal.is_eval else _in_form(run, op, words)
    coefficients = [0] * ring.n
    for exponent, coefficient in _integer_terms(literal):
        wraps, place = divmod(exponent, ring.n)
        coefficients[place] += -coefficient if wraps % 2 else coefficient
    if is_eval and any(coefficient % ring.q for coefficient in coefficients):
        raise Refusal(
            "in eval form HEIR reads int<...> in two ways, as a polynomial or as its words; "
            "import before --convert-polynomial-mul-to-ntt, or write polynomial.ntt of a constant"
        )
    return _in_form(run, op, Words.of(coefficients, ring))


def _columns(literal: Literal, ring: RingSpec) -> list[int]:
    assert not isinstance(literal.content, tuple)
    shape, words = literal.content.get_shape(), literal.content.get_values()
    fits = len(shape) == 2 and shape[0] == len(ring.moduli) and 0 < shape[1] <= ring.n
    if not fits or not isinstance(words[0], int):
        raise Refusal(f"its value needs {len(ring.moduli)} rows of at most {ring.n} integers")
    basis = array_of(crt_basis(ring.moduli))
    return [*basis.dot(array_of(words).reshape(shape))]


@HANDLERS.on("polynomial.add", "polynomial.sub", "polynomial.mul")
def arithmetic(run: Evaluator, op: Operation) -> Value:
    kind, type_ = Op[op.name.partition(".")[2].upper()], op.results[0].type
    if kind is Op.MUL and not _polynomial(type_).is_eval:
        return run.each(lambda a, b: Words(a.poly() * b.poly()), *op.operands)
    return run.each(partial(combine, run, type_, kind), *op.operands)


@HANDLERS.on("polynomial.mul_scalar")
def mul_scalar(run: Evaluator, op: Operation) -> Value:
    polys, scalar = op.operands
    if isinstance(factor := run[scalar].item(), int):
        return run.each(lambda poly: poly.scaled(factor), polys)
    given = run.scalar(scalar, ring_of(polys.type))
    return run.each(lambda poly: Words(poly.node * given, poly.root), polys)


def _rotated(exponent: int, words: Words) -> Words:
    return Words(words.poly().apply(Op.ROTATE, arg=exponent % (2 * words.ring.n)))


@HANDLERS.on("polynomial.monomial")
def monomial(run: Evaluator, op: Operation) -> Value:
    coefficient, exponent = op.operands
    scalar = Words(run.scalar(coefficient, ring_of(op.results[0].type)))
    return _in_form(run, op, _rotated(run.integer(exponent), scalar))


@HANDLERS.on("polynomial.monic_monomial_mul")
def monomial_mul(run: Evaluator, op: Operation) -> Value:
    return run.each(partial(_rotated, run.integer(op.operands[1])), op.operands[0])


@HANDLERS.on("polynomial.ntt")
def ntt(run: Evaluator, op: Operation) -> Value:
    root = forward_root(op)
    return run.each(lambda a: Words(a.poly().to_domain(Domain.NTT), root), *op.operands)


@HANDLERS.on("polynomial.intt")
def intt(run: Evaluator, op: Operation) -> Value:
    root = forward_root(op)
    return run.each(lambda a: Words(a.poly(root).to_domain(Domain.COEFF)), *op.operands)


@HANDLERS.on("polynomial.from_tensor")
def from_tensor(run: Evaluator, op: Operation) -> Value:
    (tensor,), ring = op.operands, ring_of(op.results[0].type)
    if values.is_packed(run[tensor], tensor.type):
        if (length := run[tensor].flat[0].ring.n) == ring.n:
            return run[tensor]
        try:
            run.known(tensor)
        except Refusal:
            raise Refusal(f"only a constant can be padded from {length} to {ring.n}") from None
    return values.by_rows(lambda row: Words.of(row, ring), run.known(tensor))


@HANDLERS.on("polynomial.to_tensor")
def to_tensor(run: Evaluator, op: Operation) -> Value:
    return run[op.operands[0]]


@HANDLERS.on("polynomial.extract_slice", "polynomial.mod_switch")
def other_coefficients(run: Evaluator, op: Operation) -> Value:
    source, target = _polynomial(op.operands[0].type), _polynomial(op.results[0].type)
    ring = ring_of(op.results[0].type)
    if ring.is_quotient_of(ring_of(op.operands[0].type)):
        return run.each(lambda poly: poly.converted(ring, True), *op.operands)
    if source.is_eval:
        raise Refusal("in eval form it can drop moduli, but not add any")
    types = source.ring.coefficient, target.ring.coefficient
    return run.each(partial(switch, run, *types), *op.operands)


@HANDLERS.on("polynomial.apply_coefficientwise")
def coefficientwise(run: Evaluator, op: Operation) -> Value:
    """The body runs once, on all coefficients together. Failing that, a constant's go singly."""
    ring = ring_of(op.results[0].type)

    def body(coefficient: Coefficient, index: int | Lifted) -> Any:
        return run.run(op.regions[0], [array_of(coefficient), array_of(index)])[0].item()

    def apply(poly: Words) -> Words:
        try:
            result = body(poly, Lifted(Words.of(range(ring.n), poly.ring[:1]), False))
        except Refused as refused:
            try:
                coefficients = values.coefficients(poly)
            except Refusal:
                raise refused from None
            return Words.of(list(map(body, coefficients, range(ring.n))), ring)
        return result if isinstance(result, Words) else Words.of([result] * ring.n, ring)

    if any(
        polynomial_of(result.type) for inner in op.regions[0].walk() for result in inner.results
    ):
        raise Refusal("its body computes polynomials, and only coefficients are supported")
    return run.each(apply, *op.operands)


@HANDLERS.on("polynomial.leading_term")
def leading_term(run: Evaluator, op: Operation) -> list[Value]:
    coefficients = values.coefficients(run[op.operands[0]].item())
    degree = max((i for i, coefficient in enumerate(coefficients) if coefficient), default=0)
    return [array_of(degree), array_of(coefficients[degree])]


@HANDLERS.on("polynomial.eval")
def evaluate(run: Evaluator, op: Operation) -> Value:
    (point,), type_ = op.operands, op.results[0].type
    terms = list(_integer_terms(_literal(op.properties["polynomial"])))
    apply = partial(combine, run, type_)

    def power(base: Coefficient, exponent: int) -> Coefficient:
        result: Coefficient = 1
        for bit in f"{exponent:b}":
            result = apply(Op.MUL, result, result)
            result = apply(Op.MUL, result, base) if bit == "1" else result
        return result

    def value_at(x: Coefficient) -> Coefficient:
        total: Coefficient = 0 if isinstance(x, int) else x.filled(0)
        for exponent, coefficient in terms:
            total = apply(Op.ADD, total, apply(Op.MUL, power(x, exponent), coefficient))
        return total

    if polynomial_of(type_):
        raise Refusal("the point must be a coefficient or an integer, not a polynomial")
    return mapped(value_at, run[point] if moduli_of(type_) else run.known(point))
