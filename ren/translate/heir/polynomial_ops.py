"""The meaning of the `polynomial` dialect."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import Any

from xdsl.ir import Attribute, Operation

from ren.ir import Op
from ren.ring import Domain
from ren.support.modular import crt_basis
from ren.translate.heir import vectors
from ren.translate.heir.arithmetic import Arithmetic, Element, Number
from ren.translate.heir.dialects.attributes import Literal, LiteralAttr
from ren.translate.heir.dialects.types import Polynomial, moduli_of, polynomial_of
from ren.translate.heir.evaluator import Evaluator, Handlers
from ren.translate.heir.refusal import Refusal, Refused
from ren.translate.heir.rings import PolynomialRing, polynomial_ring, transform_ring
from ren.translate.heir.roots import forward_root
from ren.translate.heir.values import Value, array_of, length_of, mapped
from ren.translate.heir.vectors import Lifted, Vector
from ren.translate.heir.words import Words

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


def _in_form(run: Evaluator, op: Operation, element: Vector) -> Value:
    """A ring element, as `op`'s result type holds it."""
    if not _polynomial(op.results[0].type).is_eval:
        return array_of(element)
    return array_of(Words(element.poly(), run.usual_root(transform_ring(op.results[0].type))))


@HANDLERS.on("polynomial.constant")
def polynomial_constant(run: Evaluator, op: Operation) -> Value:
    literal, type_ = _literal(op.properties["value"]), op.results[0].type
    ring, is_eval = polynomial_ring(type_), _polynomial(type_).is_eval
    if not isinstance(literal.content, tuple):
        words = ring.element(_columns(literal, ring))
        if literal.is_eval and not is_eval:
            raise Refusal("its value is in eval form, but its type is in coeff form")
        return array_of(words) if literal.is_eval else _in_form(run, op, words)
    coefficients = ring.coefficients(_integer_terms(literal))
    if is_eval and any(coefficient % ring.q for coefficient in coefficients):
        raise Refusal(
            "in eval form HEIR reads int<...> in two ways, as a polynomial or as its words; "
            "import before --convert-polynomial-mul-to-ntt, or write polynomial.ntt of a constant"
        )
    return _in_form(run, op, ring.element(coefficients))


def _columns(literal: Literal, ring: PolynomialRing) -> list[int]:
    assert not isinstance(literal.content, tuple)
    shape, words = literal.content.get_shape(), literal.content.get_values()
    fits = len(shape) == 2 and shape[0] == len(ring.moduli) and 0 < shape[1] <= ring.length
    if not fits or not isinstance(words[0], int):
        raise Refusal(f"its value needs {len(ring.moduli)} rows of at most {ring.length} integers")
    basis = array_of(crt_basis(ring.moduli))
    return [*basis.dot(array_of(words).reshape(shape))]


@HANDLERS.on("polynomial.add", "polynomial.sub", "polynomial.mul")
def arithmetic(run: Evaluator, op: Operation) -> Value:
    kind, type_ = Op[op.name.partition(".")[2].upper()], op.results[0].type
    if kind is Op.MUL and not _polynomial(type_).is_eval:
        return run.each(polynomial_ring(type_).product, *op.operands)
    return run.each(partial(Arithmetic(run, type_).apply, kind), *op.operands)


@HANDLERS.on("polynomial.mul_scalar")
def mul_scalar(run: Evaluator, op: Operation) -> Value:
    polys, factor = op.operands[0], run.scalar(op.operands[1])
    if not isinstance(factor, Words):
        return run.each(partial(Arithmetic(run, polys.type).mul, factor), polys)
    vectors.common_degree(factor, run[polys].flat[0])
    # As a constant poly, it multiplies coefficients and evaluations alike, with no reordering.
    constant = factor.poly(run.usual_root(factor.ring))
    return run.each(lambda poly: Words(poly.node * constant, poly.root), polys)


@HANDLERS.on("polynomial.monomial")
def monomial(run: Evaluator, op: Operation) -> Value:
    (coefficient, exponent), ring = (
        map(run.scalar, op.operands),
        polynomial_ring(op.results[0].type),
    )
    if isinstance(coefficient, int):
        constant = ring.element([coefficient])
    else:
        constant = vectors.combined(Op.MUL, coefficient, ring.element([1]))
    return _in_form(run, op, ring.times_power(constant, exponent))


