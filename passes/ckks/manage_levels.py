"""ckks-manage-levels: give each value a level, and insert the relinearizations and rescales.

Needs: ckks-lower-polynomials and ckks-lower-linear.
Leaves: each value at the lowest level that its users allow, where its limbs are fewest. A sum of
products is relinearized and rescaled once, when something other than a sum needs it.

Each level has one scale, so values of one level can always be added. A value comes down to a
level by a product with the integer that gives it that level's scale.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from ren.circuits.constants import Array
from ren.circuits.graph import Graph, Value
from ren.circuits.types import Kind, needs_lowering
from ren.passes.forms import Form
from ren.passes.ring.step import Step


def ckks_manage_levels(graph: Graph) -> Graph:
    if graph.has_levels:
        return graph
    top = _top(graph)
    if top < graph.depth:
        raise ValueError(
            f"@{graph.name} needs {graph.depth} levels, but the parameters have {top}; "
            "make them deeper or with bootstrap=True, or let ckks.compile choose them"
        )
    if not graph.bootstraps:
        return with_levels(graph, [top] * len(graph.args))
    # It then asks no more of its arguments than it needs, so it can take what circuits give.
    lowest = _lowest_levels(graph, dict.fromkeys((*graph.args, *graph.bootstraps), top))
    return with_levels(graph, [lowest[arg] for arg in graph.args])


def _top(graph: Graph) -> int:
    """The level of a new ciphertext, and of one that is bootstrapped."""
    return graph.params.depth if graph.params else max(graph.depth, int(bool(graph.bootstraps)))


def _lowest_levels(graph: Graph, given: Mapping[Value, int]) -> dict[Value, int]:
    """`given` has the levels of the arguments and the bootstraps."""
    needs = graph.needs(0)
    if needs[short := max(given, key=lambda each: needs[each] - given[each])] > given[short]:
        raise ValueError(
            f"no level is left: this needs {needs[short]}, and the ciphertext has {given[short]}; "
            "make Params with a greater depth, or let ckks.compile choose them"
        )
    # With results this high, only the paths that end in them can need too much.
    needs = graph.needs(top := max(given.values()))
    return graph.needs(top - max(needs[each] - given[each] for each in given))


def check_lowered(graph: Graph, step: str) -> None:
    for value in graph.values:
        if value.src and needs_lowering(value.kind, value.src[0].type):
            lowering = "polynomials" if value.kind is Kind.CHEBYSHEV else "linear"
            raise ValueError(f"'{step}' needs 'ckks-lower-{lowering}' to run first")


def with_levels(graph: Graph, levels: Sequence[int]) -> Graph:
    """For arguments at these levels. The results keep as many as they all can."""
    check_lowered(graph, "ckks-manage-levels")
    given = dict(zip(graph.args, levels, strict=True))
    given |= dict.fromkeys(graph.bootstraps, _top(graph))
    lowest = _lowest_levels(graph, given)
    bottom = min(lowest[result] for result in graph.results)
    args = [
        Value.argument(at, a.type._replace(level=levels[at])) for at, a in enumerate(graph.args)
    ]
    sums = {old: _Sum(new) for old, new in zip(graph.args, args, strict=True)}
    for value in graph.values:
        if value.src:
            level = given.get(value, lowest[value])
            made = _managed(value, [sums[source] for source in value.src], level)
            # Each user would otherwise relinearize and rescale its own copy.
            sums[value] = _Sum(made.value()) if graph.uses[value] > 1 else made
    results = (sums[result].at(bottom).value() for result in graph.results)
    return replace(graph, args=tuple(args), results=tuple(results))


class _Sum(NamedTuple):
    """A value as terms that are yet to be added, so that more products can join those it has."""

    settled: Value | None = None
    products: Value | None = None
    """A level higher, with the square of that level's scale."""
    clear: Array | None = None

    def value(self) -> Value:
        total = self.settled
        if product := self.products:
            product = product.apply(Kind.RELINEARIZE) if product.type.parts == 3 else product
            total = _joined(Kind.ADD, product.apply(Kind.RESCALE), total)
        assert total is not None
        return total if self.clear is None else total.plus(self.clear)

    def at(self, level: int) -> _Sum:
        if self.settled and self.settled.level > level:
            return _Sum(products=Value(Kind.ADJUST, [self.value()], level=level + 1))
        return self


def _joined(kind: Kind, left: Value | None, right: Value | None) -> Value | None:
    if left and right:
        return Value(kind, (left, right))
    return right.times(-1) if right and kind is Kind.SUB else left or right


def _added(left: Array | None, right: Array | None) -> Array | None:
    return right if left is None else left if right is None else left + right


def _managed(value: Value, operands: list[_Sum], level: int) -> _Sum:
    """`value`, which is to be at `level` once it is rescaled."""
    kind, arg = value.kind, value.arg
    if kind is Kind.MUL:
        return _Sum(products=Value(kind, [each.at(level + 1).value() for each in operands]))
    if kind is Kind.BOOTSTRAP:
        return _Sum(Value(kind, [operands[0].at(0).value()], arg, level))
    if value.spent:
        # The constant's scale makes up for any levels between.
        return _Sum(products=Value(kind, [operands[0].value()], arg, level + 1))
    x, y = operands[0].at(level), operands[-1].at(level)
    if kind is Kind.ADD or kind is Kind.SUB:
        clear = -y.clear if kind is Kind.SUB and y.clear is not None else y.clear
        settled = _joined(kind, x.settled, y.settled)
        return _Sum(settled, _joined(kind, x.products, y.products), _added(x.clear, clear))
    if kind is Kind.ADD_PLAIN:
        return x._replace(clear=_added(x.clear, arg.array))
    if kind is Kind.MUL_PLAIN:
        settled, products = (each and each.apply(kind, arg) for each in x[:2])
        return _Sum(settled, products, None if x.clear is None else x.clear * arg.array)
    return _Sum(x.value().apply(kind, arg))


STEP = Step.on(Form.CIRCUIT, ckks_manage_levels)
