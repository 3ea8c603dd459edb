"""Rules for `affine`: its maps become arithmetic on indices."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial, reduce

from xdsl.dialects import affine
from xdsl.dialects.builtin import AffineMapAttr, AffineSetAttr
from xdsl.ir import Operation, SSAValue
from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineConstantExpr,
    AffineDimExpr,
    AffineExpr,
    AffineMap,
    AffineSet,
    AffineSymExpr,
)
from xdsl.ir.affine import AffineBinaryOpKind as Kind

from ren.dialects.low.semantics import I1
from ren.dialects.low.signature import Unsupported, numbers_of
from ren.passes.convert.access import Place
from ren.passes.convert.control import branches, only_block
from ren.passes.convert.converter import Converter, attribute, rule
from ren.passes.convert.emitter import Emitter, Index, Registers
from ren.passes.convert.integers import rounded_quotient


def _value(
    e: Emitter, expression: AffineExpr, dims: Sequence[Index], symbols: Sequence[Index]
) -> Index:
    match expression:
        case AffineConstantExpr():
            return e.add(expression.value, 0)
        case AffineDimExpr():
            return dims[expression.position]
        case AffineSymExpr():
            return symbols[expression.position]
    assert isinstance(expression, AffineBinaryOpExpr)
    a, b = (_value(e, side, dims, symbols) for side in (expression.lhs, expression.rhs))
    if expression.kind in (Kind.Add, Kind.Mul):
        return e.add(a, b) if expression.kind is Kind.Add else e.multiply(a, b)
    if isinstance(b, int) and b > 0 and b.bit_count() == 1 and expression.kind is not Kind.CeilDiv:
        quotient = e.op("shr_s_imm", e.register(a), shift=b.bit_length() - 1)
    else:
        up = expression.kind is Kind.CeilDiv
        quotient = rounded_quotient(e, e.register(a), e.register(b), up)
    if expression.kind is Kind.Mod:
        return e.op("sub", e.register(a), e.op("mul", quotient, b))
    return quotient


def _values(
    c: Converter,
    space: AffineMap | AffineSet,
    expressions: Iterable[AffineExpr],
    operands: Sequence[SSAValue],
) -> list[Index]:
    if len(operands) != (wanted := space.num_dims + space.num_symbols):
        raise Unsupported(f"its map needs {wanted} operands, but has {len(operands)}")
    indices = c.indices(operands)
    dims, symbols = indices[: space.num_dims], indices[space.num_dims :]
    return [_value(c.e, expression, dims, symbols) for expression in expressions]


def _mapped(c: Converter, op: Operation, name: str, operands: Sequence[SSAValue]) -> list[Index]:
    map_ = attribute(op, name, AffineMapAttr).data
    return _values(c, map_, map_.results, operands)


def _extreme(e: Emitter, family: str, indices: Sequence[Index]) -> SSAValue:
    if not indices:
        raise Unsupported("its map has no result")
    return reduce(partial(e.op, family), map(e.register, indices))


@rule("affine.apply", "affine.min", "affine.max")
def _apply(c: Converter, op: Operation) -> list[SSAValue]:
    family = "max_s" if op.name == "affine.max" else "min_s"
    return [_extreme(c.e, family, _mapped(c, op, "map", op.operands))]


@rule("affine.for")
def _for(c: Converter, op: Operation) -> Sequence[SSAValue]:
    assert isinstance(op, affine.ForOp)
    e = c.e
    lower = _extreme(e, "max_s", _mapped(c, op, "lowerBoundMap", op.lowerBoundOperands))
    upper = _extreme(e, "min_s", _mapped(c, op, "upperBoundMap", op.upperBoundOperands))
    with e.for_(lower, upper, e.register(op.step.value.data), c.read(op.inits)) as arguments:
        e.yield_(*c.inline(only_block(op.body), arguments))
    return e.results


@rule("affine.if")
def _if(c: Converter, op: Operation) -> Sequence[SSAValue]:
    e, region = c.e, attribute(op, "condition", AffineSetAttr).data
    holds = e.fill(I1, 1)
    for each in region.constraints:
        a, b = map(e.register, _values(c, region, (each.lhs, each.rhs), op.operands))
        predicate = "eq" if each.kind.name == "eq" else f"s{each.kind.name}"
        holds = e.op("and", holds, e.op(f"cmp.{predicate}", a, b))
    return branches(c, op, holds)


def _place(c: Converter, op: Operation, memref: SSAValue, *operands: SSAValue) -> Place:
    has_map = op.get_attr_or_prop("map") is not None
    return Place(c, memref, _mapped(c, op, "map", operands) if has_map else c.indices(operands))


@rule("affine.load", "affine.vector_load")
def _load(c: Converter, op: Operation) -> Registers:
    return _place(c, op, *op.operands).load(numbers_of(op.results[0].type))


@rule("affine.store", "affine.vector_store")
def _store(c: Converter, op: Operation) -> None:
    _place(c, op, *op.operands[1:]).store(c.values[op.operands[0]])
