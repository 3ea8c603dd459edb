"""Emits a launch's elementwise code for one vector of entries."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import reduce

from xdsl.ir import SSAValue

from ren.ir.plan import GATHERS, LIFTS, TRANSFORMS, LimbOp
from ren.ir.walk import postorder
from ren.passes.lowering.columns import WordTerm
from ren.passes.lowering.doubles import Doubles
from ren.passes.lowering.emitter import FIRST_FREE_STREAM, INPUTS, Emitter, Index, Lanes
from ren.passes.lowering.field import Factor, Field, Lazy
from ren.passes.lowering.ifma import Fused, WideFused
from ren.passes.lowering.integers import Narrow, Wide, WideInPieces
from ren.passes.lowering.record import Entry, RecordLayout
from ren.passes.lowering.shape import Shape, Sum
from ren.runtime.tables import Table
from ren.runtime.widths import Width

_PERMUTED_AHEAD = 256
"""Entries. No prefetcher of the processor's can follow a permutation."""


def field_for(emitter: Emitter, width: Width, lanes: int, word: str, record: SSAValue) -> Field:
    wide = WideFused if width.ifma else WideInPieces if width.in_pieces else Wide
    kinds: dict[str, type[Field]] = {"i32": Narrow, "i52": Fused, "i64": wide, "f64": Doubles}
    return kinds[width.element](emitter, width, lanes, word, record)


