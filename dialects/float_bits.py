"""Between a float's bits and its value, with every NaN kept as it is.

xdsl holds each value as a double, and its conversions quieten a NaN or drop its payload. Here the
payload of a narrow NaN becomes the top of the double's, and comes back whole.
"""

from __future__ import annotations

import math
import struct

from xdsl.dialects.builtin import (
    AnyFloat,
    FloatAttr,
    FloatData,
    FloatNanEncoding,
    FloatNonfiniteBehavior,
    ReducedPrecisionFloatType,
)

_FRACTION_BITS = {"f16": 10, "bf16": 7, "f32": 23, "f64": 52}
_DOUBLE_FRACTION = 52


def _payload_bits(type_: AnyFloat) -> int | None:
    """The width of the fraction, if a NaN has a sign and a fraction to keep."""
    if not isinstance(type_, ReducedPrecisionFloatType):
        return _FRACTION_BITS[type_.name]
    rules = type_.SEMANTICS
    has_nans = rules.nonfinite is not FloatNonfiniteBehavior.FINITE_ONLY
    if has_nans and rules.has_sign and rules.nan_encoding is not FloatNanEncoding.NEGATIVE_ZERO:
        return rules.mantissa_bits
    return None


def float_from_bits(bits: int, type_: AnyFloat) -> float:
    (value,) = type_.unpack(bits.to_bytes(type_.compile_time_size, "little"), 1)
    if math.isnan(value) and (width := _payload_bits(type_)) is not None:
        sign, payload = bits >> (type_.bitwidth - 1), bits & ((1 << width) - 1)
        double = (sign << 11 | 0x7FF) << _DOUBLE_FRACTION | payload << (_DOUBLE_FRACTION - width)
        (value,) = struct.unpack("<d", double.to_bytes(8, "little"))
    return value


def float_to_bits(value: float, type_: AnyFloat) -> int:
    """A number is rounded to the nearest, as for a literal."""
    if math.isnan(value) and (width := _payload_bits(type_)) is not None:
        double = int.from_bytes(struct.pack("<d", value), "little")
        payload = double >> (_DOUBLE_FRACTION - width) & ((1 << width) - 1)
        top = type_.bitwidth - 1
        bits = double >> 63 << top | ((1 << top) - (1 << width)) | payload
        if math.isnan(float_from_bits(bits, type_)):
            return bits
    return int.from_bytes(type_.pack((type_.round(value),)), "little")


def float_attribute(bits: int, type_: AnyFloat) -> FloatAttr:
    return FloatAttr.new((FloatData(float_from_bits(bits, type_)), type_))
