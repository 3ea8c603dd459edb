"""Whole Python functions as one compiled program."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Hashable, Iterator
from functools import update_wrapper
from types import MethodType
from typing import Any, Generic, NamedTuple, ParamSpec, TypeVar

import numpy as np

from ren.device import Buffer, Device, Executable
from ren.engine import realize as engine
from ren.engine.compilation import compile_for
from ren.frontend.captures import Captures
from ren.ir import Node
from ren.ir.function import Function
from ren.ir.storage import argument
from ren.poly import TRACING, Poly, realize
from ren.support.trees import Structure, flatten, instances_in, unflatten

__all__ = ["export", "jit"]

P = ParamSpec("P")
R = TypeVar("R")
MAX_SIGNATURES = 128
"""For one function; past this the oldest is traced again when it returns."""


class _Trace(NamedTuple):
    function: Function
    constants: list[Buffer]
    """The arguments after the caller's: polys that the function closes over, or makes."""
    captures: Captures
    structure: Structure
    results: list[Any]
    """The leaves of what was returned, with `Poly` itself in the place of each poly."""


def _trace(fn: Callable[..., Any], structure: Structure, leaves: list[Any]) -> _Trace:
    """Each distinct poly among `leaves` that has a device becomes an argument."""
    stand_ins: dict[int, Poly] = {}
    trace = object()  # Or a poly left over from another trace would read this one's arguments.
    for leaf in leaves:
        if isinstance(leaf, Poly) and leaf.device and id(leaf) not in stand_ins:
            label = leaf._storage()[1]
            stand_ins[id(leaf)] = Poly(argument(len(stand_ins), label, leaf.device, trace=trace))
    given = (stand_ins.get(id(leaf), leaf) for leaf in leaves)
    args, kwargs = unflatten(structure, given)
    token = TRACING.set(True)
    try:
        returned = fn(*args, **kwargs)
    finally:
        TRACING.reset(token)
    results: list[Any] = []
    result_structure = flatten(returned, results)
    for result in results:
        _check_result(result)
    outputs = Node.sink(*[result._graph for result in results if isinstance(result, Poly)])
    parameters = [poly._graph for poly in stand_ins.values()]
    root, all_args, constants = engine.with_arguments(
        engine.up_to_date(outputs), parameters, constant=True
    )
    function = Function(getattr(fn, "__name__", "main"), all_args, root)
    shown = [Poly if isinstance(result, Poly) else result for result in results]
    return _Trace(function, constants, Captures(fn, leaves, outputs), result_structure, shown)


def _check_result(leaf: object) -> None:
    """Whatever is not a poly is handed out again, as it is, by every call."""
    if not isinstance(leaf, Poly) and (isinstance(leaf, Iterator) or instances_in(leaf, Poly)):
        raise TypeError(
            f"a traced function cannot return a {type(leaf).__name__}; "
            "put its polys in a tuple, a list, a dict or a dataclass"
        )


def _static_key(value: Any) -> Hashable:
    """With the type, since `1 == 1.0 == True`."""
    if isinstance(value, np.ndarray):
        contents = tuple(value.flat) if value.dtype.kind == "O" else value.tobytes()
        return value.dtype, value.shape, contents
    if isinstance(value, set):
        return set, frozenset(value)
    if not isinstance(value, Hashable):
        raise TypeError(f"a {type(value).__name__} cannot be an argument: it is not hashable")
    return type(value), value


class _Specialized:
    """A function, compiled for one signature."""

    def __init__(self, fn: Callable[..., Any], structure: Structure, leaves: list[Any]) -> None:
        self.trace = trace = _trace(fn, structure, leaves)
        nodes = (*trace.function.args, *trace.function.root.src)
        self._device = Device.resolve(next((node.device for node in nodes if node.device), None))
        self._homes = [output.device or self._device for output in trace.function.root.src]
        self._constants = [engine.on_device(buffer, self._device) for buffer in trace.constants]
        self.executable: Executable = compile_for(self._device, trace.function)

    def __call__(self, inputs: list[Buffer]) -> Any:
        buffers = engine.run(self.executable, self._device, inputs + self._constants)
        placed = map(engine.on_device, buffers, self._homes)
        polys = map(Poly._of_buffer, placed, self.executable.outputs)
        if len(buffers) == len(self.trace.results):
            return unflatten(self.trace.structure, polys)
        results = (next(polys) if leaf is Poly else leaf for leaf in self.trace.results)
        return unflatten(self.trace.structure, results)


class Jitted(Generic[P, R]):
    def __init__(self, fn: Callable[P, R]) -> None:
        update_wrapper(self, fn)
        self._fn = fn
        self._compiled: dict[Hashable, _Specialized] = {}

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        if TRACING.get():
            return self._fn(*args, **kwargs)
        compiled, inputs = self._specialize(args, kwargs)
        result: R = compiled(inputs)
        return result

    def _specialize(self, args: Any, kwargs: Any) -> tuple[_Specialized, list[Buffer]]:
        leaves: list[Any] = []
        # Keywords are rare, and flattening even none of them is a good part of a short call.
        shapes = flatten(args, leaves), flatten(kwargs, leaves) if kwargs else None
        signature: list[Hashable] = [shapes]
        positions: dict[int, int] = {}
        inputs: list[Buffer] = []
        for leaf in leaves:
            if not isinstance(leaf, Poly):
                signature.append(_static_key(leaf))
            elif id(leaf) in positions:
                signature.append(positions[id(leaf)])
            elif leaf._stored is None and leaf.device is None:
                signature.append(leaf._graph)
            else:
                if leaf._stored is None:
                    realize(leaves)
                buffer, label = leaf._stored or leaf._storage()
                positions[id(leaf)] = len(inputs)
                inputs.append(buffer)
                signature.append((label, buffer.device))
        key = tuple(signature)
        compiled = self._compiled.get(key)
        if compiled is None or compiled.trace.captures.have_changed():
            structure = flatten((args, kwargs), [])
            compiled = self._compiled[key] = _Specialized(self._fn, structure, leaves)
            for oldest in list(self._compiled)[:-MAX_SIGNATURES]:
                self._compiled.pop(oldest, None)
        return compiled, inputs


def jit(fn: Callable[P, R]) -> Jitted[P, R]:
    """Trace `fn` once for each signature, compile its whole graph, and from then on only run it."""
    return Jitted(fn)


def export(fn: Callable[..., Any], *args: Any, **kwargs: Any) -> str:
    """The `ring` text of `fn`. Its arguments are the polys in `args`, then any it closes over."""
    from xdsl.dialects.builtin import ModuleOp

    from ren.dialects.ring.writer import function_op
    from ren.driver import print_ir

    leaves: list[Any] = []
    structure = flatten((args, kwargs), leaves)
    realize(leaves)
    # Examples only give types: every poly among them is an argument of its own.
    leaves = [Poly._of_buffer(*x._storage()) if isinstance(x, Poly) else x for x in leaves]
    try:
        named = inspect.signature(fn).bind(*args, **kwargs).arguments
    except ValueError:  # Some callables have no signature.
        named = {}
    names = []
    for name, value in named.items():
        parts: list[Any] = []
        flatten(value, parts)
        names += [name for part in parts if isinstance(part, Poly)]
    function = _trace(fn, structure, leaves).function
    return print_ir(ModuleOp([function_op(function, [] if kwargs else names)]))
