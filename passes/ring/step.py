"""A step: a pass that is written on one of the working forms, and not on ops."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from ren.passes.forms import Form, FormPass

if TYPE_CHECKING:
    from xdsl.context import Context
    from xdsl.dialects.builtin import ModuleOp
    from xdsl.passes import ModulePass


class Step(FormPass):
    @staticmethod
    def on(form: Form, run: Callable[[Any], Any], needs: str | None = None) -> Step:
        """It takes the name of `run`, and reports no replacements."""
        name = run.__name__
        return Step(name.replace("_", "-"), name, lambda it, _: run(it), needs, form=form)

    def as_pass(self) -> type[ModulePass]:
        """For a pipeline on ops. The manager takes it back to the form, with its neighbours."""
        from xdsl.passes import ModulePass

        from ren.passes.conversion import apply_steps

        @dataclass(frozen=True)
        class StepPass(ModulePass):
            name = self.name
            step: ClassVar[Step] = self

            def apply(self, ctx: Context, op: ModuleOp) -> None:
                apply_steps(op, [self.step])

        return StepPass
