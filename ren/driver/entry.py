"""Finding the function to run in a module, and reading it at whatever stage it is."""

from __future__ import annotations

from dataclasses import replace

from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.dialects.func import CallOp, FuncOp
from xdsl.ir import Operation

from ren.backends.job import Source
from ren.dialects.locations import error_at
from ren.driver.symbols import symbol_name
from ren.errors import RenError, did_you_mean
from ren.ir.rewrite import rewrite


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


def is_generated_entry(function: Operation) -> bool:
    """Whether it is a `low` function that `ring-to-low` described."""
    return function.dialect_name() == "low" and "launches" in getattr(function, "abi", ())


def read_entry(module: ModuleOp, entry: str | None) -> Source:
    """Calls in `module` get inlined."""
    function = find_entry(module, entry)
    if is_generated_entry(function):
        from ren.dialects.low.ops import FunctionLike
        from ren.driver.description import read_lowered

        assert isinstance(function, FunctionLike)
        return read_lowered(module, function, function.abi)
    if not isinstance(function, FuncOp):
        raise error_at(function, f"@{symbol_name(function)} is not a function of polys")
    return _read_ring_function(module, function)


def _read_ring_function(module: ModuleOp, function: FuncOp) -> Source:
    from ren.dialects.limb.translation import holds_plan, read_plan
    from ren.passes.ring.adaptor import read_function
    from ren.passes.ring.inline import inline_calls

    function.sym_visibility = None  # Or inlining would remove a private entry.
    inline_calls(module)
    # Nothing makes the callers of a program keep an argument the same, so none is constant.
    if holds_plan(function):
        plan = read_plan(function)
        launches = [replace(launch, once=False) for launch in plan.launches]
        return replace(plan, launches=tuple(launches), offsets={}) if plan.constant_inputs else plan
    source = read_function(function)
    varying = {
        arg.base: arg.base.replace(arg=arg.base.arg._replace(constant=False)) for arg in source.args
    }
    source = source.rewritten(lambda root, observer: rewrite(root, varying.get, observer))
    return replace(source, args=tuple(arg.substitute(varying) for arg in source.args))
