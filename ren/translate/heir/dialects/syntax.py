"""Pieces of syntax that HEIR's types, attributes and ops share."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping
from typing import Any, TypeVar

from xdsl.ir import Data
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from ren.errors import did_you_mean

T = TypeVar("T")
D = TypeVar("D", bound=Data[Any])

Terms = tuple[tuple[int, int | float], ...]
"""A polynomial as (exponent, coefficient) pairs, lowest first."""


class Spelled(Data[T]):
    """An attribute whose data knows its own spelling."""

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{self.data}>")


def parse_attribute_of(parser: AttrParser, kind: type[D]) -> D:
    """Where only one kind can stand, MLIR lets its `#dialect.name` be left out."""
    start = parser.pos
    if parser.lexer.input.at(start) == "<":
        return kind(kind.parse_parameter(parser))
    found = parser.parse_attribute()
    if not isinstance(found, kind):
        parser.raise_error(f"expected a #{kind.name}, not {found}", start)
    return found


def parse_fields(
    parser: AttrParser, readers: Mapping[str, Callable[[], Any]], required: Collection[str]
) -> dict[str, Any]:
    """`<key = value, ...>`, in any order."""
    fields: dict[str, Any] = {}

    def parse_field() -> None:
        start, key = parser.pos, parser.parse_identifier()
        if key in fields:
            parser.raise_error(f"'{key}' is given twice", start)
        if key not in readers:
            hint = did_you_mean(key, readers) or f"; the fields are {', '.join(readers)}"
            parser.raise_error(f"unknown field '{key}'{hint}", start)
        parser.parse_punctuation("=")
        fields[key] = readers[key]()

    start = parser.pos
    parser.parse_comma_separated_list(parser.Delimiter.ANGLE, parse_field)
    for key in required:
        if key not in fields:
            parser.raise_error(f"the field '{key}' is missing", start)
    return fields


def parse_integer(parser: AttrParser) -> int:
    """With or without a type after it, which says nothing about its value."""
    value = parser.parse_integer(allow_boolean=False)
    if parser.parse_optional_punctuation(":"):
        parser.parse_type()
    return value


def unpack_hex(parser: AttrParser, text: str, width: int, at: int) -> list[int]:
    """MLIR prints over 100 elements as a string, with the fewest whole bytes for each."""
    size, half = -(-width // 8), 1 << width >> 1
    if not size or not re.fullmatch("0x[0-9a-fA-F]+", text) or (len(text) - 2) % (2 * size):
        parser.raise_error(f"expected 0x and {2 * size} hexadecimal digits for each i{width}", at)
    data = bytes.fromhex(text[2:])
    words = (int.from_bytes(data[i : i + size], "little") for i in range(0, len(data), size))
    return [(word + half) % (2 * half) - half for word in words]


def parse_terms(parser: AttrParser) -> Terms:
    """`<1 + -2x + x**8>`, under any one variable name."""
    terms: dict[int, int | float] = {}
    variables = set()
    parser.parse_punctuation("<")
    while True:
        start = parser.pos
        sign = -1 if parser.parse_optional_punctuation("-") else 1
        coefficient = parser.parse_optional_number()
        exponent = 0
        if variable := parser.parse_optional_identifier():
            variables.add(variable)
            exponent = _parse_exponent(parser)
        elif coefficient is None:
            parser.raise_error("expected a term of a polynomial, such as 2x**3")
        if exponent in terms or len(variables) > 1:
            parser.raise_error("a polynomial has one variable, and each exponent once", start)
        terms[exponent] = sign * (1 if coefficient is None else coefficient)
        if not parser.parse_optional_punctuation("+") and parser.lexer.input.at(parser.pos) != "-":
            parser.parse_punctuation(">", " or '+' after a term")
            return tuple(sorted(terms.items()))


def _parse_exponent(parser: AttrParser) -> int:
    if not parser.parse_optional_punctuation("*"):
        return 1
    parser.parse_punctuation("*")
    return parser.parse_integer(allow_boolean=False, allow_negative=False)


def spell_terms(terms: Terms) -> str:
    def spell(exponent: int, coefficient: int | float) -> str:
        power = {0: "", 1: "x"}.get(exponent, f"x**{exponent}")
        return power if power and coefficient == 1 else f"{coefficient}{power}"

    return " + ".join(spell(*term) for term in terms)
