"""Rules for the ops that load and store: those of `memref` and of `vector`."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial, reduce
from itertools import accumulate

from xdsl.dialects.builtin import AffineMapAttr
from xdsl.ir import Operation, SSAValue
from xdsl.ir.affine import AffineDimExpr

from ren.dialects.low.attributes import to_python
from ren.dialects.low.semantics import Layout
from ren.dialects.low.signature import Numbers, Unsupported, numbers_of
from ren.passes.convert.converter import Converter, attribute, rule
from ren.passes.convert.emitter import Index, Registers, layout
from ren.passes.convert.integers import Integers
from ren.passes.convert.vectors import first_lanes
from ren.passes.convert.views import array_of, view_of


class Place:
    """Where a value starts in a memref."""

    def __init__(self, c: Converter, memref: SSAValue, indices: Sequence[Index]) -> None:
        self.e, self.view, self.item = c.e, view_of(c, memref), array_of(memref.type).item
        self.start = c.e.multiply(self.view.position(c.e, indices), self.item.lanes)
        self.stream = c.aliasing.stream(memref)
        self.distances: Sequence[Index] | None = None
        """Of each lane from the start, unless they lie one after the other."""
        self.step: Index = self.view.strides[-1] if self.view.strides else 1
        self._spare: SSAValue | None = None

    def _access(
        self, part: Layout, ahead: Index, mask: SSAValue | None, *lanes: SSAValue
    ) -> tuple[str, Layout, Registers]:
        """For one register: how its mnemonic starts, its type in memory, and the operands."""
        e, stored = self.e, part.with_element(self.item.stored.element)
        if not self.item.is_float:
            lanes = tuple(map(Integers(e, self.item).unsigned, lanes))
        pointer, at = self.view.pointer, e.register(e.add(self.start, ahead))
        if mask is not None and part.lanes > 1:
            return "masked_", stored, (*lanes, mask, pointer, at)
        if mask is not None:  # It goes to a spare place instead, which takes no branch.
            if self._spare is None:
                self._spare = e.reserve(8, 8)
            pointer, at = e.select(mask, pointer, self._spare), e.select(mask, at, e.register(0))
        return "", stored, (*lanes, pointer, at)

    def _load(
        self, part: Layout, ahead: Index, mask: SSAValue | None, rest: SSAValue | None
    ) -> SSAValue:
        kept = [rest] if rest is not None and part.lanes > 1 else []
        prefix, stored, operands = self._access(part, ahead, mask, *kept)
        value = self.e.emit(f"{prefix}load.{stored}", *operands, stream=self.stream)
        value = value if self.item.is_float else Integers(self.e, self.item).wrap(value)
        return value if kept or mask is None or rest is None else self.e.select(mask, value, rest)

    def _pieces(self, parts: Sequence[Layout]) -> list[tuple[Layout, Index]]:
        """What can be accessed at once, and how far from the start it lies."""
        if self.distances is not None:
            return [(Layout(parts[0].element), ahead) for ahead in self.distances]
        if self.step != 1 and sum(part.lanes for part in parts) > self.item.lanes:
            raise Unsupported("a vector needs the last axis of its memref to have stride 1")
        starts = accumulate((part.lanes for part in parts), initial=0)
        return list(zip(parts, starts, strict=False))

    def _cut(self, vector: Registers) -> Sequence[SSAValue]:
        return vector if self.distances is None else self.e.lanes(vector)

    def load(self, kind: Numbers, mask: Registers = (), rest: Registers = ()) -> Registers:
        """A lane that is masked off is not read, and comes from `rest`."""
        pieces, masks, rests = (
            self._pieces(kind.registers),
            iter(self._cut(mask)),
            iter(self._cut(rest)),
        )
        loaded = tuple(self._load(*each, next(masks, None), next(rests, None)) for each in pieces)
        return loaded if self.distances is None else self.e.pack(kind.registers, loaded)

    def store(self, value: Registers, mask: Registers = ()) -> None:
        pieces, masks = self._pieces(list(map(layout, value))), iter(self._cut(mask))
        for piece, lanes in zip(pieces, self._cut(value), strict=True):
            prefix, stored, operands = self._access(*piece, next(masks, None), lanes)
            self.e.perform(f"{prefix}store.{stored}", *operands, stream=self.stream)


def place_at(c: Converter, op: Operation, memref: int) -> tuple[Place, list[Registers]]:
    """The place that operand `memref` and the indices after it name, and the later operands."""
    end = memref + 1 + len(array_of(op.operands[memref].type).shape)
    place = Place(c, op.operands[memref], c.indices(op.operands[memref + 1 : end]))
    return place, [c.values[operand] for operand in op.operands[end:]]


@rule("memref.load", "vector.load")
def _load(c: Converter, op: Operation) -> Registers:
    return place_at(c, op, 0)[0].load(numbers_of(op.results[0].type))


@rule("memref.store", "vector.store")
def _store(c: Converter, op: Operation) -> None:
    place_at(c, op, 1)[0].store(c.values[op.operands[0]])


@rule("vector.maskedload", "vector.maskedstore", "vector.gather", "vector.scatter")
def _masked(c: Converter, op: Operation) -> Registers:
    e, (place, (*indexed, mask, lanes)) = c.e, place_at(c, op, 0)
    if len({numbers_of(each.type).lanes for each in op.operands[-2 - len(indexed) :]}) > 1:
        raise Unsupported("its vectors differ in their lanes")
    if indexed:
        integers = Integers(e, numbers_of(op.operands[-3].type))
        place.distances = [integers.widened(lane, True, "i64") for lane in e.lanes(indexed[0])]
    if op.results:
        return place.load(numbers_of(op.operands[-1].type), mask, lanes)
    place.store(lanes, mask)
    return ()


def _transfer(
    c: Converter, op: Operation, memref: int, kind: Numbers, place: Place, masks: list[Registers]
) -> Registers:
    """Turns `place` along the axis that the vector lies on. Gives the mask, if there is one."""
    step: Index = 1
    e, axes = c.e, attribute(op, "permutation_map", AffineMapAttr).data.results
    if place.item.is_vector:
        raise Unsupported("it needs a memref of scalars")
    if axes and isinstance(axis := axes[0], AffineDimExpr):
        step, in_bounds = place.view.strides[axis.position], op.get_attr_or_prop("in_bounds")
        if not (in_bounds and all(to_python(in_bounds))):
            size, start = place.view.sizes[axis.position], op.operands[memref + 1 + axis.position]
            masks.append(first_lanes(e, kind.lanes, e.op("sub", e.register(size), c.scalar(start))))
    elif axes:
        step = 0
        if masks:
            raise Unsupported("a broadcast cannot have a mask")
    place.step = step
    if step != 1:
        place.distances = [e.multiply(step, lane) for lane in range(kind.lanes)]
    return tuple(reduce(partial(e.op, "and"), parts) for parts in zip(*masks, strict=True))


@rule("vector.transfer_read")
def _transfer_read(c: Converter, op: Operation) -> Registers:
    kind, (place, (padding, *masks)) = numbers_of(op.results[0].type), place_at(c, op, 0)
    mask = _transfer(c, op, 0, kind, place, masks)
    return place.load(kind, mask, tuple(c.e.splat(padding[0], layout(m).lanes) for m in mask))


@rule("vector.transfer_write")
def _transfer_write(c: Converter, op: Operation) -> None:
    kind, (place, masks) = numbers_of(op.operands[0].type), place_at(c, op, 1)
    place.store(c.values[op.operands[0]], _transfer(c, op, 1, kind, place, masks))


@rule("memref.copy")
def _copy(c: Converter, op: Operation) -> None:
    e, (source, destination) = c.e, op.operands
    indices: list[Index] = []
    zero, one = e.register(0), e.register(1)
    with ExitStack() as loops:
        for size in view_of(c, source).sizes:
            indices += loops.enter_context(e.for_(zero, e.register(size), one))
        item = Place(c, source, indices).load(array_of(source.type).item)
        Place(c, destination, indices).store(item)
