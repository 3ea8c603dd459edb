"""Which symbols a module may lose once nothing refers to them."""

from __future__ import annotations

from collections.abc import Iterator

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from ren.dialects.low.ops import FunctionLike
from ren.dialects.symbols import references, symbol_name
from ren.passes.host.functions import is_private


def modules_in(module: ModuleOp) -> Iterator[ModuleOp]:
    """It, and then the modules that are nested in it by the time that their turn comes."""
    yield module
    for op in module.ops:
        if isinstance(op, ModuleOp):
            yield from modules_in(op)


def named_from_outside(module: ModuleOp) -> set[str]:
    """Each `b` of an `@a::@b`."""
    return {name for reference in references(module) for name in reference[1:]}


def is_discardable(op: Operation) -> bool:
    if isinstance(op, FunctionLike):
        # `ren-run` starts at @main, public or not.
        return not (op.is_public or "retain" in op.properties or op.sym_name == "main")
    return is_private(op) and symbol_name(op) is not None and not op.results
