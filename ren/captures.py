"""Finding the polys that a traced function can reach other than as arguments."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from types import CellType, CodeType, FunctionType, MethodType

from ren.ir import Node
from ren.ir.walk import postorder
from ren.poly import Poly
from ren.trees import instances_in

_Variable = Callable[[], object]
"""Gives the variable's value at the time of asking."""


class Captures:
    """The variables whose polys went into `graph`: those of `fn`, those of the functions of its
    module that it names, and the attributes of their values and of `arguments`."""

    def __init__(self, fn: object, arguments: Iterable[object], graph: Node) -> None:
        functions = postorder(filter(None, [_function_of(fn)]), _callees)
        variables = [variable for function in functions for variable in _variables(function)]
        owners = [*arguments, fn.__self__] if isinstance(fn, MethodType) else arguments
        holders = [*variables, *map(_always, owners)]
        variables += [attribute for holder in holders for attribute in _attributes(holder)]
        nodes = set(graph.toposort())
        self._watched = [
            variable
            for variable in variables
            if any(poly._graph in nodes for poly in instances_in(variable(), Poly))
        ]
        self._traced = self._polys()

    def _polys(self) -> list[Poly]:
        polys: list[Poly] = []
        for variable in self._watched:
            value = variable()
            polys += [value] if isinstance(value, Poly) else instances_in(value, Poly)
        return polys

    def have_changed(self) -> bool:
        return bool(self._watched) and self._polys() != self._traced


def _callees(caller: FunctionType) -> list[FunctionType]:
    named = filter(None, [_function_of(variable()) for variable in _variables(caller)])
    return [callee for callee in named if callee.__globals__ is caller.__globals__]


def _function_of(value: object) -> FunctionType | None:
    value = value.__func__ if isinstance(value, MethodType) else value
    value = inspect.unwrap(value) if callable(value) else value
    return value if isinstance(value, FunctionType) else None


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _contents(cell: CellType) -> object:
    try:
        return cell.cell_contents
    except ValueError:  # The variable has no value yet.
        return None


def _variables(function: FunctionType) -> list[_Variable]:
    names = dict.fromkeys(_names_in(function.__code__))
    return [
        *(partial(function.__globals__.get, name) for name in names),
        *(partial(_contents, cell) for cell in function.__closure__ or ()),
    ]


def _always(value: object) -> _Variable:
    return lambda: value


def _attributes(holder: _Variable) -> list[_Variable]:
    def attribute(name: str) -> object:
        return getattr(holder(), "__dict__", {}).get(name)

    return [partial(attribute, name) for name in getattr(holder(), "__dict__", ())]
