"""Finding out that a module is for convert-to-low, and converting as much of it as is needed."""

from __future__ import annotations

from typing import TYPE_CHECKING

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from ren.driver.entry import find_entry
from ren.driver.pass_manager import run_pipeline
from ren.driver.symbols import dependencies, symbol_name, symbols_beside
from ren.errors import listening
from ren.passes.pipelines import UNROLLING, pipelining

if TYPE_CHECKING:
    from ren.dialects.low.ops import FunctionLike

_RING_DIALECTS = ("ring", "limb")


def _concerns_polys(root: Operation) -> bool:
    for op in root.walk():
        if op.dialect_name() in _RING_DIALECTS or "launches" in getattr(op, "abi", ()):
            return True
        types = [*op.result_types, *(op.function_type.inputs if isinstance(op, FuncOp) else ())]
        if any(each.name.partition(".")[0] in _RING_DIALECTS for each in types):
            return True
    return False


def _is_converted(op: Operation) -> bool:
    return "signature" in getattr(op, "abi", ())


def standard_entry(
    module: ModuleOp, entry: str | None, machine: str | None = None
) -> FunctionLike | None:
    """The entry as `low`, unless it is about polys or was written in `low`. `module` stays.

    With `machine`, the loops that this converts are tuned for that model.
    """
    if not any(isinstance(op, FuncOp) or _is_converted(op) for op in module.ops):
        return None
    if entry is None and _concerns_polys(module):
        return None
    function = _find(module, entry)
    if not (isinstance(function, FuncOp) or _is_converted(function)):
        return None
    symbols = symbols_beside(function)
    needed = {function, *dependencies(function, symbols)}
    if any(map(_concerns_polys, needed)):
        return None
    return _converted_entry([op for op in symbols.values() if op in needed], function, machine)


def _find(module: ModuleOp, entry: str | None) -> Operation:
    if entry is None and not any(isinstance(op, FuncOp) for op in module.ops):
        from ren.backends import low_program

        return low_program.find_entry(module, None)
    return find_entry(module, entry)


def _convert(module: ModuleOp, machine: str | None) -> None:
    """Whoever gives us `low` has chosen its passes."""
    from ren.passes.convert.convert_to_low import convert_to_low

    has_low = any(op.dialect_name() == "low" for op in module.ops)
    convert_to_low(module)
    if machine and not has_low and any(op.name.startswith("low.scf") for op in module.walk()):
        with listening(lambda remark: None):  # A loop that is left alone is still right.
            run_pipeline(module, [*UNROLLING, *pipelining(machine)], verify_each=False)


def _converted_entry(ops: list[Operation], entry: Operation, machine: str | None) -> FunctionLike:
    from ren.dialects.low.ops import FunctionLike, lookup_symbol
    from ren.passes.convert.symbols import low_name

    module, name = ModuleOp([op.clone() for op in ops]), symbol_name(entry) or ""
    _convert(module, machine)
    function = lookup_symbol(module, low_name(name) if isinstance(entry, FuncOp) else name)
    assert isinstance(function, FunctionLike)
    return function


def converted(
    module: ModuleOp, entry: str | None, machine: str | None
) -> tuple[ModuleOp, str | None]:
    """For an object: the module and the entry's name, converted if they are not about polys."""
    if entry is not None:
        function = standard_entry(module, entry, machine)
        parent = function and function.parent_op()
        if function and isinstance(parent, ModuleOp):
            return parent, function.sym_name
    elif any(isinstance(op, FuncOp) for op in module.ops) and not _concerns_polys(module):
        _convert(module, machine)
    return module, entry
