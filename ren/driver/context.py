"""The dialects that Ren reads. Each is imported when the text first names it."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from importlib import import_module

from xdsl.context import Context
from xdsl.dialects import get_all_dialects
from xdsl.ir import Dialect

from ren.dialects import standard
from ren.errors import RenError
from ren.plugins import load_installed_plugins

OWN_DIALECTS = {"ckks": "Ckks", "ring": "Ring", "limb": "Limb", "low": "Low", "loop": "Loop"}

_plugged_in: dict[str, Dialect] = {}


def register_dialect(dialect: Dialect) -> None:
    """Make a dialect known to the parser. It hides any of xdsl's that has the same name."""
    if dialect.name in OWN_DIALECTS or _plugged_in.setdefault(dialect.name, dialect) is not dialect:
        raise RenError(f"there is already a dialect named '{dialect.name}'")


def _own_dialect(name: str) -> Dialect:
    dialect: Dialect = getattr(import_module(f"ren.dialects.{name}"), OWN_DIALECTS[name])
    return dialect


def _loaders() -> dict[str, Callable[[], Dialect]]:
    own = {name: partial(_own_dialect, name) for name in OWN_DIALECTS}
    plugged_in = {name: partial(_plugged_in.__getitem__, name) for name in _plugged_in}
    return {**get_all_dialects(), **standard.LOADERS, **own, **plugged_in}


def dialect_names() -> list[str]:
    load_installed_plugins()
    return sorted(_loaders())


def new_context(*, allow_unregistered: bool = False) -> Context:
    context = Context(allow_unregistered)
    for name, loader in _loaders().items():
        context.register_dialect(name, loader)
    return context


def find_dialect(context: Context, name: str) -> Dialect | None:
    """Load a dialect into `context`, turning to installed plug-ins if it is not known yet."""
    if name not in context.registered_dialect_names:
        load_installed_plugins()
        if name in _plugged_in:
            context.load_dialect(_plugged_in[name])
    return context.get_optional_dialect(name)


def op_names(context: Context, near: str) -> list[str]:
    """The ops that someone who wrote the unknown name `near` may have meant."""
    from difflib import get_close_matches

    prefix = near.partition(".")[0]
    for name in get_close_matches(prefix, list(context.registered_dialect_names), n=1):
        find_dialect(context, name)
    return [op.name for dialect in context.loaded_dialects for op in dialect.operations]
