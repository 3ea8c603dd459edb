"""What a back end is asked to compile."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from ren.ir.function import Function
from ren.ir.op import Label
from ren.ir.plan import Plan
from ren.runtime.manifest import Manifest

if TYPE_CHECKING:
    from xdsl.dialects.builtin import ModuleOp

__all__ = ["Job"]


class Lowered(NamedTuple):
    """What `ring-to-low` leaves."""

    module: ModuleOp
    manifest: Manifest

    @property
    def name(self) -> str:
        return self.manifest.name

    @property
    def inputs(self) -> tuple[Label, ...]:
        return self.manifest.inputs

    @property
    def is_for_gpu(self) -> bool:
        from ren.backends.low_program import find_entry, is_gpu_program

        return is_gpu_program(find_entry(self.module, self.name))


Source = Function | Plan | Lowered


@dataclass(frozen=True)
class Job:
    source: Source
    """The program, at the stage at which it was given."""
    plan: Callable[[], Plan]
    """Runs the rest of the pipeline. A back end with the result in its cache need not call it."""
    key: str | None = None
    """Equal only for jobs with the same plan; `None` if the job is not to be cached."""
