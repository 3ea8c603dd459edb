"""Finding a symbol by its name in constant time, and the names that ops refer to."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from xdsl.dialects.builtin import (
    ArrayAttr,
    DictionaryAttr,
    StringAttr,
    SymbolRefAttr,
    UnregisteredAttr,
)
from xdsl.ir import Attribute, Block, Operation, ParametrizedAttribute, TypeAttribute

_INDEX = "_symbol_index"
"""It is kept on the block. Edits do not update it, so an entry is checked when it is read."""


_WRITTEN_NAME = re.compile(r'@(?:([\w$.-]+)|"([^"]*)")')


def symbol_name(op: Operation) -> str | None:
    name = op.get_attr_or_prop("sym_name")
    return name.data if isinstance(name, StringAttr) else None


def symbols_in(block: Block) -> Mapping[str, Operation]:
    """The first op of each name, in the order of the text."""
    index: dict[str, Operation] = {}
    for op in block.ops:
        if (name := symbol_name(op)) is not None:
            index.setdefault(name, op)
    vars(block)[_INDEX] = index
    return dict(index)


def find_symbol(block: Block, name: str) -> Operation | None:
    found: Operation | None = vars(block).get(_INDEX, {}).get(name)
    if found is not None and found.parent is block and symbol_name(found) == name:
        return found
    return symbols_in(block).get(name)


def announce_symbol(op: Operation) -> None:
    """Saves the next look-up of an op that was just inserted from reading its whole block."""
    if op.parent is not None and (name := symbol_name(op)) is not None:
        index = vars(op.parent).setdefault(_INDEX, {})
        if name not in index or index[name].parent is not op.parent:
            index[name] = op


def references(root: Operation) -> Iterator[tuple[str, ...]]:
    """The parts of each `@a::@b` in `root` and in the ops inside it."""
    return (reference for op in root.walk() for reference in own_references(op))


def own_references(op: Operation) -> Iterator[tuple[str, ...]]:
    attributes: list[Attribute] = [*op.properties.values(), *op.attributes.values()]
    for each in attributes:
        if isinstance(each, SymbolRefAttr):
            yield tuple(part.data for part in (each.root_reference, *each.nested_references))
        elif isinstance(each, ArrayAttr):
            attributes += each.data
        elif isinstance(each, DictionaryAttr):
            attributes += each.data.values()
        elif isinstance(each, UnregisteredAttr):
            yield from (
                (bare or quoted,) for bare, quoted in _WRITTEN_NAME.findall(each.value.data)
            )
        elif isinstance(each, ParametrizedAttribute) and not isinstance(each, TypeAttribute):
            attributes += each.parameters
