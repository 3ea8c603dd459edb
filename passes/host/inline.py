"""Inlining of the calls that cannot stay, which every step does first.

Those are the calls whose signature leaves a domain for the compiler to choose, and those that nest
too deeply.
"""

from __future__ import annotations

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import CallOp, FuncOp, ReturnOp
from xdsl.ir import Block, SSAValue

from ren.dialects.limb.translation import holds_plan
from ren.dialects.locations import error_at
from ren.dialects.ring import PolyType
from ren.ir.walk import postorder
from ren.passes.host.functions import has_domains, is_no_inline, is_program

MAX_INLINED_OPS = 2_000_000
MAX_CALL_DEPTH = 32


def _is_inlinable(function: FuncOp) -> bool:
    signature = (*function.function_type.inputs, *function.function_type.outputs)
    return (
        len(function.body.blocks) == 1
        and isinstance(function.body.block.last_op, ReturnOp)
        and not holds_plan(function)
        and any(isinstance(type_, PolyType) for type_ in signature)
    )


def inline_calls(module: ModuleOp) -> None:
    """A private function goes once its calls have."""
    functions = [op for op in module.ops if isinstance(op, FuncOp)]
    by_name = {f.sym_name.data: f for f in functions if _is_inlinable(f)}
    calls = {
        function: {
            op: callee
            for op in function.walk()
            if isinstance(op, CallOp) and (callee := by_name.get(op.callee.root_reference.data))
        }
        for function in functions
    }
    callees_first = postorder(functions, lambda function: calls[function].values())
    sizes: dict[FuncOp, int] = {}
    depths: dict[FuncOp, int] = {}
    for function in callees_first:
        inlined = depth = 0
        for call, callee in list(calls[function].items()):
            if callee not in sizes:
                if is_no_inline(callee) and not is_program(callee):  # A host may end the recursion.
                    del calls[function][call]
                    continue
                raise error_at(call, f"cannot compile @{callee.sym_name.data}: it is recursive")
            stays = has_domains(callee) and depths[callee] < MAX_CALL_DEPTH
            depth = max(depth, depths[callee] + stays)
            if stays:
                del calls[function][call]
            elif (inlined := inlined + sizes[callee]) > MAX_INLINED_OPS:
                raise error_at(call, f"inlining would give more than {MAX_INLINED_OPS} ops")
        sizes[function] = inlined + sum(len(block.ops) for block in function.body.blocks)
        depths[function] = depth
    for function in callees_first:
        for call, callee in calls[function].items():
            _inline(call, callee.body.block)
    for callee in {callee for made in calls.values() for callee in made.values()}:
        if callee.sym_visibility and callee.sym_visibility.data == "private":
            module.body.block.erase_op(callee)


def _inline(call: CallOp, body: Block) -> None:
    block = call.parent
    assert block is not None
    values: dict[SSAValue, SSAValue] = dict(zip(body.args, call.operands, strict=True))
    *ops, returned = body.ops
    block.insert_ops_before([op.clone(values) for op in ops], call)
    for result, value in zip(call.results, returned.operands, strict=True):
        result.replace_all_uses_with(values[value])
    block.erase_op(call)
