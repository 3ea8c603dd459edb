"""The rules of `simplify` for `+`, `-` and `*`. They hold in any commutative ring.

Each rule shrinks the expression or moves a sign or a constant outward, so they end.
"""

from __future__ import annotations

from ren.ir import Node, Op, Rules
from ren.ir.op import EVALUATE
from ren.support.modular import balanced

ALGEBRA = Rules("simplify")


def constant(like: Node, value: int) -> Node:
    return like.constant_like(balanced(value, like.known_ring.q))


def _value(node: Node) -> int | None:
    value = node.const_val
    return None if value is None else balanced(value, node.known_ring.q)


def _split(node: Node, op: Op) -> tuple[Node, int] | None:
    """`(x, c)`, if the node is `x op c`."""
    if node.op is op and (value := _value(node.src[1])) is not None:
        return node.src[0], value
    return None


def _signed(op: Op, value: int) -> int:
    return -value if op is Op.SUB else value


def _offset(node: Node) -> tuple[Node, int] | None:
    """`(x, c)`, if the node is `x + c` or `x - (-c)`."""
    if node.op in (Op.ADD, Op.SUB) and (parts := _split(node, node.op)):
        return parts[0], _signed(node.op, parts[1])
    return None


def _multiple(node: Node) -> tuple[Node, int]:
    return (node.src[0], -1) if node.op is Op.NEG else _split(node, Op.MUL) or (node, 1)


@ALGEBRA.on(*EVALUATE)
def evaluate(node: Node) -> Node | None:
    values = [source.const_val for source in node.src]
    return None if None in values else constant(node, EVALUATE[node.op](*values))


@ALGEBRA.on(Op.ADD, Op.MUL)
def constant_to_the_right(node: Node) -> Node | None:
    """The rules below look for constants only there."""
    left, right = node.src
    return None if left.const_val is None else node.with_src(right, left)


@ALGEBRA.on(Op.ADD, Op.SUB)
def drop_zero(node: Node) -> Node | None:
    left, right = node.src
    if _value(right) == 0:
        return left
    return -right if _value(left) == 0 else None


@ALGEBRA.on(Op.MUL)
def multiply_by_unit_or_zero(node: Node) -> Node | None:
    left, right = node.src
    match _value(right):
        case 0:
            return node.constant_like(0)
        case 1:
            return left
        case -1:
            return -left
    return None


@ALGEBRA.on(Op.NEG)
def absorb_negation(node: Node) -> Node | None:
    (inner,) = node.src
    if inner.op is Op.NEG:
        return inner.src[0]
    if inner.op is Op.SUB:
        return inner.src[1] - inner.src[0]
    if parts := _split(inner, Op.MUL):
        return parts[0] * constant(parts[0], -parts[1])
    return None


@ALGEBRA.on(Op.ADD, Op.SUB)
def absorb_negated_term(node: Node) -> Node | None:
    left, right = node.src
    if right.op is Op.NEG:
        return left - right.src[0] if node.op is Op.ADD else left + right.src[0]
    if left.op is Op.NEG:
        return right - left.src[0] if node.op is Op.ADD else -(left.src[0] + right)
    return None


@ALGEBRA.on(Op.MUL)
def absorb_negated_factor(node: Node) -> Node | None:
    left, right = node.src
    if left.op is Op.NEG and right.op is Op.NEG:
        return left.src[0] * right.src[0]
    if left.op is Op.NEG and (value := _value(right)) is not None:
        return left.src[0] * constant(left, -value)
    return None


@ALGEBRA.on(Op.ADD, Op.SUB)
def gather_multiples(node: Node) -> Node | None:
    """`x*a + x*b` is `x*(a + b)`; so `x - x` is `x*0`, which is 0."""
    (term, first), (other, second) = map(_multiple, node.src)
    return term * constant(term, first + _signed(node.op, second)) if term is other else None


@ALGEBRA.on(Op.ADD, Op.SUB)
def move_offsets_outward(node: Node) -> Node | None:
    left, right = node.src
    value = _value(right)
    if parts := _offset(left):
        term, offset = parts
        if value is not None:
            return term + constant(term, offset + _signed(node.op, value))
        return node.with_src(term, right) + constant(node, offset)
    if parts := _offset(right):
        term, offset = parts[0], _signed(node.op, parts[1])
        if (minuend := _value(left)) is not None:
            return constant(term, minuend + offset) - term
        return node.with_src(left, term) + constant(node, offset)
    return None


@ALGEBRA.on(Op.ADD, Op.SUB)
def move_minuends_outward(node: Node) -> Node | None:
    """The same for a constant on the left of a difference, as in `(c - x) + y`."""
    left, right = node.src
    if left.op is Op.SUB and (minuend := _value(left.src[0])) is not None:
        term = left.src[1]
        if (value := _value(right)) is not None:
            return constant(term, minuend + _signed(node.op, value)) - term
        return (right - term) + left.src[0] if node.op is Op.ADD else left.src[0] - (term + right)
    if right.op is Op.SUB and right.src[0].const_val is not None:
        subtrahend, term = right.src
        if node.op is Op.ADD:
            return (left - term) + subtrahend
        return (left + term) - subtrahend
    return None


@ALGEBRA.on(Op.MUL)
def move_factors_outward(node: Node) -> Node | None:
    left, right = node.src
    if parts := _split(left, Op.MUL):
        term, factor = parts
        if (value := _value(right)) is not None:
            return term * constant(term, factor * value)
        return (term * right) * left.src[1]
    if parts := _split(right, Op.MUL):
        return (left * parts[0]) * right.src[1]
    return None
