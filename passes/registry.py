"""How a pass is listed, and found by its name, without being imported."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, cached_property
from importlib import import_module
from typing import TYPE_CHECKING, TypeVar

from ren.errors import RenError
from ren.passes.pipelines import PIPELINES
from ren.plugins import load_installed_plugins

if TYPE_CHECKING:
    from xdsl.passes import ModulePass

LEVELS = ("ckks", "ring", "host", "limb", "convert", "general", "low", "loop")
"""The packages under `ren.passes`. Each lists its passes in `PASSES`."""

PassClass = TypeVar("PassClass", bound="type[ModulePass]")


@dataclass(frozen=True)
class PassInfo:
    name: str
    target: str | type[ModulePass]
    """The pass, or something with a method `as_pass()` that gives it, as `module:attribute`."""
    summary: str
    title: str = ""
    """Its name in dumps and reports, where that is not `name` in camel case."""

    def resolve(self) -> object:
        if not isinstance(self.target, str):
            return self.target
        module, _, attribute = self.target.partition(":")
        return getattr(import_module(module), attribute)

    @cached_property
    def pass_class(self) -> type[ModulePass]:
        from xdsl.passes import ModulePass

        found = self.resolve()
        if as_pass := getattr(found, "as_pass", None):
            found = as_pass()
        assert isinstance(found, type) and issubclass(found, ModulePass), self.target
        return found

    @staticmethod
    def of(pass_class: type[ModulePass]) -> PassInfo:
        summary = (pass_class.__doc__ or "").strip().partition("\n")[0]
        if summary.startswith(f"{pass_class.__name__}("):  # What dataclass writes for no docstring.
            summary = ""
        return PassInfo(pass_class.name, pass_class, summary)


@cache
def passes_by_level() -> dict[str, tuple[PassInfo, ...]]:
    return {level: import_module(f"ren.passes.{level}").PASSES for level in LEVELS}


@cache
def _registered() -> dict[str, PassInfo]:
    return {info.name: info for passes in passes_by_level().values() for info in passes}


def register_pass(pass_class: PassClass) -> PassClass:
    """Make an xdsl pass known by its name to pipelines and `ren-opt`. Works as a decorator."""
    known = _registered().setdefault(pass_class.name, PassInfo.of(pass_class))
    if known.target is not pass_class:
        raise RenError(f"there is already a pass named '{pass_class.name}'")
    return pass_class


def all_passes() -> dict[str, PassInfo]:
    load_installed_plugins()
    return dict(_registered())


def find_passes(name: str) -> tuple[PassInfo, ...] | None:
    """The pass of this name, or the passes of the pipeline of this name."""
    if name in _registered():
        return (_registered()[name],)
    if name in PIPELINES:
        return tuple(_registered()[member] for member in PIPELINES[name])
    info = all_passes().get(name)
    return None if info is None else (info,)
