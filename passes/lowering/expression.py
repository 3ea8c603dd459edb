"""Emits a launch's elementwise code for one vector of entries."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from xdsl.ir import SSAValue

from ren.ir.plan import GATHERS, LIFTS, TRANSFORMS, LimbOp
from ren.ir.walk import postorder
from ren.passes.lowering.doubles import Doubles
from ren.passes.lowering.emitter import FIRST_FREE_STREAM, INPUTS, Emitter, Index, Lanes
from ren.passes.lowering.field import Field, Lazy
from ren.passes.lowering.integers import Narrow, Wide, WideInPieces
from ren.passes.lowering.record import Entry, RecordLayout
from ren.passes.lowering.shape import Shape
from ren.runtime.tables import Table
from ren.runtime.widths import Width


def field_for(emitter: Emitter, width: Width, lanes: int, word: str, record: SSAValue) -> Field:
    kinds: dict[str, type[Field]] = {"i32": Narrow, "f64": Doubles}
    kind = kinds.get(width.element, WideInPieces if width.in_pieces else Wide)
    return kind(emitter, width, lanes, word, record)


class Expressions:
    """One function's view of a launch. `record` and `bases` are that function's parameters."""

    def __init__(
        self,
        emitter: Emitter,
        shape: Shape,
        layout: RecordLayout,
        lanes: int,
        record: SSAValue,
        bases: SSAValue,
    ) -> None:
        self.emitter, self.shape, self._layout = emitter, shape, layout
        self.field = field_for(emitter, shape.width, lanes, shape.word, record)
        self._record, self._bases = record, bases
        self._products = shape.products()

    def pointer(self, entry: Entry) -> SSAValue:
        position, scalars = self._layout.reserve(entry, 2), Lanes(self.emitter, "i64", 1)
        base = scalars.of("ptr").table(self._bases, scalars.table(self._record, position))
        return self.emitter.pure("ptr_add", base, scalars.table(self._record, position + 1))

    def input(self, place: int) -> SSAValue:
        return self.pointer(Entry("input", place))

    def _output(self, number: int) -> SSAValue:
        return self.pointer(Entry("output", number))

    def _residue(self, entry: Entry) -> SSAValue:
        return self.field.record_word(self._layout.reserve(entry, 1))

    def evaluate(
        self, wanted: Sequence[int], index: Index, offset: int, known: Mapping[int, Lazy]
    ) -> list[Lazy]:
        """The values of `wanted` for the entries from `index + offset`."""
        values = dict(known)
        for place in postorder(wanted, self._operands):
            if place not in values:
                operands = [values[operand] for operand in self._operands(place)]
                values[place] = self._compute(place, operands) or self._leaf(place, index, offset)
        return [values[place] for place in wanted]

    def store_results(self, index: Index, offset: int, known: Mapping[int, Lazy]) -> None:
        field = self.field
        for number, value in enumerate(self.evaluate(self.shape.stores, index, offset, known)):
            stream = FIRST_FREE_STREAM + number
            to_words = self._doubles.to_raw if number in self.shape.raw_stores else field.to_words
            field.words.store(to_words(value), self._output(number), index, offset, stream)

    @property
    def _doubles(self) -> Doubles:
        assert isinstance(self.field, Doubles)
        return self.field

    def _read(self, place: int, words: SSAValue) -> Lazy:
        is_raw = self.shape.code[place].raw
        return self._doubles.from_raw(words) if is_raw else self.field.from_words(words)

    def _operands(self, place: int) -> Sequence[int]:
        if place in self._products:
            return [operand for pair in self._products[place] for operand in pair]
        step = self.shape.code[place]
        return () if step.op in TRANSFORMS else step.args

    def _compute(self, place: int, operands: list[Lazy]) -> Lazy | None:
        field, width = self.field, self.shape.width
        if place in self._products:
            return field.dot(list(zip(operands[::2], operands[1::2], strict=True)))
        match self.shape.code[place].op:
            case LimbOp.ADD:
                return field.add(*operands)
            case LimbOp.SUB:
                return field.sub(*operands)
            case LimbOp.NEG:
                return field.neg(*operands)
            case LimbOp.SCALE:
                first = self._layout.reserve(Entry("factor", place), width.factor_words)
                factor = [field.record_word(first + i) for i in range(width.factor_words)]
                return field.scale(operands[0], factor)
        return None

    def _leaf(self, place: int, index: Index, offset: int) -> Lazy:
        field, op = self.field, self.shape.code[place].op
        if op is LimbOp.FILL or op is LimbOp.FIRST:
            value = self._residue(Entry("fill", place))
            return field.residue(value if op is LimbOp.FILL else self._first(value, index, offset))
        if op in GATHERS:
            return self._gather(place, index, offset)
        words = field.words.load(self.input(place), index, offset, INPUTS)
        return self._lift(place, words) if op in LIFTS else self._read(place, words)

    def _first(self, value: SSAValue, index: Index, offset: int) -> SSAValue:
        lanes, zero = self.field.lanes, self.field.lanes.const(0)
        if offset:
            return zero
        if lanes.count > 1:
            value = lanes.shuffle(value, zero, [0] + [lanes.count] * (lanes.count - 1))
        at_start = lanes.of("i64", 1)("cmp.eq", self.emitter.index(index), 0)
        return lanes("select", lanes.of("i1").splat(at_start), value, zero)

    def _lift(self, place: int, words: SSAValue) -> Lazy:
        field, step = self.field, self.shape.code[place]
        assert step.reach is not None
        value = field.lift(words, step.reach)
        if step.op is LimbOp.LIFT:
            return value
        half = self._layout.reserve(Entry("half", place), 1)
        negative = field.words("cmp.sgt", words, field.record_word(half, field.words))
        shift = self._residue(Entry("shift", place))
        return field.add(value, field.residue(field.lanes("select", negative, shift, 0)))

    def _gather(self, place: int, index: Index, offset: int) -> Lazy:
        field, op, n = self.field, self.shape.code[place].op, self.shape.n
        indices, words = field.lanes.of("i32"), field.words
        table = self.pointer(Entry("indices", place, Table(op.value, n, "i32")))
        sources = indices.table(table, index, offset)
        value = self._read(
            place,
            self.emitter.emit(f"gather.{words.suffix}", self.input(place), sources, stream=INPUTS),
        )
        if op is not LimbOp.SUBSTITUTE:
            return value
        kept = indices("cmp.eq", indices.table(table, index, offset + n), 0)
        return field.select(kept, value, field.neg(value))
