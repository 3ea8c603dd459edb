"""The meaning of the ops of MLIR's own dialects that stand among HEIR's."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from math import prod
from typing import Any

import numpy as np
from xdsl.dialects.builtin import DenseArrayBase, UnrankedMemRefType
from xdsl.dialects.func import CallOp
from xdsl.ir import Operation, SSAValue, Use

from ren.translate.heir.dialects.signatures import integer_property
from ren.translate.heir.dialects.types import element_of, polynomial_of, shape_of
from ren.translate.heir.evaluator import MAX_STEPS, Evaluator, Handlers
from ren.translate.heir.values import Refusal, Value, array_of, mapped, ring_of, width_of, wrapped
from ren.translate.heir.words import Lifted, Words

HANDLERS = Handlers()
RETYPING = ("tensor.cast", "memref.cast", "bufferization.to_buffer", "bufferization.to_tensor")
_PRINTERS = ("printMemrefI32", "printMemrefI64")
"""Of MLIR's runner."""


def _quotient(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


_SIGNED: dict[str, Callable[..., int]] = {
    "arith.addi": operator.add,
    "arith.subi": operator.sub,
    "arith.muli": operator.mul,
    "arith.divsi": _quotient,
    "arith.remsi": lambda a, b: a - b * _quotient(a, b),
    "arith.andi": operator.and_,
    "arith.ori": operator.or_,
    "arith.xori": operator.xor,
    "arith.extsi": int,
    "arith.trunci": int,
    "arith.index_cast": int,
}
_UNSIGNED: dict[str, Callable[..., int]] = {
    "arith.divui": operator.floordiv,
    "arith.remui": operator.mod,
    "arith.extui": int,
    "mod_arith.subifge": lambda a, b: a - b if a >= b else a,
}
_COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge", "lt", "le", "gt", "ge")
_FIRST_UNSIGNED_COMPARISON = 6


def _on_integers(
    run: Evaluator, op: Operation, function: Callable[..., int], signed: bool
) -> Value:
    operands = [run.known(operand) for operand in op.operands]
    if not signed:
        operands = [array_of(value % (1 << width_of(op.operands[0].type))) for value in operands]
    try:
        return mapped(lambda *given: wrapped(function(*given), op.results[0].type), *operands)
    except ZeroDivisionError:
        raise Refusal("it divides by zero") from None


@HANDLERS.on(*_SIGNED, *_UNSIGNED)
def integer_arithmetic(run: Evaluator, op: Operation) -> Value:
    def survives_cast(value: object) -> bool:
        return (
            isinstance(value, Lifted)
            and (signed or not value.centered)
            and max(value.words.ring.moduli).bit_length() < width_of(op.results[0].type)
        )

    signed, first = op.name in _SIGNED, run[op.operands[0]]
    if len(op.operands) == 1 and all(map(survives_cast, first.flat)):
        return first
    return _on_integers(run, op, (_SIGNED if signed else _UNSIGNED)[op.name], signed)


@HANDLERS.on("arith.cmpi")
def compare(run: Evaluator, op: Operation) -> Value:
    predicate = integer_property(op, "predicate")
    if not 0 <= predicate < len(_COMPARISONS):
        raise Refusal(f"there is no predicate {predicate}")
    function = getattr(operator, _COMPARISONS[predicate])
    return _on_integers(run, op, function, predicate < _FIRST_UNSIGNED_COMPARISON)


@HANDLERS.on("arith.select")
def select(run: Evaluator, op: Operation) -> Value:
    condition, *choices = op.operands
    if not shape_of(condition.type):
        return run[choices[0 if run.integer(condition) else 1]]
    return array_of(np.where(run.known(condition) != 0, *map(run.unpacked, choices)))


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
    return isinstance(call, CallOp) and call.callee.root_reference.data in _PRINTERS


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


@HANDLERS.on("tensor.splat", "tensor.empty")
def splat(run: Evaluator, op: Operation) -> Value:
    type_ = op.results[0].type
    if op.name == "tensor.splat":
        return np.full(shape_of(type_), _elements(run, op, op.operands[0]), object)
    return np.full(
        shape_of(type_), Words.of([0], ring_of(type_)) if polynomial_of(type_) else 0, object
    )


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


@HANDLERS.on("tensor.extract", "tensor.extract_slice")
def extract(run: Evaluator, op: Operation) -> Value:
    part = _addressed(run, op, _elements(run, op, op.operands[0]), op.operands[1:])
    return _reshaped(part, shape_of(op.results[0].type))


@HANDLERS.on("tensor.insert", "tensor.insert_slice")
def insert(run: Evaluator, op: Operation) -> Value:
    source, target = (_elements(run, op, operand) for operand in op.operands[:2])
    result = _reshaped(target.copy(), shape_of(op.results[0].type))
    part = _addressed(run, op, result, op.operands[2:])
    part[...] = _reshaped(source, part.shape)
    return result


def _unrolled(
    run: Evaluator, op: Operation, counts: range, initial: Sequence[SSAValue]
) -> list[Value]:
    run.require_room(len(counts[: MAX_STEPS + 1]) * len(op.regions[0].block.ops))
    carried = [run[value] for value in initial]
    for count in counts:
        carried = run.run(op.regions[0], [array_of(count), *carried])
    return carried


@HANDLERS.on("scf.for")
def counted_loop(run: Evaluator, op: Operation) -> list[Value]:
    start, stop, step = map(run.integer, op.operands[:3])
    if step < 1:
        raise Refusal(f"its step is {step}")
    return _unrolled(run, op, range(start, stop, step), op.operands[3:])


@HANDLERS.on("affine.for")
def affine_loop(run: Evaluator, op: Any) -> list[Value]:
    bounds = [bound.data for bound in (op.lowerBoundMap, op.upperBoundMap)]
    if any(bound.num_dims or bound.num_symbols for bound in bounds) or op.step.value.data < 1:
        raise Refusal("only constant bounds and a positive step are supported")
    starts, stops = (bound.eval([], []) for bound in bounds)
    return _unrolled(run, op, range(max(starts), min(stops), op.step.value.data), op.inits)


@HANDLERS.on("affine.apply")
def affine_index(run: Evaluator, op: Any) -> Value:
    given, formula = list(map(run.integer, op.operands)), op.map.data
    try:
        return array_of(*formula.eval(given[: formula.num_dims], given[formula.num_dims :]))
    except ZeroDivisionError:
        raise Refusal("it divides by zero") from None


@HANDLERS.on("scf.if")
def branch(run: Evaluator, op: Operation) -> list[Value]:
    region = op.regions[0 if run.integer(op.operands[0]) else 1]
    return run.run(region, []) if region.blocks else []


@HANDLERS.on("func.call")
def call(run: Evaluator, op: Any) -> list[Value]:
    name = op.callee.root_reference.data
    if name in run.functions:
        return run.run(run.functions[name].body, [run[operand] for operand in op.operands])
    if name not in _PRINTERS or op.results:
        raise Refusal(f"@{name} has no body")
    for operand in op.operands:
        is_cast = isinstance(operand.owner, Operation) and operand.owner.name == "memref.cast"
        run.give_out(operand.owner.operands[0] if is_cast else operand)
    return []
