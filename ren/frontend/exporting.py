"""`export`: a snapshot of a Python function, as `ring` text."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator
from typing import Any

from ren.device import Device
from ren.engine import realize as engine
from ren.engine.programs import Outline
from ren.ir import Node
from ren.ir.function import Function
from ren.ir.storage import argument
from ren.poly import TRACING, Poly
from ren.ring import Domain, Label
from ren.support.trees import flatten, instances_in, unflatten

__all__ = ["export"]


class Exported(str):
    """The text, which is all that it is to anything that takes a string."""

    constants: tuple[Poly, ...]
    """The values of the arguments that follow the caller's."""


def export(fn: Callable[..., Any], *args: Any, **kwargs: Any) -> Exported:
    """The `ring` text of `fn`. Its arguments are the polys in `args`, then any it closes over."""
    from xdsl.dialects.builtin import ModuleOp

    from ren.dialects.ring.programs import function_ops
    from ren.driver import print_ir

    function, constants = traced(fn, args, kwargs)
    text = Exported(
        print_ir(ModuleOp([*function_ops(function, [] if kwargs else _names(fn, args))]))
    )
    text.constants = constants
    return text


def traced(fn: Callable[..., Any], args: Any, kwargs: Any) -> tuple[Function, tuple[Poly, ...]]:
    """Examples only give types: every poly among them is an argument of its own."""
    leaves: list[Any] = []
    structure = flatten((args, kwargs), leaves)
    trace = object()  # Or a poly left over from another trace would read this one's arguments.
    parameters: list[Node] = []
    for place, leaf in enumerate(leaves):
        if isinstance(leaf, Poly):
            # A lazy one is not computed, or the optimizer would choose the argument's domain.
            label = Label(leaf.ring, leaf.domain or Domain.COEFF)
            device = Device.resolve(leaf.device)
            parameters.append(argument(len(parameters), label, device, trace=trace))
            leaves[place] = Poly(parameters[-1])
    args, kwargs = unflatten(structure, iter(leaves))
    token = TRACING.set(True)
    try:
        returned = fn(*args, **kwargs)
    finally:
        TRACING.reset(token)
    outputs = Node.sink(*[poly._graph for poly in _results(returned)])
    outline = Outline.of(engine.up_to_date(outputs).src)
    name = getattr(fn, "__name__", "main")
    function = outline.function(name, range(len(outline.inputs)), parameters)
    return function, tuple(map(Poly, outline.inputs))


def _results(returned: object) -> list[Poly]:
    flatten(returned, leaves := list[Any]())
    for leaf in leaves:
        if not isinstance(leaf, Poly) and (isinstance(leaf, Iterator) or instances_in(leaf, Poly)):
            raise TypeError(
                f"an exported function cannot return a {type(leaf).__name__}; "
                "put its polys in a tuple, a list, a dict or a dataclass"
            )
    return [leaf for leaf in leaves if isinstance(leaf, Poly)]


def _names(fn: Callable[..., Any], args: Any) -> list[str]:
    """For each poly, the parameter that it is in."""
    try:
        named = inspect.signature(fn).bind(*args).arguments
    except ValueError:  # Some callables have no signature.
        return []
    names = []
    for name, value in named.items():
        flatten(value, parts := list[Any]())
        names += [name for part in parts if isinstance(part, Poly)]
    return names
