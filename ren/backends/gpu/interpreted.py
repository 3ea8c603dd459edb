"""Runs what `ring-to-low{target=gpu}` leaves in the `low` interpreter, thread by thread."""

from __future__ import annotations

from array import array
from collections.abc import Sequence
from itertools import pairwise, product
from typing import Any, NamedTuple

from xdsl.ir import Block, Operation, Region, SSAValue

from ren.backends.gpu.kernel_facts import builtin_of, is_shared, parameters_of
from ren.backends.gpu.lowering import dispatched_kernels
from ren.backends.job import Lowered
from ren.backends.low_interpreter import Interpreter
from ren.backends.low_program import check_executable, inputs_of, reachable_functions
from ren.dialects.locations import error_at
from ren.dialects.low import ops
from ren.dialects.low.semantics import Opcode
from ren.passes.gpu.dispatch import THREAD_ID, WORKGROUP_ID, Dispatch, dispatches_of


def interpret_dispatches(program: Lowered, bases: list[Any], step_limit: int) -> None:
    """`bases` has a buffer for each base pointer. `step_limit` is for a thread between barriers."""
    module, manifest = program.module.clone(), program.manifest
    machine = Interpreter(module, step_limit)
    kernels = [
        _Kernel(each, machine) for each in dispatched_kernels(program._replace(module=module))
    ]
    launches, pointers = map(machine.memory.map, (array("Q", manifest.launches), bases))
    for dispatch in dispatches_of(manifest):
        arguments = dispatch.arguments(launches, pointers)
        for row, column in product(range(dispatch.records), range(dispatch.workgroups)):
            kernels[dispatch.kernel].run_workgroup(dispatch, column, row, arguments)


class _Phase(NamedTuple):
    """The ops between two barriers as a function, and the kernel's values that cross its ends."""

    name: str
    takes: Sequence[SSAValue]
    gives: Sequence[SSAValue]


class _Kernel:
    """All threads of a workgroup finish one phase before any starts the next."""

    def __init__(self, kernel: ops.KernelOp, machine: Interpreter) -> None:
        for function in reachable_functions(kernel):
            check_executable(function)
            for op in filter(_is_barrier, function.walk()):
                if op.parent is not kernel.entry:
                    raise error_at(op, "only a barrier at a kernel's top level can be interpreted")
        if len(kernel.body.blocks) > 1:
            raise error_at(kernel, "a kernel with branches cannot be interpreted")
        self._machine, self._parameters = machine, parameters_of(kernel)
        self._ids = {value: name for value in inputs_of(kernel) if (name := builtin_of(value))}
        self._storage = [op for op in kernel.entry.ops if isinstance(op, ops.ReserveOp)]
        given = ops.AbiInput | ops.ReserveOp
        *code, _ = (op for op in kernel.entry.ops if not isinstance(op, given))
        cuts = [0, *(place + 1 for place, op in enumerate(code) if _is_barrier(op)), len(code)]
        self._phases = [
            _phase(kernel, f"{kernel.sym_name} from op {start}", code[start:end])
            for start, end in pairwise(cuts)
        ]

    def run_workgroup(
        self, dispatch: Dispatch, column: int, row: int, arguments: Sequence[int]
    ) -> None:
        shared = dict(zip(self._parameters, arguments, strict=True)) | self._reserve(shared=True)
        place, threads = {(WORKGROUP_ID, "x"): column, (WORKGROUP_ID, "y"): row}, []
        for number in range(dispatch.threads):
            place[THREAD_ID, "x"] = number
            ids = {value: place.get(name, 0) for value, name in self._ids.items()}
            threads.append(shared | ids | self._reserve(shared=False))
        for (name, takes, gives), (number, values) in product(self._phases, enumerate(threads)):
            self._machine.builtins = _builtins(dispatch, column, row, number)
            results = self._machine.call(name, *[values[each] for each in takes])
            values.update(zip(gives, results, strict=True))

    def _reserve(self, *, shared: bool) -> dict[SSAValue, Any]:
        chosen = (op for op in self._storage if is_shared(op) == shared)
        return {op.result: self._machine.memory.map(bytearray(op.length)) for op in chosen}


def _builtins(dispatch: Dispatch, column: int, row: int, thread: int) -> dict[str, int]:
    return {
        "workgroup_id.x": column,
        "workgroup_id.y": row,
        "local_invocation_id.x": thread,
        "global_invocation_id.x": column * dispatch.threads + thread,
        "global_invocation_id.y": row,
        "num_workgroups.x": dispatch.workgroups,
        "num_workgroups.y": dispatch.records,
    }


def _is_barrier(op: Operation) -> bool:
    return isinstance(op, ops.InstructionOp) and op.semantic.opcode is Opcode.BARRIER


def _phase(kernel: ops.KernelOp, name: str, code: Sequence[Operation]) -> _Phase:
    """It is put beside the kernel, where its calls find their callees."""
    inside = dict.fromkeys(inner for op in code for inner in op.walk())
    blocks = (block for op in inside for region in op.regions for block in region.blocks)
    own = {*inside, *blocks}
    takes = list({value: None for op in inside for value in op.operands if value.owner not in own})
    results = (result for op in code for result in op.results)
    gives = [value for value in results if any(use.operation not in own for use in value.uses)]
    body = Block(arg_types=[value.type for value in takes])
    copies: dict[SSAValue, SSAValue] = dict(zip(takes, body.args, strict=True))
    body.add_ops([op.clone(copies) for op in code])
    body.add_op(end := ops.ReturnOp([copies[value] for value in gives]))
    header = name, kernel.descriptor_set.name, body.arg_types, end.operand_types
    function = ops.FuncOp(*header, Region(body))
    function.location = kernel.location
    assert kernel.parent is not None
    kernel.parent.add_op(function)
    return _Phase(name, takes, gives)
