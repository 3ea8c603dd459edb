"""`ckks.compile`: tracing or parsing, and then the `ckks` passes."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ren.circuits.graph import Graph, checked_precision
from ren.ckks.circuit import Circuit
from ren.ckks.tracing import Samples, check_against_arrays, stacked, traced
from ren.frontend.program import module_of
from ren.passes.manager import step_named
from ren.passes.pipelines import CKKS_STEPS
from ren.scheme.params import Params
from ren.scheme.security import check_security

if TYPE_CHECKING:
    from xdsl.dialects.builtin import ModuleOp

__all__ = ["compile"]

_UNSTATED: Any = object()


def compile(
    source: Callable[..., Any] | str | os.PathLike[str] | ModuleOp,
    samples: Samples | None = None,
    *,
    precision: int | None = None,
    security: int | None = _UNSTATED,
    params: Params | None = None,
    entry: str | None = None,
) -> Circuit:
    """Compile a NumPy function, or `ckks` text, a file or a module, to run on ciphertexts.

    `samples` are tuples of arguments, which give their lengths and ranges. `precision` is the bits
    after the point that every value of a result has: 16, unless text says otherwise. `security` is
    128 bits likewise. With `params`, those are checked and used, and none are chosen.
    """
    options = _options(precision, security, params)
    if not callable(source):
        return _compile_text(source, entry, samples, options)
    if samples is None:
        raise TypeError("compiling a function needs samples of its arguments, as in [(x0,), (x1,)]")
    rows = stacked(samples)
    graph = _compiled(traced(source, rows), options)
    check_against_arrays(source, graph, rows)
    return Circuit(graph)


def _options(precision: int | None, security: int | None, params: Params | None) -> dict[str, Any]:
    options: dict[str, Any] = {}
    if precision is not None:
        options["precision"] = checked_precision(precision)
    if security is not _UNSTATED:
        check_security(security)
        options["security"] = security
    if params is not None:
        if not isinstance(params, Params):
            raise TypeError(f"params must be ckks.Params, not {type(params).__name__}")
        options["params"] = params
    return options


def _compiled(graph: Graph, options: dict[str, Any]) -> Graph:
    graph = replace(graph, **options)
    if graph.params and (graph.params.security or 0) < (options.get("security") or 0):
        raise ValueError(f"{graph.params} do not have the {graph.security}-bit security asked for")
    for name in CKKS_STEPS:
        graph = step_named(name).run(graph, None)
    return graph


def _compile_text(
    source: object, entry: str | None, samples: Samples | None, options: dict[str, Any]
) -> Circuit:
    from ren.dialects.ckks.reader import is_circuit, read_graph
    from ren.dialects.locations import error_at
    from ren.driver.entry import find_entry

    function = find_entry(module_of(source)[0], entry)
    if not is_circuit(function):
        raise error_at(function, "this is no function of ciphertexts; ren.compile takes other IR")
    graph = read_graph(function)
    try:
        if samples is not None:
            if len(rows := stacked(samples)) != len(graph.args):
                raise ValueError(f"@{graph.name} has {len(graph.args)} arguments, not {len(rows)}")
            known = zip(graph.inputs, rows, graph.args, strict=True)
            inputs = [replace(each, samples=given).checked(arg.type) for each, given, arg in known]
            graph = replace(graph, inputs=inputs)
        if options.get("params", graph.params) != graph.params:
            graph = replace(graph, noise=())
        return Circuit(_compiled(graph, options))
    except ValueError as error:
        raise error_at(function, str(error)) from None
