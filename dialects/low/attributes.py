"""The values of attribute dictionaries, as xdsl attributes and as plain Python."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from xdsl.dialects.builtin import (
    ArrayAttr,
    BytesAttr,
    DictionaryAttr,
    FloatAttr,
    IntegerAttr,
    IntegerType,
    Signedness,
    StringAttr,
    SymbolRefAttr,
    f64,
    i1,
    i64,
)
from xdsl.ir import Attribute, Data
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from ren.dialects.low.types import RegType, Spelling, StorageType, spell

# These live in `op.attributes`; all that has a meaning lives in `op.properties`.
COMMENT = "low.comment"
"""The lines above an op. An empty one stands for a blank line."""
LABEL_COMMENT = "low.label_comment"
"""The lines above a block's label, kept on the block's last op."""
TRAILING_COMMENT = "low.trailing_comment"
"""The lines after the last op, kept on the module."""

WORD = r"[A-Za-z_$](?:[A-Za-z0-9_$]|-(?!>))*"
DOTTED_NAME = rf"{WORD}(?:\.(?:[A-Za-z0-9_$]|-(?!>))+)*"
_UI64 = IntegerType(64, Signedness.UNSIGNED)


class Word(Spelling):
    """A bare word, which is not the same as a string."""

    name = "low.word"


class ValueRef(Data[int]):
    """In a predicate: a parameter of the function, or an operand of the op, by position."""

    name = "low.ref"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> int:
        with parser.in_angle_brackets():
            return parser.parse_integer(allow_boolean=False, allow_negative=False)

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{self.data}>")


@lru_cache(maxsize=4096)
def _integer(value: int) -> Attribute:
    if not -(2**63) <= value < 2**64:
        raise ValueError(f"{value} does not fit in 64 bits")
    return IntegerAttr(value, i64 if value < 2**63 else _UI64)


def to_attribute(value: object) -> Attribute:
    if isinstance(value, bool):
        return IntegerAttr.from_bool(value)
    if isinstance(value, int):
        return _integer(value)
    if isinstance(value, float):
        return FloatAttr(value, f64)
    if isinstance(value, str):
        return StringAttr(value)
    if isinstance(value, list | tuple | range):
        return ArrayAttr([to_attribute(item) for item in value])
    if isinstance(value, Attribute):
        return value
    if isinstance(value, Mapping):
        return DictionaryAttr({key: to_attribute(value[key]) for key in sorted(value)})
    raise TypeError(f"a `low` attribute cannot hold {value!r}")


def to_python(attribute: Attribute) -> Any:
    """Undoes `to_attribute`. Lists come back as tuples; words, symbols and types as they are."""
    kind = type(attribute)
    value: Any = attribute
    if kind is IntegerAttr:
        return bool(value.value.data) if value.type == i1 else value.value.data
    if kind is FloatAttr:
        return value.value.data
    if kind is StringAttr:
        return value.data
    if kind is BytesAttr:  # which is how xdsl reads back a string that is not ASCII
        return value.data.decode(errors="replace")
    if kind is ArrayAttr:
        return tuple(map(to_python, value.data))
    if kind is DictionaryAttr:
        return {key: to_python(item) for key, item in value.data.items()}
    return attribute


def spell_value(value: object) -> str:
    """A result of `to_python` as `low` text writes it."""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int | float):
        return repr(value)
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, tuple):
        return f"[{', '.join(map(spell_value, value))}]"
    if isinstance(value, dict):
        return spell_entries({key: value[key] for key in sorted(value)})
    if isinstance(value, Word):
        return value.data
    assert isinstance(value, Attribute)
    return spell(value)


def spell_entries(entries: Mapping[str, object]) -> str:
    return "{" + ", ".join(f"{key} = {spell_value(item)}" for key, item in entries.items()) + "}"


def has_spelling(value: object) -> bool:
    """Whether `spell_value` gives text that parses. Generic form can hold more than that."""
    if isinstance(value, tuple):
        return all(map(has_spelling, value))
    if isinstance(value, dict):
        return all(re.fullmatch(DOTTED_NAME, key) and has_spelling(value[key]) for key in value)
    if isinstance(value, Word):
        return bool(re.fullmatch(rf"{DOTTED_NAME}|vector<\w+>", value.data))
    if isinstance(value, SymbolRefAttr):
        return bool(re.fullmatch(f"@{WORD}", str(value)))
    if isinstance(value, int):
        return -(2**63) <= value < 2**64
    return isinstance(value, float | str | RegType | StorageType)
