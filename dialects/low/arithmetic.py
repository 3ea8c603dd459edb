"""What instructions compute, on Python values. The folder and the interpreter share this.

An integer or a pointer is an unsigned `int`, a float is a `float`, and a vector is a tuple.
"""

from __future__ import annotations

import math
import operator
import struct
from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import cache
from typing import Any

from ren.dialects.low.libm import C_NAMES, c_function
from ren.dialects.low.semantics import I1, LOW_52, Layout, Opcode, Semantic, Step

Value = Any
Function = Callable[..., Value]

_FORMATS = {16: struct.Struct("<e"), 32: struct.Struct("<f"), 64: struct.Struct("<d")}
_FRACTION_BITS = {16: 10, 32: 23, 64: 52}
_ORDERS = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}


class Trap(Exception):
    """The program did something that has no result."""


DIVISION_BY_ZERO = "divides by zero"
DIVISION_OVERFLOW = "overflows: it divides the most negative integer by -1"
ASSERTION_FAILS = "asserts something that is false"
OUT_OF_MEMORY = "asks for more memory than there is"
STEP_NOT_POSITIVE = "has a step that is not positive"


def to_signed(value: int, bits: int) -> int:
    return value - (value >> bits - 1 << bits)


def float_to_bits(value: float, bits: int) -> int:
    if value != value and bits < 64:  # `struct` would not keep a NaN's payload
        wide, fraction = float_to_bits(value, 64), _FRACTION_BITS[bits]
        payload = (wide & (1 << 52) - 1) >> 52 - fraction or 1 << fraction - 1
        return wide >> 63 << bits - 1 | float_to_bits(math.inf, bits) | payload
    return int.from_bytes(_FORMATS[bits].pack(value), "little")


