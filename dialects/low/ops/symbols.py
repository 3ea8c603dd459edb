"""Named ops at the top level of a file, target declarations among them, and finding them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import ClassVar

from xdsl.dialects.builtin import (
    DictionaryAttr,
    ModuleOp,
    StringAttr,
)
from xdsl.ir import Block, Operation
from xdsl.traits import SymbolOpInterface

from ren.dialects.locations import note_at
from ren.dialects.low import descriptors
from ren.dialects.low.attributes import WORD
from ren.dialects.low.ops.base import LowOp, low_traits, optional
from ren.dialects.low.semantics import BARRIER
from ren.dialects.symbols import find_symbol, symbols_in
from ren.errors import did_you_mean


def _module_block(op: Operation) -> Block | None:
    while not isinstance(op, ModuleOp):
        if (parent := op.parent_op()) is None:
            return None
        op = parent
    return op.body.first_block


def lookup_symbol(near: Operation, name: str) -> Operation | None:
    """The op called `@name` in the module that is, or holds, `near`."""
    block = _module_block(near)
    return None if block is None else find_symbol(block, name)


def resolve_symbol(user: LowOp, name: str) -> Operation:
    found = lookup_symbol(user, name)
    if found is None:
        block = _module_block(user)
        known = symbols_in(block) if block else ()
        hint = did_you_mean(f"@{name}", (f"@{each}" for each in known))
        raise user.invalid(f"refers to @{name}, which is not declared{hint}")
    return found


class TopLevelOp(LowOp):
    EFFECTS = BARRIER

    def check_placement(self) -> None:
        if self.parent is not None and not isinstance(self.parent_op(), ModuleOp):
            raise self.invalid("must be at the top level of a file")


class SymbolOp(TopLevelOp):
    @property
    def sym_name(self) -> str:
        return self.get("sym_name", StringAttr).data

    def check_placement(self) -> None:
        super().check_placement()
        name = self.sym_name
        if not re.fullmatch(WORD, name):
            raise self.invalid(f"is called '{name}', but a symbol must be a word, with no dots")
        if self.parent is not None and lookup_symbol(self, name) is not self:
            first = symbols_in(self.parent)[name]
            if first is not self:
                raise self.invalid(f"redefines @{name}", note_at(first, "it is first defined here"))


class TargetOp(SymbolOp):
    """Names a descriptor set for functions to use: `family.target<kind> @name {overrides}`."""

    name = "low.target"
    traits = low_traits(SymbolOpInterface())
    PROPERTIES: ClassVar = {
        **dict.fromkeys(("sym_name", "family", "kind"), StringAttr),
        "overrides": DictionaryAttr,
    }

    def __init__(
        self, name: str, family: str, kind: str, overrides: Mapping[str, object] | None = None
    ) -> None:
        super().__init__(
            (), (), optional(sym_name=name, family=family, kind=kind, overrides=overrides)
        )

    @property
    def spelling(self) -> str:
        return f"{self.get('family', StringAttr).data}.target<{self.get('kind', StringAttr).data}>"

    @property
    def set_name(self) -> str:
        family, kind = self.get("family", StringAttr), self.get("kind", StringAttr)
        name = descriptors.set_of_target(family.data, kind.data)
        if name is None:
            known = descriptors.target_names()
            hint = did_you_mean(self.spelling, known) or f"; the targets are {', '.join(known)}"
            raise self.invalid(f"declares an unknown target '{self.spelling}'{hint}")
        return name

    def check(self) -> None:
        self.check_spelling("overrides")
        _ = self.set_name  # It raises if the target is unknown.
