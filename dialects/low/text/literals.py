"""The values of single tokens."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from functools import lru_cache
from typing import TypeVar

from lark import Token
from xdsl.dialects.builtin import SymbolRefAttr
from xdsl.ir import Attribute
from xdsl.utils.exceptions import VerifyException

from ren.dialects.low.attributes import DOTTED_NAME, Word
from ren.dialects.low.text.source import Fault
from ren.dialects.low.types import PlainType, StorageType, reg, value_layout

T = TypeVar("T")

_REGISTER = re.compile(
    rf"reg\s*<\s*({DOTTED_NAME})\s*(?:(?<=\s)x([0-9]{{1,20}})\s*)?(?::\s*(\S.*?)\s*)?>", re.DOTALL
)
_VALUE_NAME = re.compile(r"%([^\s,=]+)")


def start_of(token: Token) -> int:
    return token.start_pos or 0


def value_names(token: Token | None) -> list[str]:
    """Those in a VALUES or RESULTS token, without their `%`."""
    return _VALUE_NAME.findall(token) if token else []


def value_name(token: Token) -> str:
    first, *others = value_names(token)
    if others:
        raise Fault(start_of(token), f"expected one value, but found {len(others) + 1}")
    return first


@lru_cache(maxsize=4096)
def _type(spelling: str) -> Attribute:
    if register := _REGISTER.fullmatch(spelling):
        value_type = register[3] and "".join(register[3].split())
        return reg(register[1], int(register[2] or 1), value_type)
    compact = "".join(spelling.split())
    if compact.startswith("low.storage<"):
        return StorageType(compact.removeprefix("low.storage<")[:-1])
    if value_layout(compact) or compact in ("buffer", "hal.buffer"):
        return PlainType(compact)
    raise VerifyException(f"expected a type such as reg<class xN : i32>, but found '{spelling}'")


@lru_cache(maxsize=4096)
def _operand_types(spelling: str) -> tuple[Attribute, ...]:
    listed = spelling.partition("(")[2][:-1]
    return tuple(_type(each.strip()) for each in listed.split(",")) if listed.strip() else ()


def _read(token: Token, reader: Callable[[str], T]) -> T:
    try:
        return reader(token.value)
    except VerifyException as error:
        raise Fault(start_of(token), str(error)) from None


def read_type(token: Token) -> Attribute:
    return _read(token, _type)


def read_operand_types(token: Token) -> tuple[Attribute, ...]:
    return _read(token, _operand_types)


def read_number(token: Token) -> int | float:
    if not ("x" in token or token.lstrip("-").isdigit()):
        return float(token)
    value = int(token, 16 if "x" in token else 10) if len(token) < 100 else 2**64
    if not -(2**63) <= value < 2**64:
        raise Fault(start_of(token), "this integer does not fit in 64 bits")
    return value


def read_string(token: Token) -> str:
    try:
        string: str = json.loads(token)
        string.encode()
    except ValueError:
        message = "a string takes only JSON escapes, and no raw control character"
        raise Fault(start_of(token), message) from None
    return string


def read_literal(token: Token) -> object:
    """As `to_attribute` takes it."""
    if token.type == "NUMBER":
        return read_number(token)
    if token.type == "STRING":
        return read_string(token)
    if token.type == "SYMBOL":
        return SymbolRefAttr(token[1:])
    if token.type == "TYPE":
        type_ = read_type(token)
        return Word(type_.data) if isinstance(type_, PlainType) else type_
    return token == "true" if token in ("true", "false") else Word(token.value)
