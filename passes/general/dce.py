"""dce: drop dead code, and change nothing else.

Needs: valid IR.
Leaves: no block that cannot be reached, and no op without an effect that only dead code uses; in
`low`, no such carried value either. Stores, assertions, calls and unknown ops stay, as does a `low`
op that can trap.
"""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp

from ren.dialects.low.ops import CodeOwner
from ren.passes.low import dead_code as low
from ren.passes.low.function_pass import FunctionPass
from ren.passes.standard import dead_code as standard


@dataclass(frozen=True)
class Dce(FunctionPass):
    name = "dce"

    def run_on(self, function: CodeOwner) -> None:
        standard.drop_unreachable(function.body)
        low.remove_dead_code(function)

    def run_on_others(self, context: Context, module: ModuleOp) -> None:
        standard.remove_dead_code(module.body)
