"""One pass of a transform as a kernel: load a tile, do its rounds, and store it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from xdsl.ir import SSAValue

from ren.ir.plan import LimbOp
from ren.passes.gpu.threads import Thread, workgroup_memory
from ren.passes.gpu.tiling import Round, Tile
from ren.passes.lowering.butterflies import Transposing
from ren.passes.lowering.emitter import FIRST_FREE_STREAM, Lanes
from ren.passes.lowering.expression import Expressions
from ren.passes.lowering.field import Lazy
from ren.passes.lowering.record import Entry
from ren.passes.lowering.sweeps import Sweep
from ren.runtime.tables import Table

_BANKS = 32
_SWIZZLE_SHIFT = 3


def _swizzled(place: int) -> int:
    """Where a tile's entry lies, so that in any window adjacent threads use different banks."""
    return place ^ (place >> _SWIZZLE_SHIFT) % _BANKS


class TransformPass:
    """The first pass computes the transform's operand, and the last its users.

    Between the two, the values lie unreduced in the launch's first output: the second pass
    writes just the entries that it read, so no other memory is needed or pulled into cache.
    """

    def __init__(self, code: Expressions, thread: Thread, tile: Tile) -> None:
        shape = code.shape
        assert shape.transform is not None
        self._code, self._thread, self._tile = code, thread, tile
        self._emitter, self._field = code.emitter, code.field
        self._ints = Lanes(code.emitter, "i64", 1)
        self._place, self._step = shape.transform, shape.code[shape.transform]
        self._inverse = self._step.op is LimbOp.INTT
        self._legs = range(1 << tile.radix_bits)
        self._stages = shape.n.bit_length() - 1
        table = Table(self._step.op.value, shape.n, shape.width.element)
        twiddles = code.pointer(Entry("twiddles", table=table))
        self._butterflies = Transposing(code.field, table, twiddles)

    def emit(self, bound: Any, is_last: bool) -> Any:
        """`bound` is what the pass before gave, or `None`. Gives the bound on what it leaves."""
        rounds = self._tile.rounds()[:: -1 if self._inverse else 1]
        window = rounds[0].window
        values = self._load(window, bound)
        if len(rounds) > 1:
            size = self._code.shape.width.lane_bits // 8 << self._tile.size
            memory = workgroup_memory(self._emitter, size)
        for each in rounds:
            if each.window != window:
                values, window = self._exchange(values, memory, window, each.window), each.window
            if each.bits:
                values = self._round(each, values)
        self._store(window, values, is_last)
        return self._field.widest([value.bound for value in values])

    def _with_gap(self, value: SSAValue, start: int, width: int) -> SSAValue:
        """`value`, with `width` zero bits inserted at bit `start`."""
        ints = self._ints
        if not width:
            return value
        above = ints.shl(ints.shr(value, start), start + width)
        return ints("or", above, ints("and", value, (1 << start) - 1))

    def _first_place(self, window: int) -> SSAValue:
        """In the tile, of the thread's first entry."""
        return self._with_gap(self._thread.number, window, self._tile.radix_bits)

    def _first_index(self, window: int) -> SSAValue:
        """The same in the limb. The workgroup's number gives the bits that the tile leaves out."""
        tile, ints = self._tile, self._ints
        within = self._with_gap(self._first_place(window), tile.columns, tile.gap)
        return ints("or", within, ints.shl(self._thread.workgroup, tile.columns))

    def _offsets(self, window: int) -> list[int]:
        return [leg << window + self._tile.gap for leg in self._legs]

    def _partial(self) -> SSAValue:
        return self._code.pointer(Entry("output", 0))

    def _load(self, window: int, bound: Any) -> list[Lazy]:
        code, index, words = self._code, self._first_index(window), self._field.words
        offsets = self._offsets(window)
        if bound is None:
            return [code.evaluate(self._step.args, index, offset, {})[0] for offset in offsets]
        held = [words.load(self._partial(), index, at, FIRST_FREE_STREAM) for at in offsets]
        return [Lazy(self._field.lanes.cast(word, words), bound) for word in held]

    def _store(self, window: int, values: Sequence[Lazy], is_last: bool) -> None:
        code, index, words = self._code, self._first_index(window), self._field.words
        for value, offset in zip(values, self._offsets(window), strict=True):
            if is_last:
                code.store_results(index, offset, {self._place: value})
            else:
                word = words.cast(value.lanes, self._field.lanes)
                words.store(word, self._partial(), index, offset, FIRST_FREE_STREAM)

    def _round(self, each: Round, values: list[Lazy]) -> list[Lazy]:
        """Legs that differ outside the round's bits are in separate sets of butterflies."""
        ints, values = self._ints, list(values)
        top, stride = each.bits.stop + self._tile.gap, 1 << each.bits.start - each.window
        sweep, span = Sweep(self._stages - top, len(each.bits)), stride << len(each.bits)
        block = ints.shr(self._first_index(each.window), top) if sweep.first else 0
        for first in (leg for leg in self._legs if leg % span < stride):
            legs = slice(first, first + span - first % span, stride)
            own_block = self._emitter.plus(block, first // span)
            values[legs] = self._butterflies.run(sweep, own_block, values[legs])
        return list(map(self._field.settle, values)) if self._inverse else values

    def _exchange(self, values: Sequence[Lazy], memory: SSAValue, old: int, new: int) -> list[Lazy]:
        """A thread overwrites only places that it read itself, so one barrier is enough."""
        lanes, stream = self._field.lanes, FIRST_FREE_STREAM + len(self._code.shape.stores)
        for value, place in zip(values, self._places(old), strict=True):
            lanes.store(value.lanes, memory, place, 0, stream)
        self._emitter.perform("barrier")
        bound = self._field.widest([value.bound for value in values])
        return [Lazy(lanes.load(memory, place, 0, stream), bound) for place in self._places(new)]

    def _places(self, window: int) -> list[SSAValue]:
        """`_swizzled` is linear over bits, so each leg is a constant away from the first."""
        ints, plain = self._ints, self._first_place(window)
        first = ints("xor", plain, ints("and", ints.shr(plain, _SWIZZLE_SHIFT), _BANKS - 1))
        return [
            ints("xor", first, _swizzled(leg << window)) if leg else first for leg in self._legs
        ]
