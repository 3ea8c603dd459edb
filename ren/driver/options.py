"""A pass's options, between the fields of its class and text such as `factor=4 full=false`."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Iterator
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from xdsl.passes import ModulePass

from ren.errors import RenError, did_you_mean

_QUOTED = r"""(?:"[^"]*"|'[^']*'|\{[^{}]*\})"""
_OPTION = re.compile(rf"""([^\s="'{{}}]+)(?:=((?:{_QUOTED}|[^\s"'{{}}])*))?(?:\s+|$)""")
_TRUTH = {"true": True, "1": True, "false": False, "0": False}
_KINDS = {bool: "true or false", int: "an integer", float: "a number", str: "a string"}


def configure(pass_class: type[ModulePass], name: str, text: str) -> ModulePass:
    """The pass with the options in `text`."""
    fields = _fields(pass_class)
    types = get_type_hints(pass_class) if text.strip() else {}
    values: dict[str, object] = {}
    for option, value in _split(text, name):
        field = fields.get(option.replace("_", "-"))
        if field is None:
            known = f"; its options are {', '.join(fields)}" if fields else "; it has none"
            hint = did_you_mean(option, fields) or known
            raise RenError(f"pass '{name}' has no option '{option}'{hint}")
        if field.name in values:
            raise RenError(f"option '{option}' of pass '{name}' is given twice")
        try:
            values[field.name] = _convert(value, types[field.name])
        except ValueError:
            given = "nothing" if value is None else f"'{value}'"
            needed = _describe(types[field.name])
            raise RenError(
                f"option '{option}' of pass '{name}' takes {needed}, but was given {given}"
            ) from None
    for option, field in fields.items():
        if field.name not in values and _default(field) is dataclasses.MISSING:
            raise RenError(f"pass '{name}' needs the option '{option}'")
    try:
        return pass_class(**values)
    except ValueError as error:
        raise RenError(f"pass '{name}': {error}") from None


def spell(configured: ModulePass) -> str:
    """The options that differ from their defaults, as `configure` reads them."""
    return " ".join(
        f"{option}={_spell_value(getattr(configured, field.name))}"
        for option, field in _fields(type(configured)).items()
        if getattr(configured, field.name) != _default(field)
    )


def describe_options(pass_class: type[ModulePass]) -> Iterator[str]:
    types = get_type_hints(pass_class)
    for option, field in _fields(pass_class).items():
        default = _default(field)
        unset = default is dataclasses.MISSING or default is None or default == ()
        suffix = "" if unset else f" (default {_spell_value(default)})"
        yield f"{option}: {_describe(types[field.name])}{suffix}"


def _fields(pass_class: type[ModulePass]) -> dict[str, dataclasses.Field[Any]]:
    fields = dataclasses.fields(pass_class)
    return {f.name.replace("_", "-"): f for f in fields if f.init and f.name != "name"}


def _default(field: dataclasses.Field[Any]) -> object:
    factory = field.default_factory
    return field.default if factory is dataclasses.MISSING else factory()


def _split(text: str, name: str) -> Iterator[tuple[str, str | None]]:
    text = text.strip()
    position = 0
    while position < len(text):
        found = _OPTION.match(text, position)
        if found is None:
            raise RenError(f"expected name=value for pass '{name}', found '{text[position:]}'")
        yield found[1], found[2]
        position = found.end()


def _alternatives(annotation: Any) -> list[Any]:
    union = get_origin(annotation) in (Union, UnionType)
    return (
        [kind for kind in get_args(annotation) if kind is not NoneType] if union else [annotation]
    )


def _convert(text: str | None, annotation: Any) -> object:
    if text is not None and re.fullmatch(_QUOTED, text):
        text = text[1:-1]
    for kind in _alternatives(annotation):
        try:
            return _convert_to(kind, text)
        except (ValueError, KeyError):
            continue
    raise ValueError(text)


def _convert_to(kind: Any, text: str | None) -> object:
    if kind is bool:
        return text is None or _TRUTH[text.lower()]
    if text is None:
        raise ValueError(text)
    if get_origin(kind) is Literal:
        return {_spell_value(choice): choice for choice in get_args(kind)}[text]
    if get_origin(kind) is tuple:
        return tuple(_convert(item, get_args(kind)[0]) for item in text.split(",") if text)
    return kind(text)


def _describe(annotation: Any) -> str:
    words: list[str] = []
    for kind in _alternatives(annotation):
        if get_origin(kind) is Literal:
            words += map(_spell_value, get_args(kind))
        elif get_origin(kind) is tuple:
            words.append(f"a list with commas, each item {_describe(get_args(kind)[0])}")
        else:
            words.append(_KINDS.get(kind, getattr(kind, "__name__", str(kind))))
    return " or ".join(words)


def _spell_value(value: object) -> str:
    if isinstance(value, tuple):
        return ",".join(map(_spell_value, value))
    if isinstance(value, bool):
        return str(value).lower()
    text = str(value)
    if re.fullmatch(r"""[^\s"'{}]+""", text):
        return text
    return f"'{text}'" if '"' in text else f'"{text}"'
