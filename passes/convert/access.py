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
from ren.passes.convert.control import choose
from ren.passes.convert.converter import Converter, attribute, rule
from ren.passes.convert.emitter import Emitter, Index, Registers, layout
from ren.passes.convert.integers import Integers
from ren.passes.convert.vectors import fold_lanes
from ren.passes.convert.views import array_of, view_of


class Place:
    """Where a value starts in a memref. Its lanes are `step` numbers apart."""

    def __init__(self, c: Converter, memref: SSAValue, indices: Sequence[Index]) -> None:
        self.e, self.view, self.item = c.e, view_of(c, memref), array_of(memref.type).item
        self.start = c.e.multiply(self.view.position(c.e, indices), self.item.lanes)
        self.stream = c.aliasing.stream(memref)
        self.step: Index = 1

    def _load(self, lanes: int, ahead: Index) -> SSAValue:
        e, stored = self.e, Layout(self.item.stored.element, lanes)
        at = e.register(e.add(self.start, ahead))
        loaded = e.emit(f"load.{stored}", self.view.pointer, at, stream=self.stream)
        return loaded if self.item.is_float else Integers(e, self.item).wrap(loaded)

    def _store(self, value: SSAValue, ahead: Index) -> None:
        e, at = self.e, self.e.register(self.e.add(self.start, ahead))
        value = value if self.item.is_float else Integers(e, self.item).unsigned(value)
        e.perform(f"store.{layout(value)}", value, self.view.pointer, at, stream=self.stream)

    def _distances(self, lanes: int) -> list[Index]:
        return [self.e.multiply(self.step, lane) for lane in range(lanes)]

    def load(self, kind: Numbers) -> Registers:
        if self.step != 1:
            scalars = [self._load(1, ahead) for ahead in self._distances(kind.lanes)]
            return self.e.pack(kind.registers, scalars)
        starts = accumulate((part.lanes for part in kind.registers), initial=0)
        return tuple(self._load(p.lanes, at) for p, at in zip(kind.registers, starts, strict=False))

    def store(self, value: Registers) -> Registers:
        if self.step != 1:
            value = tuple(self.e.lanes(value))
        lane = 0
        for part in value:
            self._store(part, self.e.multiply(self.step, lane))
            lane += layout(part).lanes
        return ()

    def gather(
        self, kind: Numbers, distances: Sequence[Index], mask: Sequence[SSAValue], rest: Registers
    ) -> Registers:
        """A lane that is masked off is not read, and comes from `rest`."""
        e, scalars = self.e, []
        for ahead, wanted, other in zip(distances, mask, e.lanes(rest), strict=True):
            with e.if_(wanted):
                e.yield_(self._load(1, ahead))
                e.else_()
                e.yield_(other)
            scalars += e.results
        return e.pack(kind.registers, scalars)

    def scatter(
        self, value: Registers, distances: Sequence[Index], mask: Sequence[SSAValue]
    ) -> Registers:
        for scalar, ahead, wanted in zip(self.e.lanes(value), distances, mask, strict=True):
            with self.e.if_(wanted):
                self._store(scalar, ahead)
        return ()

    def masked_load(self, kind: Numbers, guard: Guard, rest: Registers) -> Sequence[SSAValue]:
        def some() -> Registers:
            return self.gather(kind, self._distances(kind.lanes), guard.lanes(), rest)

        whole = partial(self.load, kind)
        return whole() if guard.whole is None else choose(self.e, guard.whole, whole, some)

    def masked_store(self, value: Registers, guard: Guard) -> None:
        def some() -> Registers:
            return self.scatter(value, self._distances(guard.count), guard.lanes())

        if guard.whole is None:
            self.store(value)
        else:
            choose(self.e, guard.whole, partial(self.store, value), some)


