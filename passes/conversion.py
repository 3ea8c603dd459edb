"""Runs steps on ops: each function to its form, all the steps, and the form to ops."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import groupby, takewhile

from xdsl.dialects.builtin import FunctionType, ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation

from ren.dialects.limb.translation import holds_plan, read_plan, write_plan
from ren.dialects.locations import error_at
from ren.dialects.ring.programs import ProgramWriter
from ren.dialects.ring.types import PolyType
from ren.dialects.symbols import symbol_name
from ren.ir.function import Function
from ren.ir.plan import Plan
from ren.ir.plan_check import plan_fault
from ren.ir.walk import postorder
from ren.passes.forms import Form, FormPass, Refusal
from ren.passes.host.functions import (
    callee_of,
    invoked_entry,
    is_call_list,
    is_no_inline,
    is_private,
    is_program,
    is_ring_function,
)
from ren.passes.host.inline import inline_calls
from ren.passes.host.outline_ring import outline_ring
from ren.passes.host.programs import ProgramReader, works_on_storage
from ren.passes.host.runs import rewrite_runs, whole_run
from ren.passes.manager import run_steps


def apply_steps(module: ModuleOp, steps: Sequence[FormPass]) -> None:
    for on_circuits, group in groupby(steps, lambda step: step.form is Form.CIRCUIT):
        if on_circuits:
            from ren.passes.host.circuits import apply_to_circuits

            apply_to_circuits(module, list(group))
        else:
            _on_ring_ops(module, list(group))


def _on_ring_ops(module: ModuleOp, steps: list[FormPass]) -> None:
    inline_calls(module)
    for on_programs, group in groupby(steps, lambda step: step.form is Form.PROGRAM):
        (_on_programs if on_programs else _on_routines)(module, list(group))


def _on_routines(module: ModuleOp, steps: list[FormPass]) -> None:
    on_graphs = list(takewhile(lambda step: step.form is Form.GRAPH, steps))
    if on_graphs == steps:
        rewrite_runs(module, steps)
        return
    # From the first step on, a routine goes to its plan just as it does on a device.
    is_whole = steps[0].name == "simplify"
    whole = {op for op in module.ops if is_whole and is_ring_function(op)}
    for op in module.ops if on_graphs else ():
        if op not in whole and not is_call_list(op):
            rewrite_runs(op, on_graphs)
    for function in ring_functions(module):
        remaining = steps if function in whole else steps[len(on_graphs) :]
        write_plan(plan_of(function, remaining), function)


def ring_functions(module: ModuleOp) -> list[FuncOp]:
    """The functions of ring ops alone, once those among a host's have been outlined."""
    outline_ring(module)
    return [op for op in module.ops if is_ring_function(op)]


def plan_of(function: FuncOp, steps: Sequence[FormPass]) -> Plan:
    """What the steps make of the function's graph, or of the plan that it holds."""
    if holds_plan(function):
        plan = run_steps(read_plan(function), steps)
    else:
        run = whole_run(function)
        graph = run.function(function.sym_name.data, with_demands=steps[0].form is Form.GRAPH)
        try:
            plan = run_steps(graph, steps, run.inherit_origin)
        except Refusal as refusal:
            raise run.refused(refusal, function) from None
    assert isinstance(plan, Plan)
    if fault := plan_fault(plan):
        raise error_at(function, f"'{steps[-1].name}' left a launch that {fault[1]}")
    return plan


def _callees(op: Operation) -> list[Operation]:
    return [callee for inner in op.walk() if (callee := callee_of(inner))]


def _on_programs(module: ModuleOp, steps: list[FormPass]) -> None:
    """Callees go first, so that each program sees them as they will stay."""
    called = {callee for op in module.ops for callee in _callees(op)}
    reader, taken = ProgramReader(), set(map(symbol_name, module.ops))
    unready: set[Operation] = set()
    for op in postorder(list(module.ops), _callees):
        if not is_program(op):
            continue
        is_lowered = works_on_storage(op) or any(map(invoked_entry, op.walk()))
        if is_lowered or not unready.isdisjoint(_callees(op)):
            unready.add(op)
            continue
        program = run_steps(before := reader.program(op), steps)
        if program is before and is_call_list(op):
            continue
        assert isinstance(program, Function)
        writer = ProgramWriter(taken, reader.symbols)
        _replace_body(op, program, writer)
        _located(writer.functions, op)
        module.body.block.insert_ops_before(writer.functions, op)
        taken.update(map(symbol_name, writer.functions))
    # A private function goes with its last call.
    kept = (op for op in module.ops if op not in called or not is_private(op) or is_no_inline(op))
    for unused in called - set(postorder(list(kept), _callees)):
        if unused.parent is module.body.block:
            module.body.block.erase_op(unused)


def _replace_body(function: FuncOp, program: Function, writer: ProgramWriter) -> None:
    inputs = (PolyType.of(*label) for label in program.inputs)
    types = [next(inputs) if isinstance(v.type, PolyType) else v.type for v in function.args]
    block = Block(arg_types=types)
    for new, old in zip(block.args, function.args, strict=True):
        new.name_hint = old.name_hint
    results = writer.fill(block, program)
    function.body.erase_block(0, safe_erase=False)
    function.body.add_block(block)
    function.function_type = FunctionType.from_lists(types, [result.type for result in results])
    _located(block.ops, function)


def _located(ops: Iterable[Operation], origin: Operation) -> None:
    for op in ops:
        for inner in op.walk():
            inner.location = origin.location
