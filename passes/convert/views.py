"""A memref as a pointer, an offset, sizes and strides; and the rules that only change those."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from xdsl.dialects.builtin import DYNAMIC_INDEX, AffineMapAttr, ArrayAttr, DenseArrayBase
from xdsl.ir import Attribute, Operation, SSAValue

from ren.dialects.low.attributes import to_python
from ren.dialects.low.signature import Array, Unsupported, kind_of
from ren.passes.convert.converter import Converter, attribute, rule
from ren.passes.convert.emitter import Emitter, Index


@dataclass(frozen=True)
class View:
    pointer: SSAValue
    offset: Index
    sizes: Sequence[Index]
    strides: Sequence[Index]

    def position(self, e: Emitter, indices: Sequence[Index]) -> Index:
        """In items from the pointer. The last index is added last, so the rest can be hoisted."""
        if len(indices) != len(self.strides):
            raise Unsupported(f"it has {len(indices)} indices for {len(self.strides)} dimensions")
        total = self.offset
        for index, stride in zip(indices, self.strides, strict=True):
            total = e.add(total, e.multiply(index, stride))
        return total

    def registers(self, e: Emitter, type_: Attribute) -> list[SSAValue]:
        """What that type leaves open."""
        array = array_of(type_)
        if len(array.shape) != len(self.sizes):
            raise Unsupported(f"its result has {len(self.sizes)} dimensions, unlike {type_}")
        fields = list(zip(array.fields, [self.offset, *self.sizes, *self.strides], strict=False))
        return [self.pointer, *(e.register(own) for stated, own in fields if stated is None)]

    def as_result(self, e: Emitter, op: Operation) -> list[SSAValue]:
        """Also checks what the result's type states, which xdsl's verifiers take on trust."""
        type_, array = op.results[0].type, array_of(op.results[0].type)
        _check_items(op)
        registers = self.registers(e, type_)
        stated = View(self.pointer, *array.filled(registers[1:]))
        steps = zip(
            stated.strides or row_major(e, stated.sizes), self.strides, self.sizes, strict=False
        )
        pairs = [(stated.offset, self.offset), *zip(stated.sizes, self.sizes, strict=True)]
        pairs += [(said, own) for said, own, size in steps if size not in (0, 1)]
        if 0 not in self.sizes and any(
            isinstance(said, int) and said != own for said, own in pairs
        ):
            sizes, strides = (", ".join(map(_spelled, each)) for each in (self.sizes, self.strides))
            raise Unsupported(
                f"it gives sizes [{sizes}] and strided<[{strides}], "
                f"offset: {_spelled(self.offset)}>, unlike {type_}"
            )
        return registers


def _check_items(op: Operation) -> None:
    if array_of(op.results[0].type).item != array_of(op.operands[0].type).item:
        raise Unsupported("a view keeps the element type")


def _spelled(index: Index) -> str:
    return str(index) if isinstance(index, int) else "?"


def array_of(type_: Attribute) -> Array:
    kind = kind_of(type_)
    if not isinstance(kind, Array):
        raise Unsupported(f"it needs a memref, not {type_}")
    return kind


def row_major(e: Emitter, sizes: Sequence[Index], last: Index = 1) -> list[Index]:
    strides = [last]
    for size in sizes[:0:-1]:
        strides.append(e.multiply(strides[-1], size))
    return strides[::-1] if sizes else []


def view_of(c: Converter, value: SSAValue) -> View:
    array, (pointer, *passed) = array_of(value.type), c.values[value]
    fields: list[Index] = list(map(c.e.index, passed))
    offset, sizes, strides = array.filled(fields)
    return View(pointer, offset, sizes, strides or row_major(c.e, sizes))


def _mixed(op: Operation, name: str, dynamic: Iterator[Index]) -> list[Index]:
    """A list that is partly in an attribute, and partly in the next operands."""
    numbers = map(int, attribute(op, name, DenseArrayBase).get_values())
    return [next(dynamic) if number == DYNAMIC_INDEX else number for number in numbers]


def _window(c: Converter, op: Operation) -> list[list[Index]]:
    dynamic = iter(c.indices(op.operands[1:]))
    return [_mixed(op, f"static_{name}", dynamic) for name in ("offsets", "sizes", "strides")]


@rule("memref.cast", "memref.memory_space_cast")
def _cast(c: Converter, op: Operation) -> list[SSAValue]:
    return view_of(c, op.operands[0]).registers(c.e, op.results[0].type)


@rule("memref.assume_alignment")
def _assume_alignment(c: Converter, op: Operation) -> list[SSAValue]:
    return c.read(op.operands) if op.results else []


@rule("memref.reinterpret_cast")
def _reinterpret(c: Converter, op: Operation) -> list[SSAValue]:
    offsets, sizes, strides = _window(c, op)
    if len(offsets) != 1 or len(sizes) != len(strides):
        raise Unsupported("it needs one offset, and a stride for each size")
    view = View(c.scalar(op.operands[0]), offsets[0], sizes, strides)
    return view.as_result(c.e, op)


@rule("memref.subview")
def _subview(c: Converter, op: Operation) -> list[SSAValue]:
    source, (offsets, sizes, steps) = view_of(c, op.operands[0]), _window(c, op)
    offset = source.position(c.e, offsets)
    strides = list(map(c.e.multiply, source.strides, steps))
    stated = attribute(op, "static_sizes", DenseArrayBase).get_values()
    shape = [None if size == DYNAMIC_INDEX else int(size) for size in stated]
    kept = _kept_axes(shape, array_of(op.results[0].type))
    view = View(source.pointer, offset, [sizes[i] for i in kept], [strides[i] for i in kept])
    return view.as_result(c.e, op)


def _kept_axes(shape: Sequence[int | None], result: Array) -> list[int]:
    """A subview may drop axes of size 1. No index moves along those, so any of them will do."""
    kept: list[int] = []
    for axis, size in enumerate(shape):
        if len(kept) < len(result.shape) and size == result.shape[len(kept)]:
            kept.append(axis)
        elif size != 1:
            raise Unsupported("its sizes are not those of its result")
    return kept


def _groups(op: Operation, rank: int) -> Sequence[Sequence[int]]:
    groups: Sequence[Sequence[int]] = to_python(attribute(op, "reassociation", ArrayAttr))
    if groups and (not all(groups) or [*chain(*groups)] != [*range(rank)]):
        raise Unsupported(f"its groups must list the {rank} axes in order")
    return groups


def _innermost_stride(e: Emitter, view: View, axes: Sequence[int]) -> Index:
    """That of the last axis whose size is not 1."""
    stride = view.strides[axes[0]]
    for axis in axes[1:]:
        size, own = view.sizes[axis], view.strides[axis]
        if not isinstance(size, int):
            stride = e.select(e.op("cmp.eq", size, 1), e.register(stride), e.register(own))
        elif size != 1:
            stride = own
    return stride


@rule("memref.collapse_shape")
def _collapse(c: Converter, op: Operation) -> list[SSAValue]:
    e, source = c.e, view_of(c, op.operands[0])
    groups = _groups(op, len(source.sizes))
    sizes = [e.product(source.sizes[axis] for axis in group) for group in groups]
    if array_of(op.operands[0].type).strides is None:
        strides = row_major(e, sizes)
    else:
        strides = [_innermost_stride(e, source, group) for group in groups]
    return replace(source, sizes=sizes, strides=strides).as_result(e, op)


@rule("memref.expand_shape")
def _expand(c: Converter, op: Operation) -> list[SSAValue]:
    source = view_of(c, op.operands[0])
    sizes = _mixed(op, "static_output_shape", iter(c.indices(op.operands[1:])))
    strides: list[Index] = [] if source.strides else [1] * len(sizes)
    for group, stride in zip(_groups(op, len(sizes)), source.strides, strict=False):
        strides += row_major(c.e, [sizes[axis] for axis in group], stride)
    return replace(source, sizes=sizes, strides=strides).as_result(c.e, op)


@rule("memref.transpose")
def _transpose(c: Converter, op: Operation) -> list[SSAValue]:
    source, axes = view_of(c, op.operands[0]), attribute(op, "permutation", AffineMapAttr).data
    order = axes.eval(range(axes.num_dims), [])
    view = replace(
        source, sizes=[source.sizes[i] for i in order], strides=[source.strides[i] for i in order]
    )
    return view.as_result(c.e, op)


@rule("memref.view")
def _view_bytes(c: Converter, op: Operation) -> list[SSAValue]:
    shift, *sizes = c.read(op.operands[1:])
    return [c.e.emit("ptr_add", c.scalar(op.operands[0]), shift), *sizes]


@rule("memref.extract_strided_metadata")
def _metadata(c: Converter, op: Operation) -> list[SSAValue]:
    view = view_of(c, op.operands[0])
    _check_items(op)
    return [view.pointer, *map(c.e.register, [view.offset, *view.sizes, *view.strides])]


@rule("memref.rank")
def _rank(c: Converter, op: Operation) -> list[SSAValue]:
    return [c.e.register(len(array_of(op.operands[0].type).shape))]


@rule("memref.dim")
def _dimension(c: Converter, op: Operation) -> list[SSAValue]:
    e, sizes, (axis,) = c.e, view_of(c, op.operands[0]).sizes, c.indices(op.operands[1:])
    if isinstance(axis, int):
        return [e.register(sizes[axis] if 0 <= axis < len(sizes) else 0)]
    size = e.register(0)
    for position, own in enumerate(sizes):
        size = e.select(e.op("cmp.eq", axis, position), e.register(own), size)
    return [size]