class Guard:
    """Which of `count` lanes are accessed: those in `mask`, among the first `room`."""

    def __init__(
        self, e: Emitter, count: int, mask: Registers = (), room: SSAValue | None = None
    ) -> None:
        self._e, self.count, self._mask, self._room = e, count, mask, room
        tests = [] if room is None else [e.op("cmp.sge", room, count)]
        tests += [e.lane((fold_lanes(e, partial(e.op, "and"), part),), 0) for part in mask]
        self.whole = reduce(partial(e.op, "and"), tests) if tests else None
        """Whether all are; None if that is certain."""

    def lanes(self) -> list[SSAValue]:
        e, tests = self._e, [self._e.lanes(self._mask)] if self._mask else []
        if self._room is not None:
            tests.append([e.op("cmp.sgt", self._room, lane) for lane in range(self.count)])
        return [reduce(partial(e.op, "and"), each) for each in zip(*tests, strict=True)]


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


@rule("vector.maskedload")
def _masked_load(c: Converter, op: Operation) -> Sequence[SSAValue]:
    kind, (place, (mask, rest)) = numbers_of(op.results[0].type), place_at(c, op, 0)
    return place.masked_load(kind, Guard(c.e, kind.lanes, mask), rest)


@rule("vector.maskedstore")
def _masked_store(c: Converter, op: Operation) -> None:
    place, (mask, value) = place_at(c, op, 0)
    place.masked_store(value, Guard(c.e, numbers_of(op.operands[-1].type).lanes, mask))


@rule("vector.gather", "vector.scatter")
def _indexed(c: Converter, op: Operation) -> Registers:
    e, (place, (indices, mask, value)) = c.e, place_at(c, op, 0)
    integers = Integers(e, numbers_of(op.operands[-3].type))
    distances = [integers.widened(lane, True, "i64") for lane in e.lanes(indices)]
    if op.results:
        return place.gather(numbers_of(op.results[0].type), distances, e.lanes(mask), value)
    return place.scatter(value, distances, e.lanes(mask))


def _transfer(
    c: Converter, op: Operation, memref: int, kind: Numbers, place: Place, mask: Sequence[Registers]
) -> Guard:
    """Turns `place` along the axis that the vector lies on."""
    if place.item.is_vector:
        raise Unsupported("it needs a memref of scalars")
    room, axes = None, attribute(op, "permutation_map", AffineMapAttr).data.results
    if axes and isinstance(axis := axes[0], AffineDimExpr):
        place.step = place.view.strides[axis.position]
        in_bounds = op.get_attr_or_prop("in_bounds")
        if not (in_bounds and all(to_python(in_bounds))):
            size, start = place.view.sizes[axis.position], op.operands[memref + 1 + axis.position]
            room = c.e.op("sub", c.e.register(size), c.scalar(start))
    elif axes:
        place.step = 0
        if mask:
            raise Unsupported("a broadcast cannot have a mask")
    return Guard(c.e, kind.lanes, mask[0] if mask else (), room)


@rule("vector.transfer_read")
def _transfer_read(c: Converter, op: Operation) -> Sequence[SSAValue]:
    kind, (place, (padding, *mask)) = numbers_of(op.results[0].type), place_at(c, op, 0)
    guard = _transfer(c, op, 0, kind, place, mask)
    rest = tuple(c.e.splat(padding[0], part.lanes) for part in kind.registers)
    return place.masked_load(kind, guard, rest)


@rule("vector.transfer_write")
def _transfer_write(c: Converter, op: Operation) -> None:
    kind, (place, mask) = numbers_of(op.operands[0].type), place_at(c, op, 1)
    place.masked_store(c.values[op.operands[0]], _transfer(c, op, 1, kind, place, mask))


@rule("memref.copy")
def _copy(c: Converter, op: Operation) -> None:
    e, (source, destination), indices = c.e, op.operands, []
    zero, one = e.register(0), e.register(1)
    with ExitStack() as loops:
        for size in view_of(c, source).sizes:
            indices += loops.enter_context(e.for_(zero, e.register(size), one))
        item = Place(c, source, indices).load(array_of(source.type).item)
        Place(c, destination, indices).store(item)
