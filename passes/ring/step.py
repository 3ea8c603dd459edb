"""A step: a pass that is written on the node graph, and can also run on the dialect."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ren.ir import Node
from ren.ir.rewrite import Observer

if TYPE_CHECKING:
    from xdsl.passes import ModulePass


@dataclass(frozen=True)
class Step:
    name: str
    trace_name: str
    run: Callable[[Node, Observer | None], Node]
    needs: str | None = None
    """The last step whose work it relies on; see `stages.py`."""
    moves_domains: bool = False
    """It keeps an output's domain only if that output is a transform."""

    def as_pass(self) -> type[ModulePass]:
        from ren.passes.ring.adaptor import module_pass

        return module_pass(self)
