"""Numbers as `ren-run` reads and prints them. One that is wrong raises `ValueError`."""

from __future__ import annotations

from ren.dialects.low.arithmetic import Value, narrow, to_signed
from ren.dialects.low.descriptors import bit_patterns
from ren.dialects.low.ops.base import counted
from ren.dialects.low.semantics import Layout

_MAX_ELEMENTS = 2**24


def read_list(text: str, element: Layout, bits: int = 0) -> list[Value]:
    values: list[Value] = []
    items = text.removeprefix("[").removesuffix("]")
    for item in items.split(",") if items.strip() else ():
        number, star, repeats = (part.strip() for part in item.partition("*"))
        if star and not (repeats.isdecimal() and len(values) + int(repeats) <= _MAX_ELEMENTS):
            raise ValueError(f"a '*' needs a count, and a list has at most {_MAX_ELEMENTS} items")
        values += [read_number(number, element, bits)] * int(repeats or 1)
    return values


def read_number(text: str, layout: Layout, bits: int = 0) -> Value:
    """An integer may be held to fewer `bits` than its register has."""
    bits = bits or layout.bits
    try:
        if layout.is_float:
            return narrow(float(text), layout.bits)
        named = {"false": "0", "true": "1"}.get(text, text)
        value = int(named, 16 if "x" in named.lower() else 10)
    except ValueError:
        raise ValueError(
            f"'{text}' is not {'a number' if layout.is_float else 'an integer'}"
        ) from None
    if value not in bit_patterns(bits):
        raise ValueError(f"{text} does not fit in {counted(bits, 'bit')}")
    return value % 2**bits


def show_number(value: Value, element: Layout, signed: bool) -> str:
    if element.element == "f64":
        return repr(value)
    if element.is_float:
        # The fewest digits that read back as the same value of this width.
        shorter = (float(f"{value:.{digits}g}") for digits in range(1, 18))
        return repr(next((each for each in shorter if narrow(each, element.bits) == value), value))
    return str(to_signed(value, element.bits) if signed and element.bits > 1 else value)
