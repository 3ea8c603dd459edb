"""Finding the function to run where it may be a host's, with loops and ops of its own."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Operation

from ren.backends.job import Source
from ren.dialects.locations import error_at
from ren.dialects.ring import PolyType
from ren.driver.entry import find_entry, read_entry
from ren.driver.symbols import dependencies, symbol_name, symbols_beside
from ren.ir.op import Label
from ren.passes.host.functions import (
    callee_of,
    implied_names,
    invoked_entry,
    is_generated_entry,
    is_program,
    is_ring_function,
)
from ren.passes.host.inline import inline_calls
from ren.passes.host.outline_ring import outline_ring
from ren.ring import Domain


@dataclass(frozen=True)
class HostSource:
    """A function from polys to polys whose ring ops have been outlined."""

    module: ModuleOp
    function: FuncOp
    name: str
    inputs: tuple[Label, ...]
    outputs: tuple[Label, ...]


def read_program(module: ModuleOp, entry: str | None) -> tuple[Operation, Source | HostSource]:
    """Like `find_entry` and `read_entry`. It changes `module`."""
    function = find_entry(module, _entry_among_lowered(module) if entry is None else entry)
    entry = f"@{symbol_name(function)}"
    if isinstance(function, FuncOp):
        function.sym_visibility = None  # Or inlining would remove a private entry.
        inline_calls(module)
        if not is_ring_function(function) and not is_program(function):
            return function, _read_host(module, function)
    return function, read_entry(module, entry)


def _entry_among_lowered(module: ModuleOp) -> str | None:
    """Where a host invokes lowered code: the choice that there was before it was lowered."""
    hosts = [op for op in module.ops if isinstance(op, FuncOp)]
    invoked = {name for host in hosts for op in host.walk() if (name := invoked_entry(op))}
    if not invoked:
        return None
    lowered = [symbol_name(op) or "" for op in module.ops if is_generated_entry(op)]
    stand_ins = [FuncOp(name, ((), ())) for name in lowered if name not in invoked]
    choices = ModuleOp([*(host.clone() for host in hosts), *stand_ins])
    return f"@{symbol_name(find_entry(choices, None))}"


def _read_host(module: ModuleOp, function: FuncOp) -> HostSource:
    def label(type_: Attribute) -> Label:
        if not isinstance(type_, PolyType):
            raise error_at(function, f"only polys can be arguments and results, not {type_}")
        return Label(type_.ring, type_.domain or Domain.COEFF)

    outline_ring(module)
    signature = function.function_type
    inputs, outputs = tuple(map(label, signature.inputs)), tuple(map(label, signature.outputs))
    return HostSource(module, function, function.sym_name.data, inputs, outputs)


def generated_code(entry: Operation) -> list[Operation]:
    """The functions that `ring-to-low` made for an entry: its kernels, and version 1's walkers."""
    symbols = symbols_beside(entry)
    roots = [entry, *(symbols[name] for name in implied_names(entry) if name in symbols)]
    return list({op: None for root in roots for op in (root, *dependencies(root, symbols))})[1:]


def taken_out(function: Operation) -> ModuleOp:
    """A module with a copy of a function and of all that it needs."""
    symbols = symbols_beside(function)
    needed = {function, *dependencies(function, symbols)}
    entries = {function, *(callee_of(op) for each in needed for op in each.walk())}
    for entry in entries:
        if entry is not None and is_generated_entry(entry):
            needed.update([entry, *generated_code(entry)])
    return ModuleOp([op.clone() for op in symbols.values() if op in needed])
