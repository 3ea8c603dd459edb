"""The meaning of ops that make tensors, and move their elements."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import islice, product
from math import prod
from typing import Any

import numpy as np
from xdsl.dialects.builtin import DenseArrayBase, IndexType, UnrankedMemRefType
from xdsl.dialects.func import CallOp
from xdsl.ir import Attribute, Operation, SSAValue, Use

from ren.translate.heir.arithmetic import Arithmetic, Number
from ren.translate.heir.dialects.signatures import integer_property
from ren.translate.heir.dialects.types import element_of, polynomial_of, shape_of
from ren.translate.heir.evaluator import MAX_SINGLE_WORDS, Evaluator, Handlers
from ren.translate.heir.interface import PRINTERS, RETYPING
from ren.translate.heir.refusal import Refusal
from ren.translate.heir.rings import polynomial_ring
from ren.translate.heir.values import Value, array_of

HANDLERS = Handlers()


def _elements(run: Evaluator, op: Operation, value: SSAValue) -> Value:
    """An operand whose elements go into the result."""
    if element_of(value.type) != element_of(op.results[0].type):
        raise Refusal("it changes the element type")
    return run.unpacked(value)


def _reshaped(value: Value, shape: Sequence[int]) -> Value:
    if value.size != prod(shape):
        raise Refusal(f"{value.size} elements do not fill the shape {list(shape)}")
    return value.reshape(shape)


def _prints(use: Use) -> bool:
    call = use.operation
    return isinstance(call, CallOp) and call.callee.root_reference.data in PRINTERS


@HANDLERS.on(*RETYPING)
def same_elements(run: Evaluator, op: Operation) -> Value:
    """No op that writes to a buffer is supported, so a buffer is as good as a tensor."""
    source, result = op.operands[0].type, op.results[0].type
    if isinstance(result, UnrankedMemRefType) and all(map(_prints, op.results[0].uses)):
        return run[op.operands[0]]
    if (element_of(source), shape_of(source)) != (element_of(result), shape_of(result)):
        raise Refusal("it changes the shape or the element type")
    return run[op.operands[0]]


@HANDLERS.on("tensor.reshape", "tensor.collapse_shape", "tensor.expand_shape")
def reshape(run: Evaluator, op: Operation) -> Value:
    return _reshaped(_elements(run, op, op.operands[0]), shape_of(op.results[0].type))


@HANDLERS.on("tensor.from_elements")
def from_elements(run: Evaluator, op: Operation) -> Value:
    elements = [_elements(run, op, operand).item() for operand in op.operands]
    return _reshaped(array_of(elements), shape_of(op.results[0].type))


def _zero(type_: Attribute) -> Number:
    return polynomial_ring(type_).element([0]) if polynomial_of(type_) else 0


@HANDLERS.on("tensor.splat", "tensor.empty")
def splat(run: Evaluator, op: Operation) -> Value:
    type_ = op.results[0].type
    if op.name == "tensor.splat":
        return np.full(shape_of(type_), _elements(run, op, op.operands[0]), object)
    return np.full(shape_of(type_), _zero(type_), object)


@HANDLERS.on("tensor.concat")
def concat(run: Evaluator, op: Operation) -> Value:
    parts = [_elements(run, op, operand) for operand in op.operands]
    return _reshaped(
        np.concatenate(parts, integer_property(op, "dim")), shape_of(op.results[0].type)
    )


def _window(tensor: Value, *axes: Sequence[int]) -> Value:
    """A view, from its offsets, sizes and strides."""
    if any(len(axis) != tensor.ndim for axis in axes):
        raise Refusal(f"it needs an index for each of {tensor.ndim} axes")
    window: list[Any] = [...]  # Even with no axes, that makes it a view.
    for length, offset, size, stride in zip(tensor.shape, *axes, strict=True):
        last = offset + (size - 1) * stride
        if min(size, stride) < 1 or offset < 0 or last >= length:
            raise Refusal(f"index {offset if offset < 0 else last} is outside an axis of {length}")
        window.append(slice(offset, last + 1, stride))
    return np.asarray(tensor[tuple(window)])


def _addressed(run: Evaluator, op: Operation, tensor: Value, indices: Sequence[SSAValue]) -> Value:
    """The part of `tensor` that an extract or an insert names, as a view."""
    dynamic = list(map(run.integer, indices))
    if not op.name.endswith("_slice"):
        return _window(tensor, dynamic, *[[1] * len(dynamic)] * 2)
    lists = [op.properties[f"static_{name}"] for name in ("offsets", "sizes", "strides")]
    static = [[*map(int, each.get_values())] for each in lists if isinstance(each, DenseArrayBase)]
    if sum(value < 0 for axis in static for value in axis) != len(dynamic):
        raise Refusal("it has a negative offset, size or stride")
    axes = [[value if value >= 0 else dynamic.pop(0) for value in axis] for axis in static]
    return _window(tensor, *axes)


def _candidates(
    run: Evaluator, tensor: SSAValue, indices: Sequence[SSAValue]
) -> Iterator[tuple[tuple[int, ...], Number]]:
    """For indices that are not all known: each place they may name, and whether they do."""
    on, shape = Arithmetic(run, IndexType()), shape_of(tensor.type)
    given = [run.scalar(it) if polynomial_of(tensor.type) else run[it].item() for it in indices]
    known = [index if isinstance(index, int) else 0 for index in given]
    _window(run.unpacked(tensor), known, *[[1] * len(known)] * 2)
    axes = [[i] if isinstance(i, int) else range(n) for i, n in zip(given, shape, strict=True)]
    places = list(islice(product(*axes), MAX_SINGLE_WORDS + 1))
    run.count_single_words([(*given, place) for place in places])
    for place in places:
        yield place, reduce(on.mul, map(on.is_equal, given, place))


@HANDLERS.on("tensor.extract", "tensor.extract_slice")
def extract(run: Evaluator, op: Operation) -> Value:
    (tensor, *indices), type_ = op.operands, op.results[0].type
    elements = _elements(run, op, tensor)
    if op.name == "tensor.extract_slice":
        return _reshaped(_addressed(run, op, elements, indices), shape_of(type_))
    if all(map(run.is_known, indices)):
        return run.scalars(_reshaped(_addressed(run, op, elements, indices), ()))
    on, found = Arithmetic(run, type_), _zero(type_)
    for place, is_named in _candidates(run, tensor, indices):
        element = run.scalars(array_of(elements[place])).item()
        found = on.add(found, on.mul(on.truth(is_named), element))
    return array_of(found)


@HANDLERS.on("tensor.insert", "tensor.insert_slice")
def insert(run: Evaluator, op: Operation) -> Value:
    source, target = (_elements(run, op, operand) for operand in op.operands[:2])
    result, indices = _reshaped(target.copy(), shape_of(op.results[0].type)), op.operands[2:]
    if op.name == "tensor.insert_slice" or all(map(run.is_known, indices)):
        part = _addressed(run, op, result, indices)
        part[...] = _reshaped(source, part.shape)
        return result
    on = Arithmetic(run, op.results[0].type)
    for place, is_named in _candidates(run, op.operands[1], indices):
        old = run.scalars(array_of(result[place])).item()
        result[place] = on.chosen(is_named, _reshaped(source, ()).item(), old)
    return result
