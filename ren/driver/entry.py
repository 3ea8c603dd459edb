"""Finding the function to run in a module, and reading it at whatever stage it is."""

from __future__ import annotations

from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.dialects.func import CallOp, FuncOp
from xdsl.ir import Operation

from ren.backends.job import Lowered, Source
from ren.dialects.locations import error_at
from ren.driver.description import read_lowered
from ren.driver.symbols import dependencies, symbol_name, symbols_beside
from ren.errors import RenError, did_you_mean
from ren.ir.routine import Routine
from ren.passes.host.functions import check_signature, is_generated_entry, is_program
from ren.passes.host.inline import inline_calls
from ren.passes.host.outline_ring import outline_ring
from ren.passes.host.programs import ProgramReader, exponents_in, works_on_storage


def find_entry(module: ModuleOp, entry: str | None) -> Operation:
    """With no name given: the only function that is neither private nor called, or `@main`."""
    with_body = (op for op in module.ops if op.regions and op.regions[0].blocks)
    functions: dict[str, Operation] = {name: op for op in with_body if (name := symbol_name(op))}
    if not functions:
        raise RenError("the input has no function to run")
    if entry is not None:
        entry = entry.removeprefix("@")
        if entry not in functions:
            hint = did_you_mean(entry, functions) or f"; there are: {', '.join(functions)}"
            raise RenError(f"there is no function '{entry}'{hint}")
        return functions[entry]
    called = {op.callee.root_reference.data for op in module.walk() if isinstance(op, CallOp)}
    roots = [
        name
        for name, op in functions.items()
        if name not in called and op.get_attr_or_prop("sym_visibility") != StringAttr("private")
    ]
    generated = [name for name in roots if is_generated_entry(functions[name])]
    choices = generated or roots or [*functions]
    if len(choices) > 1 and "main" not in choices:
        raise RenError(f"name the entry: there are several functions ({', '.join(choices)})")
    return functions[choices[0] if len(choices) == 1 else "main"]


def read_entry(module: ModuleOp, entry: str | None) -> Source:
    """It changes `module`."""
    function = find_entry(module, entry)
    if is_generated_entry(function):
        source = read_lowered(function)
        if source.manifest.operands:
            raise error_at(function, f"@{source.name} takes integers, so it can only be called")
        return source
    if not isinstance(function, FuncOp):
        raise error_at(function, f"@{symbol_name(function)} is not a function of polys")
    check_signature(function, is_entry=True)
    return read_routine(module, function)


def read_routine(module: ModuleOp, function: Operation) -> Source:
    """A function of polys and integers, with all that it calls."""
    if not isinstance(function, FuncOp):
        return read_lowered(function)
    function.sym_visibility = None  # Or inlining would remove a private entry.
    inline_calls(module)
    if is_program(function):
        functions = (function, *dependencies(function, symbols_beside(function)))
        if any(is_program(each) and works_on_storage(each) for each in functions):
            outline_ring(module)
    return ProgramReader(_lowered_routine).body(function)


def _lowered_routine(entry: Operation) -> Routine:
    lowered = read_lowered(entry)
    manifest = lowered.manifest
    return Routine(lowered, manifest.outputs, manifest.operands, True, exponents_of(lowered))


def exponents_of(source: Source) -> frozenset[int]:
    if isinstance(source, Lowered):
        return frozenset(operand for _, operand in source.manifest.exponents)
    return exponents_in(source)
