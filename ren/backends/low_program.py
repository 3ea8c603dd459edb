"""What every device needs to know about a `low` module before it runs it."""

from __future__ import annotations

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue

from ren.dialects.locations import error_at, note_at
from ren.dialects.low import ops
from ren.dialects.low.descriptors import layout_of
from ren.dialects.low.types import MAX_REGISTER_BITS, RegType, register_of, spell
from ren.errors import RenError, did_you_mean

MAX_STORAGE_BYTES = 2**22
"""Storage is on the stack of native code."""
REMARK_AFTER = 1_000_000
"""About a second of interpreting. Silence for much longer would look like a hang."""


def functions_of(module: ModuleOp) -> list[ops.FunctionLike]:
    for op in module.ops:
        if isinstance(op, ops.FragmentOp):
            raise error_at(op, "a fragment cannot be run or compiled: put it in a low.func.def")
        if not isinstance(op, ops.FunctionLike | ops.TargetOp):
            raise error_at(op, f"'{op.name}' is not a low function, so it must be lowered first")
    return [op for op in module.ops if isinstance(op, ops.FunctionLike)]


def find_entry(module: ModuleOp, name: str | None) -> ops.FunctionLike:
    """Without a name: the only function with a body, the only public one, or `@main`."""
    functions = {each.sym_name: each for each in functions_of(module)}
    listed = ", ".join(functions) or "none"
    if name is None:
        defined = [each for each in functions.values() if each.regions]
        for choice in (defined, [each for each in defined if each.is_public]):
            if len(choice) == 1:
                return choice[0]
        if "main" not in functions:
            raise RenError(
                f"cannot tell which function to run: name the entry (there are: {listed})"
            )
    name = (name or "main").removeprefix("@")
    if name not in functions:
        hint = did_you_mean(name, functions) or f" (there are: {listed})"
        raise RenError(f"there is no function @{name}{hint}")
    return functions[name]


def inputs_of(function: ops.FunctionLike) -> list[SSAValue]:
    """Its parameters, and then the registers of its `low.live_in` and `low.resource` ops."""
    inputs: list[SSAValue] = list(function.entry.args)
    op = function.entry.first_op
    while isinstance(op, ops.AbiInput):
        inputs.append(op.result)
        op = op.next_op
    return inputs


def reachable_functions(entry: ops.FunctionLike) -> list[ops.FunctionLike]:
    """`entry` and all that it may call. Each must have a body."""
    found: dict[ops.FunctionLike, Operation] = {entry: entry}
    pending = [entry]
    while pending:
        function = pending.pop()
        if not function.regions:
            message = f"@{function.sym_name} is only declared, so it cannot be run"
            raise error_at(found[function], message)
        for op in function.walk():
            if isinstance(op, ops.CallOp) and op.callee not in found:
                found[op.callee] = op
                pending.append(op.callee)
    return list(found)


def is_gpu_program(function: ops.FunctionLike) -> bool:
    """Whether it is the entry that `ring-to-low{target=gpu}` leaves, a list of dispatches."""
    return function.clause_word("abi") == "command_program" and "launches" in function.abi


def check_executable(function: ops.FunctionLike) -> None:
    """Valid IR can still ask for more than a device has."""
    if is_gpu_program(function):
        raise error_at(function, f"@{function.sym_name} is lowered for the devices vulkan and cuda")
    seen: set[int] = set()
    for op in function.walk():
        types = [result.type for result in op.results]
        if op.regions:
            types += (t for region in op.regions for b in region.blocks for t in b.arg_types)
        for type_ in types:
            if id(type_) not in seen and isinstance(type_, RegType):
                seen.add(id(type_))
                if layout_of(type_).bits > MAX_REGISTER_BITS:
                    limit = f"the limit is {MAX_REGISTER_BITS} bits"
                    raise error_at(op, f"{spell(type_)} is too wide to run: {limit}")
        if isinstance(op, ops.InstructionOp):
            continue
        if isinstance(op, ops.ReserveOp) and max(op.length, op.alignment) > MAX_STORAGE_BYTES:
            raise error_at(
                op, f"storage is too large to run: the limit is {MAX_STORAGE_BYTES} bytes"
            )
        if isinstance(op, ops.CallOp) and op.callee.regions:
            first = op.callee.entry.first_op
            if isinstance(first, ops.AbiInput):
                message = (
                    f"@{op.callee_name} cannot be called: a call does not fill its {first.name}"
                )
                raise error_at(op, message, note_at(first, "it is here"))


def unit_bits(value: SSAValue) -> int:
    return layout_of(value.type).bits // register_of(value.type).units


def trap_error(op: Operation, message: str) -> RenError:
    if not isinstance(op, ops.InstructionOp):
        return error_at(op, f"'{op.name}' {message}")
    if "message" in op.immediates:
        return error_at(op, f"assertion failed: {op.immediates['message']}")
    return error_at(op, f"'{op.descriptor.mnemonic}' {message}")
