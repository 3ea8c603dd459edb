"""What a scalar `arith` op gives for constant operands, exactly as MLIR defines it.

There is no answer where MLIR has none (a division by zero, a shift by the width or more, a float
out of an integer's range), nor where a NaN is computed, since its bits are up to the machine.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence

from xdsl.dialects.arith import CMPF_COMPARISON_OPERATIONS, CMPI_COMPARISON_OPERATIONS, ConstantOp
from xdsl.dialects.builtin import AnyFloat, FloatAttr, IndexType, IntegerAttr, IntegerType
from xdsl.ir import Attribute, Operation, SSAValue

from ren.dialects.float_bits import float_attribute, float_to_bits

Number = IntegerAttr | FloatAttr

_FLOATS = frozenset({"f16", "bf16", "f32", "f64"})
"""A double has over twice the digits of the narrower ones, so rounding through it is harmless."""


def _toward_zero(a: int, b: int) -> int:
    return a // b if (a < 0) == (b < 0) else -(-a // b)


def _upward(a: int, b: int) -> int:
    return -(-a // b)


def _divide(a: float, b: float) -> float:
    return a / b if b else a * math.copysign(math.inf, b)


_SIGNED: dict[str, Callable[..., int]] = {
    "addi": operator.add,
    "subi": operator.sub,
    "muli": operator.mul,
    "andi": operator.and_,
    "ori": operator.or_,
    "xori": operator.xor,
    "divsi": _toward_zero,
    "floordivsi": operator.floordiv,
    "ceildivsi": _upward,
    "remsi": lambda a, b: a - b * _toward_zero(a, b),
    "shli": operator.lshift,
    "shrsi": operator.rshift,
    "minsi": min,
    "maxsi": max,
    **dict.fromkeys(("extsi", "trunci", "index_cast"), int),
}
_UNSIGNED: dict[str, Callable[..., int]] = {
    "divui": operator.floordiv,
    "ceildivui": _upward,
    "remui": operator.mod,
    "shrui": operator.rshift,
    "minui": min,
    "maxui": max,
    **dict.fromkeys(("extui", "index_castui"), int),
}
_ON_FLOATS: dict[str, Callable[..., float]] = {
    "addf": operator.add,
    "subf": operator.sub,
    "mulf": operator.mul,
    "divf": _divide,
    "negf": operator.neg,
    **dict.fromkeys(("extf", "truncf"), float),
}


def number_of(op: object) -> Number | None:
    """The value of a scalar `arith.constant`."""
    if isinstance(op, ConstantOp) and isinstance(op.value, IntegerAttr | FloatAttr):
        return op.value
    return None


def numbers_of(values: Sequence[SSAValue]) -> list[Number | None]:
    return [number_of(value.owner) for value in values]


def fold(op: Operation, operands: Sequence[Number | None]) -> ConstantOp | None:
    """A new constant that equals the result of `op`."""
    known = [each for each in operands if each is not None]
    if op.dialect_name() != "arith" or len(op.results) != 1 or not 0 < len(known) == len(operands):
        return None
    type_ = op.results[0].type
    if "roundingmode" in op.properties or not all(map(_is_exact, (type_, *op.operand_types))):
        return None
    name = op.name.removeprefix("arith.")
    integers = [each for each in known if isinstance(each, IntegerAttr)]
    floats = [each for each in known if isinstance(each, FloatAttr)]
    if name == "bitcast":
        bits = _unsigned(integers[0]) if integers else _bits_of(floats[0])
        return ConstantOp(
            float_attribute(bits, type_) if isinstance(type_, AnyFloat) else _integer(bits, type_)
        )
    if integers and floats:
        return None
    value = _on_integers(op, name, integers) if integers else _on_floats(op, name, floats)
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return None
    if isinstance(type_, AnyFloat):
        return ConstantOp(FloatAttr(value, type_))
    return ConstantOp(_integer(int(value), type_))


def _is_exact(type_: Attribute) -> bool:
    return type_.name in _FLOATS or (
        isinstance(type_, IntegerType | IndexType) and _width(type_) > 0
    )


def _width(type_: Attribute) -> int:
    return type_.bitwidth if isinstance(type_, IntegerType) else 64


def _unsigned(number: IntegerAttr) -> int:
    return number.value.data % (1 << _width(number.type))


def _bits_of(number: FloatAttr) -> int:
    return float_to_bits(number.value.data, number.type)


def _integer(value: int, type_: Attribute) -> IntegerAttr:
    assert isinstance(type_, IntegerType | IndexType)
    half = 1 << _width(type_) - 1
    return IntegerAttr((value + half) % (2 * half) - half, type_)


def _predicate(op: Operation, names: Sequence[str]) -> str:
    number = op.properties["predicate"]
    assert isinstance(number, IntegerAttr)
    return names[number.value.data]


def _on_integers(op: Operation, name: str, numbers: list[IntegerAttr]) -> float | None:
    signed = [each.value.data for each in numbers]
    unsigned = [_unsigned(each) for each in numbers]
    width = _width(numbers[0].type)
    if name == "cmpi":
        predicate = _predicate(op, CMPI_COMPARISON_OPERATIONS)
        return bool(getattr(operator, predicate[-2:])(*unsigned if predicate[0] == "u" else signed))
    if name in ("sitofp", "uitofp"):
        (value,) = signed if name == "sitofp" else unsigned
        return float(value) if abs(value) <= 1 << 53 else None  # Or it would be rounded twice.
    if "div" in name or "rem" in name:
        overflows = name in _SIGNED and signed == [-1 << width - 1, -1]
        if overflows or not signed[1]:
            return None
    if name.startswith("sh") and not 0 <= signed[1] < width:
        return None
    if name in _UNSIGNED:
        return _UNSIGNED[name](*unsigned)
    return _SIGNED[name](*signed) if name in _SIGNED else None


def _on_floats(op: Operation, name: str, numbers: list[FloatAttr]) -> float | None:
    values = [each.value.data for each in numbers]
    if name == "cmpf":
        predicate = _predicate(op, CMPF_COMPARISON_OPERATIONS)
        if predicate in ("true", "false"):
            return predicate == "true"
        if any(map(math.isnan, values)):
            return predicate[0] == "u"
        if predicate in ("ord", "uno"):
            return predicate == "ord"
        return bool(getattr(operator, predicate[1:])(*values))
    if name in ("fptosi", "fptoui"):
        count = 1 << _width(op.results[0].type)
        low = -count // 2 if name == "fptosi" else 0
        fits = math.isfinite(values[0]) and low <= int(values[0]) < low + count
        return int(values[0]) if fits else None
    return _ON_FLOATS[name](*values) if name in _ON_FLOATS else None
