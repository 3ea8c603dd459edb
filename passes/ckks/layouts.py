"""Which slots the values of a hidden layer take, for `ckks-lower-linear`.

A *layer* is the results of matrices, and what is computed from those value by value, if only
matrices read any of it. Nothing can tell in what order its values lie, or whether zeros lie between
them. Packed tightly, the results of a strided convolution drift away from their inputs, and fill
every diagonal. Each left beside its inputs, they need about as many as the kernel has weights.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from ren.circuits.constants import Array
from ren.circuits.graph import Graph, Value
from ren.circuits.sparse import Sparse
from ren.circuits.types import Kind
from ren.scheme.encoding import period_of

_VALUE_BY_VALUE = {
    *(Kind.ADD, Kind.SUB, Kind.MUL, Kind.ADD_PLAIN, Kind.MUL_PLAIN),
    *(Kind.CONJUGATE, Kind.CAST, Kind.BOOTSTRAP),
}
_FREE_SLOTS = 4096
"""A secure ring that is deep enough for two matrices and a product has at least as many."""


class Layout(NamedTuple):
    slots: Array
    """Of each value."""
    length: int

    def spread(self, values: Array) -> Array:
        whole = np.zeros(self.length, values.dtype)
        whole[self.slots] = values
        return whole


def laid_out(product: Value, layouts: Mapping[Value, Layout]) -> Sparse:
    """The matrix of a `matvec`, from the slots of its operand to those of its result."""
    matrix = Sparse.of(product.arg.array)
    (height, width), rows, columns, values = matrix
    if result := layouts.get(product):
        height, rows = result.length, result.slots[rows]
    if operand := layouts.get(product.src[0]):
        width, columns = operand.length, operand.slots[columns]
    return Sparse((height, width), rows, columns, values)


def choose_layouts(graph: Graph) -> dict[Value, Layout]:
    """For the values of each layer whose matrices then have fewer diagonals."""
    longest = max(value.type.period for value in graph.values)
    room = graph.params.slots if graph.params else max(longest, _FREE_SLOTS)
    layouts: dict[Value, Layout] = {}
    for layer, products in _layers(graph):
        matrix, fewest = laid_out(products[0], layouts), _diagonals(products, layouts)
        period = period_of(matrix.shape[0])
        for length in (period << bits for bits in range((room // period).bit_length())):
            if (slots := _beside_inputs(matrix, length)) is not None:
                tried = layouts | dict.fromkeys(layer, Layout(slots, length))
                if (count := _diagonals(products, tried)) < fewest:
                    layouts, fewest = tried, count
    return layouts


def _diagonals(products: list[Value], layouts: Mapping[Value, Layout]) -> int:
    """Folding a wide matrix's result in half costs about what 4 diagonals do."""
    count = 0
    for product in products:
        matrix = laid_out(product, layouts)
        height, width = (period_of(side).bit_length() for side in matrix.shape)
        count += len(matrix.diagonals) + 4 * max(width - height, 0)
    return count


def _layers(graph: Graph) -> Iterator[tuple[list[Value], list[Value]]]:
    """Each layer, and the matrices that write or read it, in the graph's order."""
    users: dict[Value, list[Value]] = defaultdict(list)
    for value in graph.values:
        for source in value.src:
            users[source].append(value)
    seen: set[Value] = set()
    for first in graph.values:
        if first.kind is not Kind.MATVEC or first in seen:
            continue
        layer, readers = [first], []
        seen.add(first)
        for value in layer:
            readers += [user for user in users[value] if user.kind is Kind.MATVEC]
            near = [user for user in users[value] if user.kind is not Kind.MATVEC]
            near += () if value.kind is Kind.MATVEC else value.src
            layer += (new := [each for each in dict.fromkeys(near) if each not in seen])
            seen.update(new)
        writers = [value for value in layer if value.kind is Kind.MATVEC]
        if all(
            (value.kind in _VALUE_BY_VALUE or value.kind is Kind.MATVEC)
            and value.type.length == first.type.length > 1
            and value not in graph.results
            for value in layer
        ):
            yield layer, [*dict.fromkeys(writers + readers)]


def _beside_inputs(matrix: Sparse, length: int) -> Array | None:
    """Greedily: each row, the fullest first, takes the free slot that opens the fewest diagonals.

    It gives up on opening over half of those that the matrix has.
    """
    height, most = matrix.shape[0], len(matrix.diagonals) // 2
    counts, period = np.bincount(matrix.rows, minlength=height), period_of(matrix.shape[1])
    if not 0 < counts.max() <= most:
        return None
    wrap = min(length, period)
    columns = np.split(matrix.columns[np.argsort(matrix.rows, stable=True)], counts.cumsum())
    slots, is_free, is_open = np.zeros(height, int), np.ones(length, bool), np.zeros(wrap, bool)
    for row in np.argsort(-counts, stable=True):
        # Its first entry goes on an open diagonal if it can, and otherwise on the lowest.
        for offsets in (np.flatnonzero(is_open), np.arange(wrap)):
            near = (columns[row][:1].sum() - offsets) % wrap
            near = np.add.outer(near, np.arange(0, length, wrap)).ravel()
            if len(near := near[is_free[near]][:most]):
                break
        diagonals = (columns[row] - near[:, None]) % wrap
        best = is_open[diagonals].sum(1).argmax()
        slots[row], is_free[near[best]], is_open[diagonals[best]] = near[best], False, True
        if is_open.sum() > most:
            return None
    return slots
