"""From a graph to a function of `ckks` ops."""

from __future__ import annotations

from collections.abc import Iterable

from xdsl.dialects.builtin import (
    ArrayAttr,
    DictionaryAttr,
    FloatAttr,
    IntegerAttr,
    StringAttr,
    f64,
    i64,
)
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Attribute, Block, Region, SSAValue

from ren.circuits.graph import Graph, Inputs, Value
from ren.dialects.ckks.ops import OPS
from ren.dialects.ckks.reader import PREFIX
from ren.dialects.ckks.types import CiphertextType, ParamsAttr, array_attr


def function_op(graph: Graph) -> FuncOp:
    block = Block(arg_types=[CiphertextType(arg.type) for arg in graph.args])
    written: dict[Value, SSAValue] = dict(zip(graph.args, block.args, strict=True))
    for value in graph.values:
        if value.src:
            op = OPS[value.kind].create(
                operands=[written[source] for source in value.src],
                result_types=[CiphertextType(value.type)],
                **OPS[value.kind].spelling(value.arg),
            )
            block.add_op(op)
            written[value] = op.result
    results = [written[result] for result in graph.results]
    block.add_op(ReturnOp(*results))
    known = [DictionaryAttr(_argument_attrs(inputs)) for inputs in graph.inputs]
    function = FuncOp(
        graph.name,
        (block.arg_types, [result.type for result in results]),
        Region(block),
        arg_attrs=ArrayAttr(known) if any(each.data for each in known) else None,
    )
    function.attributes.update(function_attrs(graph))
    return function


def _numbers(numbers: Iterable[float]) -> Attribute:
    return ArrayAttr([FloatAttr(number, f64) for number in numbers])


def _prefixed(**attributes: Attribute | None) -> dict[str, Attribute]:
    return {PREFIX + name: each for name, each in attributes.items() if each is not None}


def _argument_attrs(inputs: Inputs) -> dict[str, Attribute]:
    return _prefixed(
        range=_numbers(inputs.range) if inputs.range else None,
        samples=None if inputs.samples is None else array_attr(inputs.samples),
    )


def function_attrs(graph: Graph) -> dict[str, Attribute]:
    security = IntegerAttr(graph.security, i64) if graph.security else StringAttr("none")
    return _prefixed(
        precision=IntegerAttr(graph.precision, i64),
        security=None if graph.params else security,
        params=ParamsAttr(graph.params) if graph.params else None,
        noise=_numbers(graph.noise) if graph.noise else None,
        inherited=_numbers(graph.inherited) if graph.inherited else None,
    )
