"""ckks-simplify: spend fewer levels and fewer rotations on the same values.

Needs: nothing. It leaves alone a function that has levels.
Leaves: no constant factor beside a matrix, a series or another factor that could take it in; no
two rotations in a row; and products as shallow as their factors allow.
"""

from __future__ import annotations

from collections.abc import Callable
from heapq import heapify, heappop, heappush

import numpy as np

from ren.circuits.constants import Array, Constant
from ren.circuits.graph import Graph, Value
from ren.circuits.sparse import Sparse
from ren.circuits.types import Kind
from ren.passes.forms import Form
from ren.passes.ring.step import Step

_PRODUCTS = (Kind.MUL, Kind.MUL_PLAIN)
_REACH = 8
"""How many ops down a factor may be moved."""


def ckks_simplify(graph: Graph) -> Graph:
    if graph.has_levels:
        return graph
    return _balanced(_Folder().folded(graph))


def _like(new: Value, old: Value) -> Value:
    """A fold may lose a complex type, or the length that a constant of one value gave."""
    return new.cast(old.type.length, old.type.is_complex)


class _Folder:
    def __init__(self) -> None:
        self._shared: set[Value] = set()
        """Values with other users, whose work a fold would repeat."""
        self._rules: dict[Kind, Callable[[Value, Value], Value | None]] = {
            Kind.ADD_PLAIN: self._fold_term,
            Kind.MUL_PLAIN: self._fold_factor,
            Kind.ROTATE: self._fold_rotation,
            Kind.MATVEC: self._fold_into_matrix,
            Kind.CONJUGATE: self._fold_conjugate,
            Kind.SUM: self._fold_sum,
        }

    def folded(self, graph: Graph) -> Graph:
        new: dict[Value, Value] = {}
        for value in graph.values:
            new[value] = self._fold(value.with_src(*[new[source] for source in value.src]))
            if graph.uses[value] > 1:
                self._shared.add(new[value])
        return graph.mapped(new.__getitem__)

    def _fold(self, value: Value) -> Value:
        if (rule := self._rules.get(value.kind)) and (new := rule(value, value.src[0])):
            return _like(self._fold(new), value)
        return value

    def _owned(self, value: Value, kind: Kind) -> bool:
        return value.kind is kind and value not in self._shared

    def _fold_term(self, value: Value, x: Value) -> Value | None:
        term = value.arg.array
        if not term.any():
            return x
        return x.src[0].plus(x.arg.array + term) if x.kind is Kind.ADD_PLAIN else None

    def _fold_factor(self, value: Value, x: Value) -> Value | None:
        factor, length = value.arg.array, value.type.length
        keeps_padding = x.type.length == length or length == value.type.period
        if factor.ndim and (factor == factor[0]).all() and (keeps_padding or not factor[0]):
            return x.times(factor[0])
        if value.arg.is_number and factor == 1:
            return x
        if value.arg.is_integer and x.kind is not Kind.MUL_PLAIN and x in self._shared:
            return None
        return self._absorbed(x, factor, _REACH)

    def _absorbed(self, x: Value, factor: Array, reach: int) -> Value | None:
        """`x * factor` at the depth of `x`, if the constants inside `x` can take the factor."""
        if x.kind is Kind.MUL_PLAIN and (reach == _REACH or not x.arg.is_integer):
            return x.src[0].times(x.arg.array * factor)
        if x in self._shared or not reach:
            return None
        if x.kind is Kind.MATVEC:
            return x.src[0].apply(Kind.MATVEC, Constant(x.arg.array * factor[..., None]))
        if x.kind is Kind.CHEBYSHEV and not factor.ndim:
            return x.src[0].apply(Kind.CHEBYSHEV, Constant(x.arg.array * factor))
        is_linear = x.kind in (Kind.ADD, Kind.SUB, Kind.ADD_PLAIN)
        if not is_linear and (factor.ndim or x.kind not in (Kind.SUM, Kind.ROTATE)):
            return None
        parts = [self._absorbed(source, factor, reach - 1) for source in x.src]
        scaled = [self._fold(part) for part in parts if part]
        if len(scaled) < len(parts):
            return None
        return (
            scaled[0].plus(x.arg.array * factor)
            if x.kind is Kind.ADD_PLAIN
            else x.with_src(*scaled)
        )

    def _fold_rotation(self, value: Value, x: Value) -> Value | None:
        step = value.arg % x.type.length
        if step != value.arg or not step:
            return x.apply(Kind.ROTATE, step) if step else x
        if x.kind is Kind.ROTATE:
            return x.src[0].apply(Kind.ROTATE, x.arg + step)
        if self._owned(x, Kind.MATVEC):
            return x.src[0].apply(Kind.MATVEC, Constant(np.roll(x.arg.array, -step, 0)))
        return None

    def _fold_into_matrix(self, value: Value, x: Value) -> Value | None:
        matrix = value.arg.array
        if x.kind is Kind.MUL_PLAIN:
            scaled = matrix * x.arg.array
            if x.src[0].type.length != x.type.length:
                scaled = scaled.sum(1, keepdims=True)
            return x.src[0].apply(Kind.MATVEC, Constant(scaled))
        if x.kind is Kind.ROTATE:
            return x.src[0].apply(Kind.MATVEC, Constant(np.roll(matrix, x.arg, 1)))
        if self._owned(x, Kind.MATVEC):
            product = matrix @ x.arg.array
            apart = len(Sparse.of(matrix).diagonals) + len(Sparse.of(x.arg.array).diagonals)
            if len(Sparse.of(product).diagonals) <= 2 * apart:
                return x.src[0].apply(Kind.MATVEC, Constant(product))
        if self._owned(x, Kind.ADD_PLAIN) and x.src[0].type.length == x.type.length:
            inner = value.with_src(x.src[0])
            if (folded := self._fold(inner)).depth < inner.depth:
                return folded.plus(matrix @ np.broadcast_to(x.arg.array, x.type.length))
        return None

    def _fold_conjugate(self, value: Value, x: Value) -> Value | None:
        if not x.type.is_complex:
            return x
        return x.src[0] if x.kind is Kind.CONJUGATE else None

    def _fold_sum(self, value: Value, x: Value) -> Value | None:
        if x.type.length == 1:
            return x
        if self._owned(x, Kind.MATVEC):
            return x.src[0].apply(Kind.MATVEC, Constant(x.arg.array.sum(0, keepdims=True)))
        return x.src[0].apply(Kind.SUM) if x.kind is Kind.ROTATE else None


