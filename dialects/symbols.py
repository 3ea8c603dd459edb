"""Finding a symbol by its name, in constant time. xdsl searches the module for each."""

from __future__ import annotations

from collections.abc import Mapping

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Block, Operation

_INDEX = "_symbol_index"
"""It is kept on the block. Edits do not update it, so an entry is checked when it is read."""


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