class Expressions:
    """One function's view of a launch. `record` and `bases` are that function's parameters.

    A launch in a batch finds its inputs through the record of the batch's `leader`. So their
    loads, and all that needs no prime, are made once, outside the loop over the launches.
    """

    def __init__(
        self,
        emitter: Emitter,
        shape: Shape,
        layout: RecordLayout,
        lanes: int,
        record: SSAValue,
        bases: SSAValue,
        leader: SSAValue | None = None,
    ) -> None:
        self.emitter, self.shape, self._layout = emitter, shape, layout
        self.field = field_for(emitter, shape.width, lanes, shape.word, record)
        self._record, self._bases, self._leader = record, bases, leader
        self._sums, self._read_stream = shape.sums(), INPUTS

    def pointer(self, entry: Entry) -> SSAValue:
        position, scalars = self._layout.reserve(entry, 2), Lanes(self.emitter, "i64", 1)
        record = self._leader if self._leader and entry.kind == "input" else self._record
        base = scalars.of("ptr").table(self._bases, scalars.table(record, position))
        return self.emitter.pure("ptr_add", base, scalars.table(record, position + 1))

    def input(self, place: int) -> SSAValue:
        return self.pointer(Entry("input", place))

    def output(self, number: int) -> SSAValue:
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
                values[place] = self._compute(place, values, index, offset)
        return [values[place] for place in wanted]

    def operand(self, index: Index, offset: int, stream: int) -> Lazy:
        """Of the transform, which may overwrite its plain reads there, in `stream`."""
        place = self.shape.transform
        assert place is not None
        self._read_stream = stream if self.shape.stores == (place,) else INPUTS
        return self.evaluate(self.shape.code[place].args, index, offset, {})[0]

    def store_results(self, index: Index, offset: int, known: Mapping[int, Lazy]) -> None:
        field = self.field
        for number, value in enumerate(self.evaluate(self.shape.stores, index, offset, known)):
            stream = FIRST_FREE_STREAM + number
            to_words = self._doubles.to_raw if number in self.shape.raw_stores else field.to_words
            field.words.store(to_words(value), self.output(number), index, offset, stream)

    @property
    def _doubles(self) -> Doubles:
        assert isinstance(self.field, Doubles)
        return self.field

    def _read(self, place: int, words: SSAValue) -> Lazy:
        is_raw = self.shape.code[place].raw
        return self._doubles.from_raw(words) if is_raw else self.field.from_words(words)

    def _words(self, place: int, index: Index, offset: int) -> SSAValue:
        words, limb = self.field.words, self.input(place)
        if self.shape.code[place].op is LimbOp.READ:
            return words.load(limb, index, offset, self._read_stream)
        if self._leader:
            return words("load", limb, self.emitter.index(index), offset=offset, stream=INPUTS)
        return words.load(limb, index, offset, INPUTS)

    def _cuts(self, total: Sum) -> dict[int, int]:
        """For each scaled term whose words are summed as they are."""
        code, width, cuts = self.shape.code, self.shape.width, {}
        for place in total.scaled:
            source = code[code[place].args[0]]
            if cut := width.cut(width.bits) if source.op is LimbOp.READ else source.cut:
                cuts[place] = cut
        # Below 2^51 two products with fractions of the prime cost less than the columns' reduction.
        return cuts if len(cuts) > (2 if width.element == "i52" else 1) else {}

    def _operands(self, place: int) -> Sequence[int]:
        code = self.shape.code
        if total := self._sums.get(place):
            cuts = self._cuts(total)
            terms = [term for term in (*total.products, *total.scaled) if term not in cuts]
            return [*(operand for term in terms for operand in code[term].args), *total.others]
        return () if code[place].op in TRANSFORMS else code[place].args

    def _compute(self, place: int, values: Mapping[int, Lazy], index: Index, offset: int) -> Lazy:
        if total := self._sums.get(place):
            return self._sum(total, values, index, offset)
        op, args, *_ = self.shape.code[place]
        if op is LimbOp.SUB:
            return self.field.sub(values[args[0]], values[args[1]])
        if op is LimbOp.NEG:
            return self.field.neg(values[args[0]])
        return self._leaf(place, index, offset)

    def _sum(self, total: Sum, values: Mapping[int, Lazy], index: Index, offset: int) -> Lazy:
        """The terms of each kind share their reductions."""
        field, code, cuts, parts = self.field, self.shape.code, self._cuts(total), []
        if pairs := [code[place].args for place in total.products]:
            parts.append(field.dot([(values[a], values[b]) for a, b in pairs]))
        if scaled := [place for place in total.scaled if place not in cuts]:
            parts.append(
                field.combine([(values[code[p].args[0]], self._factor(p)) for p in scaled])
            )
        parts += (values[place] for place in total.others)
        terms = [
            WordTerm(self._words(code[p].args[0], index, offset), cut, self._factor(p, cut))
            for p, cut in cuts.items()
        ]
        return field.sum_of_words(terms, parts) if terms else reduce(field.add, parts)

    def _factor(self, place: int, cut: int = 0) -> Factor:
        field, count = self.field, len(self.shape.width.factor(1, 5, cut))
        first = self._layout.reserve(Entry("factor", place, cut=cut), count)
        return [field.record_word(first + i, field.words if cut else None) for i in range(count)]

    def _leaf(self, place: int, index: Index, offset: int) -> Lazy:
        field, op = self.field, self.shape.code[place].op
        if op is LimbOp.FILL or op is LimbOp.FIRST:
            value = self._residue(Entry("fill", place))
            return field.residue(value if op is LimbOp.FILL else self._first(value, index, offset))
        if op is LimbOp.SPREAD:
            return self._read(place, self._spread(place, index, offset))
        if op in GATHERS:
            return self._gather(place, index, offset)
        words = self._words(place, index, offset)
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

    def _spread(self, place: int, index: Index, offset: int) -> SSAValue:
        """Its pointer is to its word of the first run."""
        words, run = self.field.words, self.shape.code[place].run
        ints, word = words.of("i64", 1), words.of(words.element, 1)
        first = ints("and", ints("add", self.emitter.index(index), offset), self.shape.n - run)
        limb, starts = self.pointer(Entry("spread", place)), range(0, words.count, run)
        value, *later = (words.splat(word.load(limb, first, start, INPUTS)) for start in starts)
        for start, splat in zip(starts[1:], later, strict=True):
            lanes = [lane + words.count * (lane >= start) for lane in range(words.count)]
            value = words.shuffle(value, splat, lanes)
        return value

    def _gather(self, place: int, index: Index, offset: int) -> Lazy:
        field, op, n = self.field, self.shape.code[place].op, self.shape.n
        indices, words = field.lanes.of("i32"), field.words
        table = self.pointer(Entry("indices", place, Table(op.value, n, "i32")))
        if op is LimbOp.PERMUTE and words.count > 1:
            return self._read(place, self._permuted(place, table, index, offset))
        sources = indices.table(table, index, offset)
        value = self._read(
            place,
            self.emitter.emit(f"gather.{words.suffix}", self.input(place), sources, stream=INPUTS),
        )
        if op is not LimbOp.SUBSTITUTE:
            return value
        kept = indices("cmp.eq", indices.table(table, index, offset + n), 0)
        return field.select(kept, value, field.neg(value))

    def _permuted(self, place: int, table: SSAValue, index: Index, offset: int) -> SSAValue:
        """In bit-reversed order, each bit of a slot's source depends only on the slot's bits from
        there up. So a vector comes from one vector, by swaps of halves, then quarters, and so on.
        """
        emitter, words, ints = self.emitter, self.field.words, self.field.words.of("i64", 1)

        def vector_at(index: Index, offset: int) -> SSAValue:
            source = ints.cast(ints.of("i32").table(table, index, offset), ints.of("i32"))
            return ints("and", source, self.shape.n - words.count)

        later = ints("add", emitter.index(index), offset + _PERMUTED_AHEAD)
        at = emitter.times(
            vector_at(ints("and", later, self.shape.n - 1), 0), self.shape.word_bytes
        )
        emitter.perform("prefetch", self.input(place), emitter.index(at))
        value = words.load(self.input(place), vector_at(index, offset), 0, INPUTS)
        indices = words.of("i32")
        sources = words.cast(indices.table(table, index, offset), indices)
        span = words.count // 2
        while span:
            upper = [lane | span for lane in range(words.count)]
            lower = [lane & ~span for lane in range(words.count)]
            from_lower = words("cmp.eq", words("and", sources, span), 0)
            halves = (words.shuffle(value, value, lanes) for lanes in (lower, upper))
            value, span = words("select", from_lower, *halves), span // 2
        return value