def _balanced(graph: Graph) -> Graph:
    """Each tree of products, rebuilt from its factors if that makes it shallower."""
    inner = {
        source
        for value in graph.values
        for source in value.src
        if value.kind in _PRODUCTS and source.kind in _PRODUCTS and graph.uses[source] == 1
    }
    new: dict[Value, Value] = {}
    for value in graph.values:
        new[value] = value.with_src(*[new[source] for source in value.src])
        if value.kind not in _PRODUCTS or value in inner:
            continue
        tree, factors, constant = [value], [], np.array(1.0)
        for product in tree:
            constant = constant * product.arg.array if product.arg else constant
            tree += [source for source in product.src if source in inner]
            factors += [new[source] for source in product.src if source not in inner]
        if (balanced := _product(factors, Constant(constant))).depth < new[value].depth:
            new[value] = _like(balanced, value)
    return graph.mapped(new.__getitem__)


def _product(factors: list[Value], constant: Constant) -> Value:
    """The two shallowest go first, as in Huffman's code. A constant is shallower than any."""
    first, *rest = sorted(factors, key=lambda factor: factor.depth)
    if not constant.is_number or constant.array != 1:
        first = first.apply(Kind.MUL_PLAIN, constant)
    heap = [(factor.depth, place, factor) for place, factor in enumerate([first, *rest])]
    heapify(heap)
    while len(heap) > 1:
        (_, place, left), (_, _, right) = heappop(heap), heappop(heap)
        product = left * right
        heappush(heap, (product.depth, place, product))
    return heap[0][2]


STEP = Step.on(Form.CIRCUIT, ckks_simplify)
