"""The types of `low`."""

from __future__ import annotations

import re
from functools import cache
from typing import Any, NamedTuple, Self

from xdsl.ir import Attribute, Data, TypeAttribute
from xdsl.parser import AttrParser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from ren.dialects.low.semantics import Layout
from ren.errors import did_you_mean

SCALAR_ELEMENTS = {
    **{name: name for name in ("i1", "i8", "i16", "i32", "i64", "f16", "f32", "f64")},
    # No instruction computes on these as floats, so they are only bits.
    "f8E4M3": "i8",
    "f8E5M2": "i8",
    "bf16": "i16",
    "index": "i64",
    "offset": "i64",
}
MAX_REGISTER_BITS = 2**13
"""Of a register that is run, or counted in."""
STORAGE_SPACES = ("stack", "scratch", "private", "workgroup")
_VECTOR = re.compile(r"vector<([1-9][0-9]{0,8})x(\w+)>")


def value_layout(value_type: str) -> Layout | None:
    """None if `value_type` is not one."""
    vector = _VECTOR.fullmatch(value_type)
    element = SCALAR_ELEMENTS.get(vector[2] if vector else value_type)
    return Layout(element, int(vector[1]) if vector else 1) if element else None


class Register(NamedTuple):
    register_class: str
    units: int = 1
    value_type: str | None = None

    def __str__(self) -> str:
        units = f" x{self.units}" if self.units != 1 else ""
        value_type = f" : {self.value_type}" if self.value_type else ""
        return f"reg<{self.register_class}{units}{value_type}>"


class RegType(Data[Register], TypeAttribute):
    """`reg<class xN : value type>`. Make one with `reg`, which interns it."""

    name = "low.reg"

    @classmethod
    def new(cls, params: Any) -> Self:
        return reg(*params)  # type: ignore[return-value]

    def verify(self) -> None:
        register_class, units, value_type = self.data
        if "." not in register_class:
            raise VerifyException(f"a register class is a dotted name, unlike '{register_class}'")
        if not 1 <= units < 2**32:
            raise VerifyException(f"a register has from 1 to {2**32 - 1} units, not {units}")
        if value_type is not None and value_layout(value_type) is None:
            hint = did_you_mean(value_type, SCALAR_ELEMENTS)
            raise VerifyException(f"unknown value type '{value_type}'{hint}")

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Register:
        with parser.in_angle_brackets():
            register_class = parser.parse_identifier()
            units = parser.parse_optional_identifier() or "x1"
            if not re.fullmatch(r"x[0-9]{1,20}", units):
                parser.raise_error(f"expected a unit count such as x4, found '{units}'")
            value_type = None
            if parser.parse_optional_punctuation(":"):
                value_type = parser.parse_identifier()
                if value_type == "vector":
                    with parser.in_angle_brackets():
                        value_type += f"<{parser.parse_integer()}{parser.parse_identifier()}>"
            try:
                return reg(register_class, int(units[1:]), value_type).data
            except VerifyException as error:
                parser.raise_error(str(error))

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(str(self.data).removeprefix("reg"))


_interned = cache(RegType)


def reg(register_class: str, units: int = 1, value_type: str | None = None) -> RegType:
    return _interned(Register(register_class, units, value_type))


class StorageType(Data[str], TypeAttribute):
    """`low.storage<space>`: a handle to bytes that are local to one call of a function."""

    name = "low.storage"

    def verify(self) -> None:
        if self.data not in STORAGE_SPACES:
            spaces = ", ".join(STORAGE_SPACES)
            raise VerifyException(f"unknown storage space '{self.data}'; the spaces are {spaces}")

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> str:
        with parser.in_angle_brackets():
            space = parser.parse_identifier()
            if space not in STORAGE_SPACES:
                parser.raise_error(f"expected a storage space: {', '.join(STORAGE_SPACES)}")
            return space

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{self.data}>")


class Spelling(Data[str]):
    """An attribute that is nothing but the way it is written in `low` text."""

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> str:
        with parser.in_angle_brackets():
            return parser.parse_str_literal()

    def print_parameter(self, printer: Printer) -> None:
        with printer.in_angle_brackets():
            printer.print_string_literal(self.data)


class PlainType(Spelling, TypeAttribute):
    """A type such as `f32`, written where a register should be. The verifier refuses it."""

    name = "low.plain"


def spell(type_: Attribute) -> str:
    """A type as `low` text and diagnostics write it."""
    if isinstance(type_, RegType | PlainType):
        return str(type_.data)
    if isinstance(type_, StorageType):
        return f"low.storage<{type_.data}>"
    return str(type_)


def register_of(type_: Attribute) -> Register:
    """The parts of a type that the verifier has shown to be a register."""
    assert isinstance(type_, RegType), type_
    return type_.data
