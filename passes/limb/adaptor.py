"""Runs the plan's passes on IR: ops to a plan, the pass, and the plan to ops."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.passes import ModulePass

from ren.dialects.limb.translation import holds_plan, read_plan, write_plan
from ren.dialects.locations import error_at
from ren.ir.function import Function
from ren.ir.plan import Plan
from ren.passes.host.functions import is_ring_function
from ren.passes.host.outline_ring import outline_ring
from ren.passes.limb.kernel_code import UnsupportedKernel
from ren.passes.limb.split_limbs import split_limbs
from ren.passes.limb.step import PlanStep
from ren.passes.ring.adaptor import whole_run


def ring_functions(module: ModuleOp) -> list[FuncOp]:
    """The functions from polys to polys, once ring ops among a host's have been outlined."""
    outline_ring(module)
    return [op for op in module.ops if is_ring_function(op)]


def plan_of(function: FuncOp, asker: str) -> Plan:
    """The plan that a function holds, or that its kernels come to."""
    if holds_plan(function):
        return read_plan(function)
    run = whole_run(function)
    run.require("kernelize", asker)
    try:
        return split_limbs(Function(function.sym_name.data, tuple(run.reader.leaves), run.root))
    except UnsupportedKernel as error:
        culprit = run.reader.origins.get(error.node or run.root, function)
        raise error_at(culprit, f"cannot compile this kernel: {error}") from None


def _rewrite_plans(module: ModuleOp, rewrite: Callable[[FuncOp], Plan]) -> None:
    for function in ring_functions(module):
        write_plan(rewrite(function), function)


@dataclass(frozen=True)
class SplitLimbs(ModulePass):
    name = "split-limbs"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        _rewrite_plans(op, lambda function: plan_of(function, self.name))


def module_pass(step: PlanStep) -> type[ModulePass]:
    def rewrite(function: FuncOp) -> Plan:
        if not holds_plan(function):
            raise error_at(function, f"'{step.name}' needs 'split-limbs' to run first")
        return step.run(read_plan(function))

    @dataclass(frozen=True)
    class PlanPass(ModulePass):
        name = step.name

        def apply(self, ctx: Context, op: ModuleOp) -> None:
            _rewrite_plans(op, rewrite)

    return PlanPass
