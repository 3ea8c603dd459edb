"""One sweep of a transform: a few stages, done on vectors that stay in registers.

Stage `s` cuts the limb into `2^s` blocks and pairs the two halves of each. The forward
transform runs the stages upward and the inverse downward, so the NTT order is bit-reversed.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from xdsl.ir import SSAValue

from ren.passes.lowering.emitter import Index
from ren.passes.lowering.field import Factor, Field, Lazy
from ren.passes.lowering.sweeps import Sweep
from ren.runtime.tables import Table

T = TypeVar("T")
Pair = tuple[Lazy, Lazy]


class Butterflies(ABC):
    """A subclass knows one layout of twiddles, and so how the stages within a vector go."""

    def __init__(self, field: Field, table: Table, twiddles: SSAValue) -> None:
        """`twiddles` points to the `table`."""
        self._field, self._table, self._twiddles = field, table, twiddles
        self._emitter, self._inverse = field.lanes.emitter, table.kind == "intt"
        self._words = field.width.factor_words

    def run(self, sweep: Sweep, block: Index, values: list[Lazy]) -> list[Lazy]:
        """`block` counts the blocks of the sweep's first stage."""
        steps: list[Callable[[Index, list[Lazy]], list[Lazy]]]
        steps = [partial(self._across_vectors, sweep), self._within_vectors]
        for step in self._in_order(steps[: 1 + sweep.innermost]):
            values = step(block, values)
        return values

    @abstractmethod
    def _twiddle(self, index: Index, number: int) -> Factor:
        """Twiddle `index + number`, in every lane."""

    @abstractmethod
    def _within_vectors(self, block: Index, values: list[Lazy]) -> list[Lazy]: ...

    def _in_order(self, forward: Sequence[T]) -> Sequence[T]:
        return forward[::-1] if self._inverse else forward

    def _splat(self, index: Index, offset: int) -> SSAValue:
        lanes = self._field.lanes
        return lanes.splat(lanes.of(lanes.element, 1).table(self._twiddles, index, offset))

    def _butterfly(self, x: Lazy, y: Lazy, factor: Factor) -> Pair:
        field = self._field
        return (field.inverse_butterfly if self._inverse else field.butterfly)(x, y, factor)

    def _stages(
        self, values: list[Lazy], stages: range, butterfly: Callable[[int, int, Lazy, Lazy], Pair]
    ) -> list[Lazy]:
        """`butterfly(stage, part, x, y)` is for the `part`-th of the `2^stage` blocks in `values`.

        With more than `2^stages.stop` values, the parts go on counting through each further group.
        """
        values = list(values)
        for stage in self._in_order(stages):
            half = 1 << (stages.stop - 1 - stage)
            for low in range(len(values)):
                if not low & half:
                    pair = values[low], values[low + half]
                    values[low], values[low + half] = butterfly(stage, low // (2 * half), *pair)
        return values

    def _across(self, first: int, block: Index, stage: int, part: int, x: Lazy, y: Lazy) -> Pair:
        index = self._emitter.times(block, 1 << stage)
        return self._butterfly(x, y, self._twiddle(index, (1 << first + stage) + part))

    def _across_vectors(self, sweep: Sweep, block: Index, values: list[Lazy]) -> list[Lazy]:
        stages = range(sweep.skipped, sweep.stages)
        return self._stages(values, stages, partial(self._across, sweep.first, block))

    def _mixable(self, values: Sequence[Lazy]) -> list[Lazy]:
        """Once their lanes are mixed, all have the largest one's bound."""
        return list(map(self._field.settle, values) if self._inverse else values)

    def _shuffled(self, x: Lazy, y: Lazy, order: Sequence[int]) -> Pair:
        field, count = self._field, self._field.lanes.count
        bound = field.widest([x.bound, y.bound])
        low, high = (
            field.lanes.shuffle(x.lanes, y.lanes, order[i : i + count]) for i in (0, count)
        )
        return field.claim(low, bound), field.claim(high, bound)

    def _swapped(self, x: Lazy, y: Lazy, bit: int) -> Pair:
        """That bit of an entry's lane changes places with which of the two it is in."""
        count = self._field.lanes.count
        lows = [(lane & ~bit) + (count if lane & bit else 0) for lane in range(count)]
        return self._shuffled(x, y, [*lows, *(lane + bit for lane in lows)])


class Transposing(Butterflies):
    """With a twiddle for every block of every stage."""

    def _twiddle(self, index: Index, number: int) -> Factor:
        at = self._emitter.times(index, self._words)
        return [self._splat(at, number * self._words + word) for word in range(self._words)]

    def _across_vectors(self, sweep: Sweep, block: Index, values: list[Lazy]) -> list[Lazy]:
        values = super()._across_vectors(sweep, block, values)
        if self._inverse and sweep.first == sweep.skipped == 0:
            # The differences took 1/n with their twiddle; the sums need it too.
            half, by_n = len(values) // 2, self._twiddle(0, 0)
            values[:half] = [self._field.scale(value, by_n) for value in values[:half]]
        return values

    def _within_vectors(self, block: Index, values: list[Lazy]) -> list[Lazy]:
        lanes = self._field.lanes
        count, words = lanes.count, self._words
        group_words = (count - 1) * words * count
        start = self._emitter.times(block, len(values) // count * group_words)

        def butterfly(stage: int, part: int, x: Lazy, y: Lazy) -> Pair:
            group, number = divmod(part, 1 << stage)
            offset = self._table.n // count * words + group * group_words
            offset += ((1 << stage) - 1 + number) * words * count
            factor = [lanes.table(self._twiddles, start, offset + w * count) for w in range(words)]
            return self._butterfly(x, y, factor)

        stages = range(count.bit_length() - 1)
        return self._transpose(self._stages(self._transpose(values), stages, butterfly))

    def _transpose(self, values: Sequence[Lazy]) -> list[Lazy]:
        """Each square of vectors, by swapping one bit of the row and the lane at a time."""
        rows = self._mixable(values)
        for bit in (1 << shift for shift in range(self._field.lanes.count.bit_length() - 1)):
            for row in range(len(rows)):
                if not row & bit:
                    rows[row], rows[row + bit] = self._swapped(rows[row], rows[row + bit], bit)
        return rows


class Zipping(Butterflies):
    """With short twiddles, for a processor that shuffles two vectors at will in one instruction.

    Within a vector, a twiddle of any block is the same one of a plain cyclic transform, times a
    power of the block's first point `r`. So lane `l` is multiplied by `r^l` beforehand, along with
    the twiddle of the stage that halves the block. That costs the other half one more product.
    """

    def _planes(self, place: int) -> range:
        return range(place, self._table.size, self._table.factors)

    def _twiddle(self, index: Index, number: int) -> Factor:
        place = self._table.sections[0] + number
        return [self._splat(index, offset) for offset in self._planes(place)]

    def _vector(self, index: Index, place: int) -> Factor:
        """A factor for each lane of a register."""
        lanes, count = self._field.lanes, self._table.lanes
        rows = [lanes.table(self._twiddles, index, offset) for offset in self._planes(place)]
        order = [lane % count for lane in range(lanes.count)]
        return rows if lanes.count == count else [lanes.shuffle(it, it, order) for it in rows]

    def _across(self, first: int, block: Index, stage: int, part: int, x: Lazy, y: Lazy) -> Pair:
        if 1 << first + stage != self._table.twists:
            return super()._across(first, block, stage, part, x, y)
        field, count = self._field, self._table.lanes
        start = self._emitter.times(block, 2 * count << stage)
        for_x, for_y = (self._vector(start, (2 * part + i) * count) for i in range(2))
        if not self._inverse:
            return field.twisted_butterfly(x, for_x, y, for_y)
        x, y = self._butterfly(x, y, for_y)
        return field.scale(x, for_x), y

    def _within_vectors(self, block: Index, values: list[Lazy]) -> list[Lazy]:
        """Before each stage, a swap between two vectors puts its partners into the same lane.
        Zipping them afterwards restores the order."""
        table, pairs = self._table, list(zip(values[::2], values[1::2], strict=True))
        count, half_block = table.lanes, table.n // (2 * table.twists)
        start = self._emitter.modulo(self._emitter.times(block, len(pairs) * count), half_block)
        if self._inverse:
            order = [*range(0, 2 * count, 2), *range(1, 2 * count, 2)]
            pairs = [self._shuffled(x, y, order) for x, y in pairs]
        for stage in self._in_order(range(count.bit_length() - 1)):
            bit, first = count >> stage + 1, sum(table.sections[:2]) + stage * half_block
            for number, (x, y) in enumerate(pairs):
                factor = self._vector(start, first + number * count)
                if self._inverse:
                    x, y = self._mixable(self._butterfly(x, y, factor))
                    pairs[number] = self._swapped(x, y, bit)
                else:
                    butterfly = self._field.last_butterfly if bit == 1 else self._butterfly
                    pairs[number] = butterfly(*self._swapped(x, y, bit), factor)
        if not self._inverse:
            order = [lane // 2 + lane % 2 * count for lane in range(2 * count)]
            pairs = [self._shuffled(x, y, order) for x, y in pairs]
        return [value for pair in pairs for value in pair]