def float_from_bits(pattern: int, bits: int) -> float:
    value: float = _FORMATS[bits].unpack(pattern.to_bytes(bits // 8, "little"))[0]
    if value != value and bits < 64:
        fraction = _FRACTION_BITS[bits]
        payload = (pattern & (1 << fraction) - 1) << 52 - fraction
        return float_from_bits(pattern >> bits - 1 << 63 | 0x7FF << 52 | payload, 64)
    return value


def narrow(value: float, bits: int) -> float:
    """The nearest float of that width."""
    if bits == 64:
        return value
    try:
        return float(_FORMATS[bits].unpack(_FORMATS[bits].pack(value))[0])
    except OverflowError:
        return math.copysign(math.inf, value)


def _round_ratio(numerator: int, denominator: int, bits: int) -> float:
    """The float nearest to an exact ratio, with a single rounding."""
    try:
        nearest = numerator / denominator
    except OverflowError:
        return math.inf if numerator > 0 else -math.inf
    if bits < 64 and not float_to_bits(nearest, 64) & 1:
        # Rounding to odd first makes the second rounding harmless.
        error = Fraction(numerator, denominator) - Fraction(nearest)
        if error:
            nearest = math.nextafter(nearest, math.inf if error > 0 else -math.inf)
    return narrow(nearest, bits)


def fused_multiply_add(a: float, b: float, c: float, bits: int) -> float:
    if not (math.isfinite(a) and math.isfinite(b)):
        return a * b + c
    if not math.isfinite(c):
        return c
    (an, ad), (bn, bd), (cn, cd) = a.as_integer_ratio(), b.as_integer_ratio(), c.as_integer_ratio()
    numerator = an * bn * cd + cn * ad * bd
    # An exact zero needs no rounding, and this way gets its sign.
    return _round_ratio(numerator, ad * bd * cd, bits) if numerator else a * b + c


def to_bits(value: Value, layout: Layout) -> int:
    width = layout.element_bits
    if layout.lanes == 1:
        return float_to_bits(value, width) if layout.is_float else int(value)
    lanes = [float_to_bits(lane, width) for lane in value] if layout.is_float else value
    return sum(lane << index * width for index, lane in enumerate(lanes))


def from_bits(pattern: int, layout: Layout) -> Value:
    """Ignores the bits beyond the layout's."""
    width = layout.element_bits
    mask = (1 << width) - 1
    if layout.lanes == 1:
        return float_from_bits(pattern & mask, width) if layout.is_float else pattern & mask
    lanes = [pattern >> index * width & mask for index in range(layout.lanes)]
    return tuple([float_from_bits(lane, width) for lane in lanes] if layout.is_float else lanes)


def reinterpret(value: Value, source: Layout, result: Layout) -> Value:
    """The same bits, cut or zero-extended; but any nonzero value is a true `i1`."""
    if source == result:
        return value
    pattern = to_bits(value, source)
    return int(pattern != 0) if result == I1 else from_bits(pattern, result)


def _divide(a: int, b: int) -> int:
    """Rounds toward zero."""
    if b == 0:
        raise Trap(DIVISION_BY_ZERO)
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


@cache
def _integer_functions(bits: int) -> dict[Opcode, Function]:
    mask = (1 << bits) - 1

    def signed(value: int) -> int:
        return to_signed(value, bits)

    def divide_signed(a: int, b: int) -> int:
        if a == 1 << bits - 1 and b == mask:
            raise Trap(DIVISION_OVERFLOW)
        return _divide(signed(a), signed(b)) & mask

    return {
        Opcode.ADD: lambda a, b: a + b & mask,
        Opcode.PTR_ADD: lambda a, b: a + b & mask,
        Opcode.SUB: lambda a, b: a - b & mask,
        Opcode.MUL: lambda a, b: a * b & mask,
        Opcode.MUL_ADD: lambda a, b, c: a * b + c & mask,
        Opcode.MULHI_U: lambda a, b: a * b >> bits,
        Opcode.MULHI_S: lambda a, b: signed(a) * signed(b) >> bits & mask,
        Opcode.MUL_LO32: lambda a, b: (a & 0xFFFFFFFF) * (b & 0xFFFFFFFF),
        Opcode.MADD52LO: lambda a, b, c: a + (b * c & LOW_52) & mask,
        Opcode.MADD52HI: lambda a, b, c: a + ((b & LOW_52) * (c & LOW_52) >> 52) & mask,
        Opcode.DIV_S: divide_signed,
        Opcode.REM_S: lambda a, b: a - _divide(signed(a), signed(b)) * b & mask,
        Opcode.DIV_U: _divide,
        Opcode.REM_U: lambda a, b: a - _divide(a, b) * b,
        Opcode.AND: operator.and_,
        Opcode.OR: operator.or_,
        Opcode.XOR: operator.xor,
        Opcode.MIN_U: min,
        Opcode.MAX_U: max,
        Opcode.MIN_S: lambda a, b: min(a, b, key=signed),
        Opcode.MAX_S: lambda a, b: max(a, b, key=signed),
        Opcode.CTLZ: lambda a: bits - a.bit_length(),
        Opcode.CTTZ: lambda a: ((a - 1) & ~a & mask).bit_count(),
        Opcode.CTPOP: int.bit_count,
        Opcode.SHL: lambda a, b: a << b % bits & mask,
        Opcode.SHR_U: lambda a, b: a >> b % bits,
        Opcode.SHR_S: lambda a, b: signed(a) >> b % bits & mask,
        Opcode.BITREVERSE: lambda a: int(f"{a:0{bits}b}"[::-1], 2),
    }


def _float_divide(a: float, b: float) -> float:
    return a / b if b else a * math.copysign(math.inf, b)


def _round_to_even(a: float) -> float:
    return math.copysign(round(a), a) if math.isfinite(a) else a


def _extreme(choose: Function) -> Function:
    def order(a: float) -> tuple[float, float]:
        return a, math.copysign(1, a)

    return lambda a, b: choose(a, b, key=order) if a == a and b == b else math.nan


@cache
def _float_functions(bits: int) -> dict[Opcode, Function]:
    def rounded(exact: Function) -> Function:
        # A double has over twice the digits of the narrower types, so rounding twice is safe.
        return exact if bits == 64 else lambda a, b: narrow(exact(a, b), bits)

    return {
        Opcode.FADD: rounded(operator.add),
        Opcode.FSUB: rounded(operator.sub),
        Opcode.FMUL: rounded(operator.mul),
        Opcode.FDIV: rounded(_float_divide),
        Opcode.FREM: lambda a, b: math.fmod(a, b) if b and math.isfinite(a) else math.nan,
        Opcode.FNEG: operator.neg,
        Opcode.FMA: lambda a, b, c: fused_multiply_add(a, b, c, bits),
        Opcode.FMS: lambda a, b, c: fused_multiply_add(a, b, -c, bits),
        Opcode.FNMA: lambda a, b, c: fused_multiply_add(-a, b, c, bits),
        Opcode.ROUND: _round_to_even,
        Opcode.FABS: abs,
        Opcode.COPYSIGN: math.copysign,
        Opcode.FMIN: _extreme(min),
        Opcode.FMAX: _extreme(max),
    }


def _comparison(predicate: str, layout: Layout) -> Function:
    if predicate in ("ord", "uno"):
        return lambda a, b: int((a == a and b == b) == (predicate == "ord"))
    holds = _ORDERS[predicate[-2:]]
    if layout.is_float:
        unordered = int(predicate[0] == "u")
        return lambda a, b: int(holds(a, b)) if a == a and b == b else unordered
    sign = 1 << layout.element_bits - 1 if predicate[0] == "s" else 0
    return lambda a, b: int(holds(a ^ sign, b ^ sign))


def _conversion(opcode: Opcode, source: int, result: int) -> Function | None:
    mask, half = (1 << result) - 1, 1 << result - 1

    def saturating(low: int, high: int) -> Function:
        return lambda a: int(min(max(a, low), high)) & mask if a == a else 0

    functions: dict[Opcode, Function] = {
        Opcode.ZEXT: lambda a: a,
        Opcode.SEXT: lambda a: to_signed(a, source) & mask,
        Opcode.TRUNC: lambda a: a & mask,
        Opcode.FCONVERT: lambda a: narrow(a, result),
        Opcode.SITOFP: lambda a: _round_ratio(to_signed(a, source), 1, result),
        Opcode.UITOFP: lambda a: _round_ratio(a, 1, result),
        Opcode.FPTOSI: saturating(-half, half - 1),
        Opcode.FPTOUI: saturating(0, mask),
    }
    return functions.get(opcode)


@cache
def _lane_function(semantic: Semantic) -> Function:
    opcode, layout, bits = semantic.opcode, semantic.layout, semantic.layout.element_bits
    if opcode is Opcode.CMP:
        return _comparison(semantic.predicate, layout)
    if opcode is Opcode.SELECT:
        return lambda condition, a, b: a if condition else b
    if opcode is Opcode.LIBM or opcode in C_NAMES:
        return c_function(semantic.predicate or C_NAMES[opcode], bits, len(semantic.operands))
    assert semantic.result is not None
    return (
        _conversion(opcode, bits, semantic.result.element_bits)
        or (_float_functions if layout.is_float else _integer_functions)(bits)[opcode]
    )


def _constant(semantic: Semantic, immediates: Mapping[str, Any]) -> Value:
    literal = next(iter(immediates.values()), semantic.literal)
    if isinstance(literal, float):
        lane = narrow(literal, semantic.layout.element_bits)
    else:
        lane = from_bits(literal, Layout(semantic.element))
    return (lane,) * semantic.lanes if semantic.lanes > 1 else lane


def _compose(step: Step, parts: list[Function]) -> Function:
    function = function_of(step.semantic, step.immediates)
    return lambda operands: function(*[part(operands) for part in parts])


def function_of(semantic: Semantic, immediates: Mapping[str, Any]) -> Function:
    """From operands to result, for an instruction that leaves memory alone. It may raise Trap."""
    opcode, layout, result, lanes = (
        semantic.opcode,
        semantic.layout,
        semantic.result,
        semantic.lanes,
    )
    assert result is not None
    if semantic.formula:
        readers: list[Function] = [operator.itemgetter(i) for i in range(len(semantic.operands))]
        whole = semantic.formula(**immediates).fold(readers, _compose)
        return lambda *operands: whole(operands)
    if opcode is Opcode.CONST:
        value = _constant(semantic, immediates)
        return lambda: value
    if opcode is Opcode.BITCAST:
        return lambda a: reinterpret(a, layout, result)
    if opcode is Opcode.SPLAT:
        return lambda a: (a,) * lanes if lanes > 1 else a
    if opcode is Opcode.SHUFFLE:
        pick = operator.itemgetter(*immediates["lanes"])
        return lambda a, b: pick(a + b if lanes > 1 else (a, b))
    if opcode is Opcode.LANES:
        vector = tuple(from_bits(each, Layout(layout.element)) for each in immediates["bits"])
        return lambda: vector
    if opcode is Opcode.EXTRACT:
        return lambda a, at: a[at % lanes]
    if opcode is Opcode.INSERT:
        return lambda a, new, at: (*a[: at % lanes], new, *a[at % lanes + 1 :])
    lane = _lane_function(semantic)
    if "shift" in immediates:
        count = immediates["shift"]
        return lambda a: tuple([lane(each, count) for each in a]) if lanes > 1 else lane(a, count)
    return lane if lanes == 1 else lambda *operands: tuple(map(lane, *operands))
