"""Finding the polys that a traced function can reach other than as arguments."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from operator import is_not
from types import CellType, CodeType, FunctionType, MemberDescriptorType, MethodType, ModuleType

from ren.ir import Node
from ren.ir.walk import postorder
from ren.poly import Poly
from ren.support.trees import instances_in, leaves_in

MAX_DEPTH = 4
"""How many attributes in a row are followed. Any object may lead to most of the heap."""
_Variable = Callable[[], object]
"""Gives the value of a variable or an attribute at the time of asking."""


class Captures:
    """The variables and attributes on the way to the polys that went into `graph`: from `fn`,
    from the functions of its module that it names, and from `arguments`."""

    def __init__(self, fn: object, arguments: Iterable[object], graph: Node) -> None:
        functions = postorder(filter(None, [_function_of(fn)]), _callees)
        search = _Search(graph, {name for each in functions for name in _names_in(each.__code__)})
        for function in functions:
            for variable in _variables(function):
                search.follow(variable, 0)
        for owner in (fn, *arguments):
            search.leads_to_graph(owner, 0)
        self._single, self._containers = search.single, search.containers

    def have_changed(self) -> bool:
        for variable, traced in self._single:
            if variable() is not traced:
                return True
        for variable, kinds, held in self._containers:
            now: list[object] = instances_in(variable(), kinds)
            if len(now) != len(held) or any(map(is_not, now, held)):
                return True
        return False


class _Search:
    def __init__(self, graph: Node, names: set[str]) -> None:
        """Of a module's many attributes, only `names` are looked at."""
        self.single: list[tuple[_Variable, object]] = []
        """The variables that hold a poly or its owner, and that value."""
        self.containers: list[tuple[_Variable, tuple[type, ...], list[object]]] = []
        """Those that hold containers of them: the types that matter, and their instances."""
        self._nodes, self._names = set(graph.toposort()), names
        self._answers: dict[tuple[int, int], tuple[object, bool]] = {}
        self._class_data: dict[type, list[str]] = {}

    def follow(self, variable: _Variable, depth: int) -> bool:
        value = variable()
        found = [leaf for leaf in leaves_in(value) if self.leads_to_graph(leaf, depth)]
        if found and found[0] is value:
            self.single.append((variable, value))
        elif found:
            kinds = tuple({Poly, *map(type, found)})
            self.containers.append((variable, kinds, instances_in(value, kinds)))
        return bool(found)

    def leads_to_graph(self, value: object, depth: int) -> bool:
        if isinstance(value, Poly):
            return value._graph in self._nodes
        if depth == MAX_DEPTH or isinstance(value, int | float | str):
            return False
        if (key := (id(value), depth)) not in self._answers:
            answers = [self.follow(each, depth + 1) for each in self._attributes(value, depth)]
            self._answers[key] = value, any(answers)
        return self._answers[key][1]

    def _attributes(self, owner: object, depth: int) -> list[_Variable]:
        if isinstance(owner, MethodType):
            return [partial(getattr, owner, "__self__")]
        if isinstance(owner, type | ModuleType):
            named = vars(owner) if isinstance(owner, type) else self._names
            return [partial(vars(owner).get, name) for name in named] if depth == 0 else []
        kind = type(owner)
        if str(kind.__module__).startswith("ren."):  # A jitted function holds its own traces.
            return []
        if kind not in self._class_data:
            self._class_data[kind] = _data_of_class(kind)
        names = dict.fromkeys([*getattr(owner, "__dict__", ()), *self._class_data[kind]])
        return [partial(getattr, owner, name, None) for name in names]


def _callees(caller: FunctionType) -> list[FunctionType]:
    named = filter(None, [_function_of(variable()) for variable in _variables(caller)])
    return [callee for callee in named if callee.__globals__ is caller.__globals__]


def _function_of(value: object) -> FunctionType | None:
    value = value.func if isinstance(value, partial) else value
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


def _data_of_class(kind: type) -> list[str]:
    """Its slots and plain attributes. Properties are left out, since reading one runs code."""
    return [
        name
        for base in kind.__mro__[:-1]
        for name, value in vars(base).items()
        if not name.endswith("__")
        and (isinstance(value, MemberDescriptorType) or not hasattr(type(value), "__get__"))
    ]
