"""A pass that is written on the plan, and can also run on the `limb` dialect."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ren.ir.plan import Plan

if TYPE_CHECKING:
    from xdsl.passes import ModulePass


@dataclass(frozen=True)
class PlanStep:
    name: str
    run: Callable[[Plan], Plan]

    def as_pass(self) -> type[ModulePass]:
        from ren.passes.limb.adaptor import module_pass

        return module_pass(self)
