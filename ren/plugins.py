"""Loading other packages' dialects, passes, descriptor sets and devices.

A plug-in is a module that registers what it adds when it is imported.
"""

from __future__ import annotations

import os
import sys
from functools import cache
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location

from ren.errors import RenError

ENTRY_POINT_GROUP = "ren.plugins"


def load_plugin(name: str) -> None:
    """Import a plug-in, given as a module's name or a Python file's path."""
    try:
        if name.endswith(".py") or os.sep in name:
            _import_file(name)
        else:
            import_module(name)
    except Exception as error:
        reason = f"{type(error).__name__}: {error}"
        if isinstance(error, RenError):
            reason = error.diagnostics[0].message
        raise RenError(f"cannot load plug-in '{name}': {reason}") from error


@cache
def load_installed_plugins() -> bool:
    """Whether there are any. The search is slow, so call this once a name has not been found."""
    from importlib.metadata import entry_points

    modules = sorted(entry.module for entry in entry_points(group=ENTRY_POINT_GROUP))
    for module in modules:
        load_plugin(module)
    return bool(modules)


def _import_file(path: str) -> None:
    path = os.path.realpath(path, strict=True)
    name = os.path.splitext(os.path.basename(path))[0]
    # The file gets its own name if that is free, so that it can register "name:attribute".
    while name in sys.modules:
        if os.path.realpath(getattr(sys.modules[name], "__file__", None) or "") == path:
            return
        name += "_"
    spec = spec_from_file_location(name, path)
    if spec is None or spec.loader is None:
        raise RenError("it is not a Python file")
    sys.modules[name] = module = module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
