"""From a Python function and samples of its arguments to a graph."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from ren.circuits.constants import Array
from ren.circuits.evaluation import evaluate
from ren.circuits.graph import Graph, Inputs, Value
from ren.circuits.types import MAX_LENGTH, Vector
from ren.ckks.operators import Operators
from ren.scheme.encoding import as_vector

Samples = Iterable[Sequence[Any]]
_SAMPLES_CHECKED = 3
_ROUNDING = 1e-9


class Interval(NamedTuple):
    """Where a polynomial stands for a function of `value`."""

    value: Value
    low: ArrayLike
    high: ArrayLike
    caller: str

    def check(self, rows: Array) -> None:
        found, low, high = np.broadcast_arrays(rows.real, self.low, self.high)
        excess = np.maximum(low - found, found - high) / (high - low)
        if excess.max() > _ROUNDING:
            worst = np.unravel_index(excess.argmax(), excess.shape)
            raise ValueError(
                f"sample {worst[0]} gives {self.caller} the value {found[worst]:.6g}, outside "
                f"[{low[worst]:.6g}, {high[worst]:.6g}], where its polynomial is far from the "
                "function; widen the interval"
            )


Trace = list[Interval]


class Traced(Operators):
    """Stands for a ciphertext while `ckks.compile` runs a function."""

    def __init__(self, value: Value, trace: Trace) -> None:
        self.value, self.trace = value, trace
        self.length, self.is_complex = value.type[:2]

    def __repr__(self) -> str:
        return f"<traced vector of length {self.length}>"

    def _apply(self, expression: Callable[..., Value], *others: Operators) -> Self:
        values = [_value_of(each, self.trace) for each in (self, *others)]
        return type(self)(expression(*values), self.trace)

    def _expect_within(self, low: ArrayLike, high: ArrayLike, caller: str) -> None:
        self.trace.append(Interval(self.value, np.copy(low), np.copy(high), caller))


def _value_of(vector: object, trace: Trace) -> Value:
    if isinstance(vector, Traced) and vector.trace is trace:
        return vector.value
    if isinstance(vector, Operators):
        raise TypeError("a compiled function cannot capture a ciphertext; make it an argument")
    raise TypeError(
        "a compiled function must return a vector that is computed from its arguments, "
        f"or a tuple of them, not {type(vector).__name__}"
    )


def stacked(samples: Samples) -> list[Array]:
    """For each argument, a row for each sample."""
    rows = list(samples)
    if not rows or not all(isinstance(row, tuple) and row for row in rows):
        raise TypeError("the samples are a list of tuples of arguments, as in [(x0,), (x1,)]")
    if len(counts := {len(row) for row in rows}) > 1:
        raise ValueError(f"the samples differ in their number of arguments: {sorted(counts)}")
    columns = [
        [as_vector(each, MAX_LENGTH) for each in column] for column in zip(*rows, strict=True)
    ]
    for position, column in enumerate(columns):
        if len(lengths := set(map(len, column))) > 1:
            raise ValueError(
                f"the samples of argument {position} differ in length: {sorted(lengths)}"
            )
    return [np.array(column) for column in columns]


def traced(function: Callable[..., Any], samples: Sequence[Array]) -> Graph:
    for position, rows in enumerate(samples):
        if not rows.any():
            raise ValueError(
                f"the samples of argument {position} are all zero, so they show no range; "
                "give samples like the data"
            )
    vectors = [Vector(rows.shape[1], rows.dtype.kind == "c") for rows in samples]
    args = tuple(Value.argument(position, vector) for position, vector in enumerate(vectors))
    trace: Trace = []
    results = _listed(function(*(Traced(arg, trace) for arg in args)))
    name = re.sub(r"\W", "", getattr(function, "__name__", ""), flags=re.ASCII)
    graph = Graph(name or "main", args, tuple(_value_of(each, trace) for each in results))
    reached = evaluate(replace(graph, results=tuple(each.value for each in trace)), samples)
    for interval, rows in zip(trace, reached, strict=True):
        interval.check(rows)
    return replace(graph, inputs=[Inputs(rows) for rows in samples])


def _listed(results: object) -> Sequence[Any]:
    return results if isinstance(results, tuple | list) and results else [results]


def check_against_arrays(
    function: Callable[..., Any], graph: Graph, samples: Sequence[Array]
) -> None:
    """A trace cannot see fresh randomness, or that one value or a real part is a view of an array.
    Small samples may hide those too, so the largest are tried."""
    sizes = sum(np.abs(rows).sum(1) for rows in samples)
    for row in np.argsort(sizes)[-_SAMPLES_CHECKED:]:
        _check_sample(function, graph, [rows[row] for rows in samples])


def _check_sample(function: Callable[..., Any], graph: Graph, sample: Sequence[Array]) -> None:
    # A function that calls `x.rotate` has no meaning on arrays.
    with suppress(AttributeError), np.errstate(all="ignore"):
        expected = _listed(function(*(argument.copy() for argument in sample)))
        for found, wanted in zip(evaluate(graph, sample), expected, strict=True):
            if (
                np.abs(found - wanted).max()
                > 2.0**-graph.precision / 2 + 1e-9 * np.abs(wanted).max()
            ):
                raise ValueError(
                    f"{graph.name} gives other values on arrays than it did when it was traced: it "
                    "may change a single value or a real part in place (write y = y + 1, not "
                    "y += 1), draw random numbers, or lose this precision even in floats"
                )