@HANDLERS.on("polynomial.monic_monomial_mul")
def monomial_mul(run: Evaluator, op: Operation) -> Value:
    ring, exponent = polynomial_ring(op.results[0].type), run.scalar(op.operands[1])
    return run.each(lambda poly: ring.times_power(poly, exponent), op.operands[0])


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
    (tensor,), ring = op.operands, polynomial_ring(op.results[0].type)
    length = length_of(tensor.type)

    def padded(row: Vector) -> Vector:
        if row.n == ring.n:
            return row if length == ring.length else vectors.masked(row, range(length))
        if (known := row.known()) is None:
            raise Refusal(f"only a constant can be moved from a poly of degree {row.n} to {ring.n}")
        return ring.element(known[:length])

    return mapped(padded, run.packed(tensor, ring.n))


@HANDLERS.on("polynomial.to_tensor")
def to_tensor(run: Evaluator, op: Operation) -> Value:
    return run[op.operands[0]]


@HANDLERS.on("polynomial.extract_slice", "polynomial.mod_switch")
def other_coefficients(run: Evaluator, op: Operation) -> Value:
    (polys,), result = op.operands, op.results[0].type
    on, target = Arithmetic(run, _polynomial(polys.type).ring.coefficient), _polynomial(result)
    if set(moduli_of(result)) <= set(on.moduli):
        return run.each(lambda poly: on.converted(poly, result, True), polys)
    if target.is_eval:
        raise Refusal("in eval form it can drop moduli, but not add any")
    return run.each(lambda poly: on.switched(poly, target.ring.coefficient), polys)


def _places(n: int) -> Lifted:
    """Each word's own index."""
    return Lifted(vectors.constants(range(n), n, (n,)), False)


@HANDLERS.on("polynomial.apply_coefficientwise")
def coefficientwise(run: Evaluator, op: Operation) -> Value:
    """The body runs once, on all coefficients together. Failing that, a constant's go singly."""
    ring = polynomial_ring(op.results[0].type)

    def body(coefficient: Number, index: int | Lifted) -> Any:
        with run.lanes():
            return run.run(op.regions[0], [array_of(coefficient), array_of(index)])[0].item()

    def apply(poly: Vector) -> Vector:
        try:
            result: Number = body(poly, _places(ring.n))
        except Refused:
            if (coefficients := poly.known()) is None:
                raise
            return ring.element(list(map(body, coefficients, range(ring.length))))
        if isinstance(result, int):
            return ring.element([result] * ring.n)
        vectors.common_degree(poly, result)
        return result

    if any(
        polynomial_of(result.type) for inner in op.regions[0].walk() for result in inner.results
    ):
        raise Refusal("its body computes polynomials, and only coefficients are supported")
    return run.each(apply, *op.operands)


@HANDLERS.on("polynomial.leading_term")
def leading_term(run: Evaluator, op: Operation) -> list[Value]:
    poly, ring = run[op.operands[0]].item(), polynomial_ring(op.operands[0].type)
    if known := poly.known():
        degree = max((place for place in range(ring.length) if known[place]), default=0)
        return [array_of(degree), array_of(known[degree])]
    # The leading term is the one that is not zero, and has no other such above it.
    poly, counts = vectors.masked(poly, range(ring.length)), (ring.n,)
    is_zero = vectors.is_zero(poly, counts)
    is_term = vectors.combined(Op.SUB, is_zero.filled(1), is_zero)
    is_top = vectors.combined(Op.MUL, is_term, vectors.is_zero(vectors.sums_above(is_term), counts))
    place = vectors.combined(Op.MUL, is_top, _places(ring.n).words)
    term = vectors.combined(Op.MUL, vectors.converted(is_top, ring.moduli, False), poly)
    return [array_of(Lifted(vectors.total(place), False)), array_of(vectors.total(term))]


@HANDLERS.on("polynomial.eval")
def evaluate(run: Evaluator, op: Operation) -> Value:
    terms = list(_integer_terms(_literal(op.properties["polynomial"])))
    on = Arithmetic(run, op.results[0].type)

    def power(base: Element, exponent: int) -> Number:
        result: Number = 1
        for bit in f"{exponent:b}":
            result = on.mul(result, result)
            result = on.mul(result, base) if bit == "1" else result
        return result

    def value_at(x: Element) -> Number:
        total: Number = 0
        for exponent, coefficient in terms:
            total = on.add(total, on.mul(power(x, exponent), coefficient))
        return total

    if polynomial_of(on.type):
        raise Refusal("the point must be a coefficient or an integer, not a polynomial")
    return run.each(value_at, *op.operands)
