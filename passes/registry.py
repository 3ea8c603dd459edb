"""How a pass is listed without being imported."""

from __future__ import annotations

from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from xdsl.passes import ModulePass


@dataclass(frozen=True)
class PassInfo:
    name: str
    target: str
    """`module:attribute`, as in an entry point."""
    summary: str

    def resolve(self) -> object:
        module, _, attribute = self.target.partition(":")
        return getattr(import_module(module), attribute)

    def load(self) -> type[ModulePass]:
        from xdsl.passes import ModulePass

        found = self.resolve()
        assert isinstance(found, type) and issubclass(found, ModulePass), self.target
        return found
