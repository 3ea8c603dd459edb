"""Arithmetic on slots. What is not linear becomes a source, for later slots to read."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

import numpy as np
from numpy.polynomial.chebyshev import chebval

from ren.circuits.constants import Array, Constant
from ren.circuits.graph import Value
from ren.circuits.types import Vector
from ren.translate.heir_ckks.slots import ONE, Slots

_DENSE_ROW = 16
"""A matrix with longer rows is applied before the next one, since their product would fill up."""
_MOST_WEIGHTS = 1 << 20
"""Sums of rotations double the weights at each step, so past this they start afresh."""


@dataclass(eq=False)
class Source:
    """An argument; or slot by slot, a series of one operand, a product of two, or one as it is."""

    live: Array
    """For each position, whether any slot reads it."""
    operands: Sequence[Slots] = ()
    series: Constant | None = None
    argument: Value | None = None


@dataclass
class Sources:
    all: list[Source] = field(default_factory=lambda: [Source(np.ones(1, bool))])
    arguments: list[Value] = field(default_factory=list)
    _rotations: WeakKeyDictionary[Slots, tuple[Slots, int]] = field(
        default_factory=WeakKeyDictionary
    )
    _settled: WeakKeyDictionary[Slots, Slots] = field(default_factory=WeakKeyDictionary)
    _pieces: dict[object, int] = field(default_factory=dict)

    def argument(self, length: int) -> Slots:
        self.arguments.append(value := Value.argument(len(self.arguments), Vector(length)))
        size, rows = value.type.period, np.arange(length)
        self.all.append(Source(np.arange(size) < length, argument=value))
        return Slots.of(size, rows, len(self.all) - 1, rows, np.ones(length))

    def rotate(self, x: Slots, step: int) -> Slots:
        """A sum of sources is added up first, or each of them would need every rotation."""
        if not step % x.size:
            return x
        if len(x.read) > 1 or len(x.weights) >= _MOST_WEIGHTS:
            x = self._settle(x)
        base, before = self._rotations.get(x, (x, 0))
        self._rotations[rotated := x.rotated(step)] = base, before + step
        return rotated

    def multiply(self, x: Slots, y: Slots) -> Slots:
        if x.read and y.read:
            return self._elementwise([x, y])
        x, factors = (x, y.constants) if x.read else (y, x.constants)
        if len(factors) > 1 and x.counts.max() > _DENSE_ROW:
            base, step = self._rotations.get(x, (x, 0))
            x = self._settle(base).rotated(step)
        return x.times(factors)

    def chebyshev(self, x: Slots, coefficients: Array) -> Slots:
        return self._elementwise([x], Constant(coefficients))

    def _settle(self, x: Slots) -> Slots:
        if x not in self._settled:
            self._settled[x] = self._elementwise([x])
        return self._settled[x]

    def _elementwise(self, operands: Sequence[Slots], series: Constant | None = None) -> Slots:
        size = max(each.size for each in operands)
        whole = [each.repeated(size) for each in operands]
        live = sum(each.part(each.sources != ONE).counts for each in whole) > np.zeros(size)
        live &= np.all([each.counts for each in whole], 0)
        clear = np.prod([each.constants for each in whole], 0)
        known = Slots.constant(np.where(live, 0, chebval(clear, series.array) if series else clear))
        if not live.any():
            return known
        rows = np.flatnonzero(live)
        if moved := self._unpacked([each.part(live[each.rows]) for each in whole], rows):
            source, places = moved
            source.series = series
            number = self._joined(source)
        else:
            self.all.append(Source(live, operands, series))
            number, places = len(self.all) - 1, rows
        return Slots.sum([known, Slots.of(size, rows, number, places, np.ones(len(rows)))])

    def _unpacked(self, operands: Sequence[Slots], rows: Array) -> tuple[Source, Array] | None:
        """If the operands are only their sources in another layout, the work is done in the
        sources' own. Then the second result is where each of `rows` went."""
        size = max(len(self.all[source].live) for each in operands for source in each.read or [ONE])
        terms = [each.part(each.sources != ONE) for each in operands]
        places, origins = np.full(operands[0].size, -1), np.full(size, -1)
        for each in terms:
            places[each.rows] = each.positions
        if any((places[each.rows] != each.positions).any() for each in terms):
            return None
        if size == len(places) and (places[rows] == rows).all():
            return None
        origins[places[rows]] = rows
        moved = [each.take(origins) for each in operands]
        if not all(new.take(places).equals(old) for new, old in zip(moved, operands, strict=True)):
            return None
        return Source(origins >= 0, [each.shortest() for each in moved]), places[rows]

    def _joined(self, source: Source) -> int:
        """HEIR cuts a long vector into several ciphertexts. Here the pieces meet again."""
        kind = source.series, *(each.read for each in source.operands)
        if (number := self._pieces.get(kind)) and not (self.all[number].live & source.live).any():
            earlier = self.all[number]
            pairs = zip(earlier.operands, source.operands, strict=True)
            earlier.operands, earlier.live = list(map(Slots.sum, pairs)), earlier.live | source.live
        else:
            self._pieces[kind] = number = len(self.all)
            self.all.append(source)
        return number
