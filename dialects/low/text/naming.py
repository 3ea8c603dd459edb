"""Chooses the names that a function's values and labels are printed with."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property

from xdsl.ir import Block, Operation, Region, SSAValue

from ren.dialects.low.names import name_of


class _FreshNames:
    def __init__(self, taken: Iterable[str | None]) -> None:
        self._taken = set(taken)
        self._next: dict[str, int] = {}

    def make(self, prefix: str, first: int) -> str:
        number = self._next.get(prefix, first)
        while f"{prefix}{number}" in self._taken:
            number += 1
        self._next[prefix] = number + 1
        self._taken.add(f"{prefix}{number}")
        return f"{prefix}{number}"


def label_names(region: Region) -> dict[Block, str]:
    fresh, used = _FreshNames(map(name_of, region.blocks)), set()
    labels = {}
    for block in region.blocks:
        name = name_of(block)
        if name is None or name in used:
            name = fresh.make(f"{name}_", 1) if name else fresh.make("bb", 0)
        used.add(name)
        labels[block] = f"^{name}"
    return labels


class ValueNames:
    """A value keeps its name unless that would hide, or clash with, another value's."""

    def __init__(self, function: Operation) -> None:
        self._function = function
        self._names: dict[SSAValue, str] = {}
        self._scopes: list[tuple[Region, dict[str, SSAValue]]] = []
        self.printed: set[Operation] = set()
        """The ops whose operands are already in the text."""

    @cached_property
    def _fresh(self) -> _FreshNames:
        values: list[SSAValue] = []
        for op in self._function.walk():
            values += op.results
            for region in op.regions:
                values += (arg for block in region.blocks for arg in block.args)
        return _FreshNames(map(name_of, values))

    def __getitem__(self, value: SSAValue) -> str:
        """In invalid IR, which is printed too, a value may be used where it is not defined."""
        return self._names.get(value) or self._remember(value, self._fresh.make("undefined_", 0))

    def _remember(self, value: SSAValue, name: str) -> str:
        self._names[value] = f"%{name}"
        return self._names[value]

    @contextmanager
    def scope(self, region: Region) -> Iterator[None]:
        self._scopes.append((region, {}))
        yield
        self._scopes.pop()

    def define(self, value: SSAValue) -> str:
        name = name_of(value)
        if name is None or not self._is_free(name):
            numbered = name is None or name.isdigit()
            name = self._fresh.make("", 0) if numbered else self._fresh.make(f"{name}_", 1)
        self._scopes[-1][1][name] = value
        return self._remember(value, name)

    def _is_free(self, name: str) -> bool:
        region, local = self._scopes[-1]
        if name in local:
            return False
        for _, outer in reversed(self._scopes):
            if name in outer:
                users = (use.operation for use in outer[name].uses)
                return all(op in self.printed or not region.is_ancestor(op) for op in users)
        return True
