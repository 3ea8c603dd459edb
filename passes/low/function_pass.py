"""A pass that takes `low` functions one at a time."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from ren.dialects.locations import diagnostic_at
from ren.dialects.low.ops import CodeOwner, LowOp
from ren.errors import report
from ren.passes.low.unconverted import warn_of_unconverted_loops


@dataclass(frozen=True)
class FunctionPass(ModulePass):
    function_local: ClassVar[bool] = True
    """Tells the pass manager that it never looks at a callee."""

    @abstractmethod
    def run_on(self, function: CodeOwner) -> None: ...

    def run_on_others(self, context: Context, module: ModuleOp) -> None:
        """For a module that has ops of other dialects. Its `low` functions look empty here."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        members = _members(op)
        functions = [each for each in members if isinstance(each, CodeOwner) and each.regions]
        for function in functions:
            self.run_on(function)
        if not all(isinstance(each, LowOp) for each in members):
            # xdsl's passes know nothing of ties, so they must not see into these.
            bodies = [function.detach_region(0) for function in functions]
            try:
                self.run_on_others(ctx, op)
            finally:
                for function, body in zip(functions, bodies, strict=True):
                    function.add_region(body)


@dataclass(frozen=True)
class LoopPass(FunctionPass):
    """Is for the loops of `low`, and says so to any others."""

    def run_on_others(self, context: Context, module: ModuleOp) -> None:
        warn_of_unconverted_loops(module, self.name)


def _members(module: ModuleOp) -> list[Operation]:
    return [
        member
        for op in module.ops
        for member in (_members(op) if isinstance(op, ModuleOp) else [op])
    ]


def leave_alone(op: Operation, wish: str, reason: str) -> None:
    report(diagnostic_at(op, f"'{op.name}' op {wish}: {reason}", "warning"))
