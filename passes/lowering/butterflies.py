"""One sweep of a transform: a few stages, done on vectors that stay in registers.

Stage `s` cuts the limb into `2^s` blocks and pairs the two halves of each. The forward
transform runs the stages upward and the inverse downward, so the NTT order is bit-reversed.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from xdsl.ir import SSAValue

from ren.passes.lowering.emitter import Index
from ren.passes.lowering.field import Factor, Field, Lazy


class Sweep(NamedTuple):
    """Stages `first` to `first + stages`, on `2^stages` vectors at a time.

    The `innermost` sweep takes its vectors the same way, but does the last stages instead, whose
    partners share a vector. Longer chains than these would outrun the processor's lookahead.
    """

    first: int
    stages: int
    innermost: bool = False


class Butterflies:
    def __init__(self, field: Field, n: int, twiddles: SSAValue, inverse: bool) -> None:
        self._field, self._n, self._twiddles, self._inverse = field, n, twiddles, inverse
        self._emitter = field.lanes.emitter
        self._words = field.width.factor_words

    def run(self, sweep: Sweep, block: Index, values: list[Lazy]) -> list[Lazy]:
        """`block` counts the blocks of the sweep's first stage."""
        if sweep.innermost:
            return self._within_vectors(block, values)
        return self._across_vectors(sweep, block, values)

    def _stages(
        self, values: list[Lazy], stages: int, factor: Callable[[int, int], Factor]
    ) -> list[Lazy]:
        """`factor(stage, part)` is for the `part`-th of the `2^stage` blocks within `values`.

        With more than `2^stages` values, the parts go on counting through each further group.
        """
        field, values = self._field, list(values)
        butterfly = field.inverse_butterfly if self._inverse else field.butterfly
        for stage in reversed(range(stages)) if self._inverse else range(stages):
            half = 1 << (stages - 1 - stage)
            for low in range(len(values)):
                if not low & half:
                    twiddle = factor(stage, low // (2 * half))
                    values[low], values[low + half] = butterfly(
                        values[low], values[low + half], twiddle
                    )
        return values

    def _broadcast(self, index: Index, number: int) -> Factor:
        lanes, words = self._field.lanes, self._words
        scalars, at = lanes.of(lanes.element, 1), self._emitter.times(index, words)
        return [
            lanes.splat(scalars.table(self._twiddles, at, number * words + word))
            for word in range(words)
        ]

    def _across_vectors(self, sweep: Sweep, block: Index, values: list[Lazy]) -> list[Lazy]:
        def factor(stage: int, part: int) -> Factor:
            first = self._emitter.times(block, 1 << stage)
            return self._broadcast(first, (1 << sweep.first + stage) + part)

        values = self._stages(values, sweep.stages, factor)
        if self._inverse and sweep.first == 0:
            # The differences took 1/n with their twiddle; the sums need it too.
            half, by_n = len(values) // 2, self._broadcast(0, 0)
            values[:half] = [self._field.scale(value, by_n) for value in values[:half]]
        return values

    def _within_vectors(self, block: Index, values: list[Lazy]) -> list[Lazy]:
        lanes = self._field.lanes
        count, words = lanes.count, self._words
        group_words = (count - 1) * words * count
        start = self._emitter.times(block, len(values) // count * group_words)

        def factor(stage: int, part: int) -> Factor:
            group, number = divmod(part, 1 << stage)
            offset = self._n // count * words + group * group_words
            offset += ((1 << stage) - 1 + number) * words * count
            return [lanes.table(self._twiddles, start, offset + w * count) for w in range(words)]

        return self._transpose(
            self._stages(self._transpose(values), count.bit_length() - 1, factor)
        )

    def _transpose(self, values: Sequence[Lazy]) -> list[Lazy]:
        """Each square of vectors, by swapping one bit of the row and the lane at a time."""
        field, count = self._field, self._field.lanes.count
        if self._inverse:
            values = list(map(field.settle, values))  # Or all would take the largest's bound.
        bound = field.widest([value.bound for value in values])
        rows = [value.lanes for value in values]
        for bit in (1 << shift for shift in range(count.bit_length() - 1)):
            lows = [(lane & ~bit) + (count if lane & bit else 0) for lane in range(count)]
            highs = [lane + bit for lane in lows]
            for row in range(len(rows)):
                if not row & bit:
                    pair = rows[row], rows[row + bit]
                    rows[row] = field.lanes.shuffle(*pair, lows)
                    rows[row + bit] = field.lanes.shuffle(*pair, highs)
        return [field.claim(row, bound) for row in rows]
