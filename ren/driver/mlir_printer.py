"""xdsl's printer of MLIR text, with aliases for long types."""

from __future__ import annotations

from collections import Counter
from collections.abc import Set
from io import StringIO

from xdsl.dialects.builtin import Builtin
from xdsl.ir import Attribute, Operation
from xdsl.printer import Printer

from ren.driver.mlir_numbers import NumberPrinter


def print_mlir(
    op: Operation,
    in_generic: Set[Operation] = frozenset(),
    *,
    generic: bool,
    locations: bool,
    aliases: bool,
) -> str:
    """A type that has a method `alias_hint() -> str` is printed through an alias of that name.

    The ops of `in_generic` take the generic form even if `generic` is false.
    """
    body = StringIO()
    table = _Aliases()
    printer = _Printer(body, table if aliases else None, in_generic)
    printer.print_generic_format = generic
    printer.print_debuginfo = locations
    printer.print_op(op)
    printer.print_metadata([Builtin])
    return "".join(table.definitions) + body.getvalue().rstrip("\n") + "\n"


class _Aliases:
    def __init__(self) -> None:
        self.definitions: list[str] = []
        self._names: dict[Attribute, str] = {}
        self._hints: Counter[str] = Counter()

    def name_of(self, attribute: Attribute) -> str:
        name = self._names.get(attribute)
        if name is None:
            # Spell it first: any alias inside it must be defined above it.
            spelling = StringIO()
            Printer.print_attribute(_Printer(spelling, self), attribute)
            sigil = spelling.getvalue()[0]
            name = self._names[attribute] = self._fresh(sigil + attribute.alias_hint())  # type: ignore[attr-defined]
            self.definitions.append(f"{name} = {spelling.getvalue()}\n")
        return name

    def _fresh(self, hint: str) -> str:
        name = hint
        while name in self._hints:
            name = f"{hint}{'_' * hint[-1].isdigit()}{self._hints[hint]}"
            self._hints[hint] += 1
        self._hints[name] = 1
        return name


class _Printer(NumberPrinter):
    def __init__(
        self, stream: StringIO, aliases: _Aliases | None, in_generic: Set[Operation] = frozenset()
    ) -> None:
        super().__init__(stream)
        self._aliases = aliases
        self._in_generic = in_generic

    def print_op(self, op: Operation) -> None:
        if self._in_generic:
            self.print_generic_format = op in self._in_generic
        super().print_op(op)

    def print_attribute(self, attribute: Attribute) -> None:
        if self._aliases and hasattr(attribute, "alias_hint"):
            self.print_string(self._aliases.name_of(attribute))
        else:
            super().print_attribute(attribute)
