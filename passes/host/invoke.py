"""A host's calls of a ring function, once that function is `low`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import CallOp, FuncOp
from xdsl.rewriter import Rewriter

from ren.dialects.low import ops
from ren.dialects.low.descriptors import PORTABLE
from ren.dialects.low.sets.portable import portable_type
from ren.passes.host.functions import POLYS_SUFFIX


def calls_by_callee(module: ModuleOp) -> defaultdict[str, list[CallOp]]:
    """A nested module's calls are of its own functions."""
    calls = defaultdict(list)
    for host in module.ops:
        for op in () if isinstance(host, ModuleOp) else host.walk():
            if isinstance(op, CallOp):
                calls[op.callee.root_reference.data].append(op)
    return calls


def invoke_lowered(function: FuncOp, entry: str, calls: Sequence[CallOp]) -> None:
    """Turn `calls` into `low.invoke`s of a declaration that has a pointer for each poly.

    The entry itself takes tables and a workspace. Whoever runs the host supplies those, and so
    defines what is declared here.
    """
    if not calls:
        return
    pointer, signature = portable_type("ptr"), function.function_type
    parameters, results = [pointer] * len(signature.inputs), [pointer] * len(signature.outputs)
    declaration = ops.DeclOp(entry + POLYS_SUFFIX, PORTABLE, parameters, results)
    declaration.location = function.location
    assert function.parent is not None
    function.parent.insert_op_before(declaration, function)
    for call in calls:
        invoke = ops.InvokeOp(declaration.sym_name, call.operands, call.result_types)
        invoke.location = call.location
        Rewriter.replace_op(call, invoke)
