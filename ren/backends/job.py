"""What a back end is asked to compile."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from ren.errors import RenError
from ren.ir.function import Function
from ren.ir.op import Label
from ren.ir.plan import Plan
from ren.ir.routine import Body, with_operands
from ren.runtime.manifest import Manifest

if TYPE_CHECKING:
    from xdsl.dialects.builtin import ModuleOp

__all__ = ["Job"]


class Lowered(NamedTuple):
    """What `ring-to-low` leaves."""

    module: ModuleOp
    manifest: Manifest
    is_for_gpu: bool

    @property
    def name(self) -> str:
        return self.manifest.name

    @property
    def inputs(self) -> tuple[Label, ...]:
        return self.manifest.inputs


Source = Function | Plan | Lowered


def bound(body: Body, operands: tuple[int, ...]) -> Source:
    """With these in the place of its integer arguments."""
    assert isinstance(body, Source)
    if not operands:
        return body
    if isinstance(body, Lowered):
        return body._replace(manifest=body.manifest.bound(operands))
    return body.bound(operands) if isinstance(body, Plan) else with_operands(body, operands)


@dataclass(frozen=True)
class Job:
    """One routine, which makes no calls, with the integers that it is to be called with."""

    routine: Body
    optimize: bool = True
    operands: tuple[int, ...] = ()

    @cached_property
    def source(self) -> Source:
        """At the stage at which it was given."""
        return bound(self.routine, self.operands)

    @property
    def key(self) -> str | None:
        """Equal only for jobs with the same plan; `None` if the job is not to be cached."""
        if not isinstance(self.routine, Function):
            return None
        return f"{self.routine.digest} {self.optimize} {[*map(hex, self.operands)]}"

    def plan(self) -> Plan:
        """Runs the rest of the pipeline. A back end with the result in its cache need not."""
        from ren.passes.manager import plan_for

        if isinstance(self.source, Lowered):
            raise RenError("this program is already lowered; start from its ring IR")
        return plan_for(self.source, optimize=self.optimize)
