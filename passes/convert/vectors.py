"""Rules for the ops of `vector` that move values between lanes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, reduce

from xdsl.dialects.vector import ReductionOp
from xdsl.ir import Operation, SSAValue

from ren.dialects.low.signature import Numbers, Unsupported, numbers_of
from ren.dialects.standard.vector import integers_of
from ren.passes.convert.converter import Converter, allows, rule
from ren.passes.convert.elementwise import FORMULAS
from ren.passes.convert.emitter import Emitter, Index, Registers, layout
from ren.passes.convert.integers import Integers

Combine = Callable[[SSAValue, SSAValue], SSAValue]


def _numbers(op: Operation, name: str) -> list[int]:
    return integers_of(op.get_attr_or_prop(name))


@rule("vector.broadcast", "vector.splat", "vector.shape_cast")
def _broadcast(c: Converter, op: Operation) -> Sequence[SSAValue]:
    source, result = c.values[op.operands[0]], numbers_of(op.results[0].type)
    if numbers_of(op.operands[0].type).lanes > 1 or op.name == "vector.shape_cast":
        return source
    return [c.e.splat(source[0], part.lanes) for part in result.registers]


@rule("vector.from_elements")
def _from_elements(c: Converter, op: Operation) -> Registers:
    kind = numbers_of(op.results[0].type)
    if len(op.operands) != kind.lanes:
        raise Unsupported(f"it has {len(op.operands)} operands for {kind.lanes} lanes")
    return c.e.pack(kind.registers, c.read(op.operands))


@rule("vector.step")
def _step(c: Converter, op: Operation) -> Registers:
    kind = numbers_of(op.results[0].type)
    return c.e.constant(kind, range(kind.lanes))


@rule("vector.create_mask", "vector.constant_mask")
def _mask(c: Converter, op: Operation) -> Sequence[SSAValue]:
    e, kind = c.e, numbers_of(op.results[0].type)
    if not op.operands:
        count = sum(_numbers(op, "mask_dim_sizes"))
        if kind.bits != 1 or not 0 <= count <= kind.lanes:
            raise Unsupported(f"it cannot set {count} lanes of {op.results[0].type}")
        return e.constant(kind, [int(lane < count) for lane in range(kind.lanes)])
    return first_lanes(e, kind.lanes, c.scalar(op.operands[0]))


def first_lanes(e: Emitter, lanes: int, count: SSAValue) -> Registers:
    """A mask. It is compared in 32 bits, of which twice as many fit a register."""
    count = e.cast("trunc", e.op("min_s", e.op("max_s", count, 0), lanes), "i32")
    numbers = e.constant(Numbers(32, lanes=lanes), range(lanes))
    return tuple(e.op("cmp.slt", part, e.splat(count, layout(part).lanes)) for part in numbers)


def _position(c: Converter, op: Operation, dynamic: Sequence[SSAValue]) -> Index | None:
    """None if the op means the whole vector."""
    if dynamic:
        integers = Integers(c.e, numbers_of(dynamic[0].type))
        return c.e.index(integers.widened(c.scalar(dynamic[0]), False, "i64"))
    listed = [] if op.name.endswith("element") else _numbers(op, "static_position")
    if listed and not -1 <= listed[0] < numbers_of(op.operands[-1].type).lanes:  # -1 is poison.
        raise Unsupported(f"there is no lane {listed[0]}")
    return listed[0] if listed else None


@rule("vector.extract", "vector.extractelement")
def _extract(c: Converter, op: Operation) -> Sequence[SSAValue]:
    e, vector, at = c.e, c.values[op.operands[0]], _position(c, op, op.operands[1:])
    if at is None:
        return vector
    if isinstance(at, int):
        return [e.lane(vector, at % numbers_of(op.operands[0].type).lanes)]
    found, start = None, 0
    for part in vector:  # Each starts at a multiple of its lanes, so `at` needs no adjusting.
        own = e.op("extract", part, at) if layout(part).lanes > 1 else part
        found = own if found is None else e.select(e.op("cmp.uge", at, start), own, found)
        start += layout(part).lanes
    assert found is not None
    return [found]


def _with_lane(e: Emitter, vector: Registers, scalar: SSAValue, at: Index) -> Registers:
    parts, start = [], 0
    for part in vector:
        lanes, changed = layout(part).lanes, part
        if not isinstance(at, int) or start <= at < start + lanes:
            changed = e.op("insert", part, scalar, e.register(at)) if lanes > 1 else scalar
        if not isinstance(at, int) and len(vector) > 1:
            changed = e.select(e.op("cmp.ult", e.op("sub", at, start), lanes), changed, part)
        parts.append(changed)
        start += lanes
    return tuple(parts)


@rule("vector.insert", "vector.insertelement")
def _insert(c: Converter, op: Operation) -> Registers:
    new, vector = c.values[op.operands[0]], c.values[op.operands[1]]
    at = _position(c, op, op.operands[2:])
    return new if at is None else _with_lane(c.e, vector, new[0], at)


def _picked(c: Converter, op: Operation, lanes: Sequence[int]) -> Registers:
    """The lanes of the operands are numbered one after the other. -1 is poison."""
    e, sources, result = c.e, tuple(c.read(op.operands)), numbers_of(op.results[0].type)
    lanes, count = [max(lane, 0) for lane in lanes], sum(layout(each).lanes for each in sources)
    if len(lanes) != result.lanes or max(lanes) >= count:
        raise Unsupported("it names lanes that its vectors do not have")
    if len(sources) < 3 and {(layout(each),) for each in sources} == {result.registers}:
        return (e.op("shuffle", sources[0], sources[-1], lanes=lanes),)
    return e.pack(result.registers, [e.lane(sources, lane) for lane in lanes])


@rule("vector.shuffle")
def _shuffle(c: Converter, op: Operation) -> Registers:
    return _picked(c, op, _numbers(op, "mask"))


@rule("vector.interleave")
def _interleave(c: Converter, op: Operation) -> Registers:
    half = numbers_of(op.operands[0].type).lanes
    return _picked(c, op, [side + lane for lane in range(half) for side in (0, half)])


def _slice_start(op: Operation, part: SSAValue, whole: SSAValue) -> int:
    start, lanes = sum(_numbers(op, "offsets")), numbers_of(part.type).lanes
    if set(_numbers(op, "strides")) - {1} or set(_numbers(op, "sizes")) - {lanes}:
        raise Unsupported(f"it needs a stride of 1, and the size {lanes}")
    if not 0 <= start <= numbers_of(whole.type).lanes - lanes:
        raise Unsupported(f"{whole.type} has no {lanes} lanes at offset {start}")
    return start


@rule("vector.extract_strided_slice")
def _slice(c: Converter, op: Operation) -> Registers:
    start = _slice_start(op, op.results[0], op.operands[0])
    return _picked(c, op, range(start, start + numbers_of(op.results[0].type).lanes))


@rule("vector.insert_strided_slice")
def _insert_slice(c: Converter, op: Operation) -> Registers:
    start = _slice_start(op, *op.operands)
    new, old = (numbers_of(type_).lanes for type_ in op.operand_types)
    return _picked(c, op, [i - start if 0 <= i - start < new else new + i for i in range(old)])


@rule("vector.bitcast")
def _bitcast(c: Converter, op: Operation) -> Sequence[SSAValue]:
    e, source = c.e, c.values[op.operands[0]]
    old, new = numbers_of(op.operands[0].type), numbers_of(op.results[0].type)
    if old.bits * old.lanes != new.bits * new.lanes:
        raise Unsupported("its vectors differ in their number of bits")
    if old == new:
        return source
    fill_their_registers = old.bits == old.stored.bits and new.bits == new.stored.bits
    if fill_their_registers and [r.bits for r in old.registers] == [r.bits for r in new.registers]:
        pairs = zip(source, new.registers, strict=True)
        return [e.emit(f"bitcast.{layout(part)}.{result}", part) for part, result in pairs]
    plain = [e.cast("bitcast", x, f"i{old.bits}") if old.is_float else x for x in e.lanes(source)]
    words, scalars = [e.cast("zext", each, "i64") for each in plain], []
    for start in range(0, new.bits * new.lanes, new.bits):
        first, skipped = divmod(start, old.bits)
        word = e.op("shr_u_imm", words[first], shift=skipped)
        for lane, shift in enumerate(range(old.bits - skipped, new.bits, old.bits), first + 1):
            word = e.op("or", word, e.op("shl_imm", words[lane], shift=shift))
        scalars.append(e.cast("bitcast", Integers(e, Numbers(new.bits)).wrap(word), new.element))
    return e.pack(new.registers, scalars)


def _fold_lanes(e: Emitter, combine: Combine, register: SSAValue) -> SSAValue:
    """Combines halves until lane 0 has it all."""
    lanes = half = layout(register).lanes
    while half := half // 2:
        upper = e.op("shuffle", register, register, lanes=[lane ^ half for lane in range(lanes)])
        register = combine(register, upper)
    return register


@rule("vector.reduction")
def _reduction(c: Converter, op: Operation) -> list[SSAValue]:
    assert isinstance(op, ReductionOp)
    e, kind, how = c.e, numbers_of(op.results[0].type), str(op.kind.data.value)
    if how in ("add", "mul", "and", "or", "xor"):
        how += "f" if kind.is_float else "i"
    if f"arith.{how}" not in FORMULAS or how.endswith("f") != kind.is_float:
        raise Unsupported(f"there is no reduction <{op.kind.data.value}> of {op.results[0].type}")
    combine = partial(FORMULAS[f"arith.{how}"], e, kind)
    vector, start = c.values[op.operands[0]], c.read(op.operands[1:])
    if how in ("addf", "mulf") and not allows(op, "reassoc"):
        start = start or [e.fill(kind.registers[0], how == "mulf")]
        return [reduce(combine, [*start, *e.lanes(vector)])]
    totals = [e.lane((_fold_lanes(e, combine, part),), 0) for part in vector]
    return [reduce(combine, [*totals, *start])]
