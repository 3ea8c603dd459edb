"""Taking one function out of its module, together with what it refers to."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from xdsl.dialects.builtin import StringAttr, SymbolRefAttr
from xdsl.ir import Operation


def symbol_name(op: Operation) -> str | None:
    name = op.get_attr_or_prop("sym_name")
    return name.data if isinstance(name, StringAttr) else None


def symbols_beside(op: Operation) -> dict[str, Operation]:
    """The symbols that are defined in the block of `op`."""
    ops = op.parent.ops if op.parent else ()
    return {name: sibling for sibling in ops if (name := symbol_name(sibling)) is not None}


def dependencies(op: Operation, symbols: Mapping[str, Operation]) -> list[Operation]:
    """The other ops among `symbols` that `op` refers to, directly or not."""
    found = [op]
    seen = {op}
    for user in found:
        for name in _references(user):
            if name in symbols and symbols[name] not in seen:
                seen.add(symbols[name])
                found.append(symbols[name])
    return found[1:]


def _references(root: Operation) -> Iterator[str]:
    for op in root.walk():
        for attribute in (*op.properties.values(), *op.attributes.values()):
            if isinstance(attribute, SymbolRefAttr):
                yield attribute.root_reference.data
