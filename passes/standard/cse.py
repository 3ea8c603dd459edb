"""xdsl's elimination of common subexpressions, for the ops of a module that are not `low`."""

from __future__ import annotations

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.transforms.common_subexpression_elimination import CSEDriver


def eliminate_common(module: ModuleOp) -> None:
    _Eliminator().simplify(module)


class _Eliminator(CSEDriver):
    def _replace_and_delete(self, op: Operation, existing: Operation) -> None:
        """xdsl finds two regions alike even if the ops in them give different types."""
        pairs = zip(op.walk(), existing.walk(), strict=True)
        if all(one.result_types == other.result_types for one, other in pairs):
            super()._replace_and_delete(op, existing)
