"""Calls, branches and loops. A loop that only fills a tensor runs all its iterations at once."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from xdsl.dialects.builtin import TensorType
from xdsl.ir import Block, Operation, SSAValue

from ren.circuits.constants import Array
from ren.translate.heir_ckks.clear_ops import ELEMENTWISE, checked_index
from ren.translate.heir_ckks.interpreter import (
    ELEMENTS_TO_A_STEP,
    MAX_ELEMENTS,
    MAX_STEPS,
    Handlers,
    Interpreter,
    known,
)

HANDLERS = Handlers()
_MOST_LANES = 1 << 18


@HANDLERS.on("func.call")
def call(run: Interpreter, op: Any, *arguments: Any) -> list[Any]:
    if (name := op.callee.root_reference.data) in run.functions:
        return run.run(run.functions[name].body, arguments)
    if name.startswith("__heir_debug") and not op.results:
        return []
    raise ValueError(f"@{name} has no body")


@HANDLERS.on("scf.if")
def branch(run: Interpreter, op: Operation, condition: Any) -> list[Any]:
    region = op.regions[0 if known(condition) else 1]
    return run.run(region, []) if region.blocks else []


def _mapped(formula: Any, operands: Sequence[Any]) -> list[int]:
    given = [int(known(each)) for each in operands]
    return list(formula.data.eval(given[: formula.data.num_dims], given[formula.data.num_dims :]))


@HANDLERS.on("affine.apply")
def affine_index(run: Interpreter, op: Any, *operands: Any) -> Any:
    return np.int64(*_mapped(op.map, operands))


@HANDLERS.on("affine.for")
def affine_loop(run: Interpreter, op: Any, *operands: Any) -> list[Any]:
    lower, upper = len(op.lowerBoundOperands), len(op.upperBoundOperands)
    start = max(_mapped(op.lowerBoundMap, operands[:lower]))
    stop = min(_mapped(op.upperBoundMap, operands[lower : lower + upper]))
    return _unrolled(run, op, np.int64(start), stop, op.step.value.data, operands[lower + upper :])


@HANDLERS.on("scf.for")
def loop(run: Interpreter, op: Any, start: Any, stop: Any, step: Any, *carried: Any) -> list[Any]:
    if carried and _only_fills(op, op.operands[3], op):
        return [_Scatter(run, carried[0]).filled(op)]
    return _unrolled(run, op, known(start), known(stop), known(step), carried)


def _trips(start: Any, stop: Any, step: Any) -> Any:
    if np.any(step < 1):
        raise ValueError(f"its step is {np.min(step)}")
    span = np.subtract(stop, start, dtype=float)
    return np.clip(np.ceil(span / step), 0, MAX_STEPS * ELEMENTS_TO_A_STEP).astype(int)


def _unrolled(
    run: Interpreter, op: Operation, start: Any, stop: Any, step: Any, carried: Sequence[Any]
) -> list[Any]:
    trips = int(_trips(start, stop, step))
    run.budget.require_room(trips * len(op.regions[0].block.ops))
    for trip in range(trips):
        carried = run.run(op.regions[0], [start + trip * step, *carried])
    return list(carried)


def _only_fills(op: Operation, tensor: SSAValue, loop: Operation) -> bool:
    """Whether all that `op` does is to put numbers into `tensor`."""
    if op.name == "tensor.insert":
        return op.operands[1] is tensor
    if op.name == "scf.for" and list(op.operands[3:]) == [tensor]:
        return _block_only_fills(op.regions[0].block, op.regions[0].block.args[1], loop)
    is_branch = op.name == "scf.if" and len(op.results) == 1
    return is_branch and all(_block_only_fills(each.block, tensor, loop) for each in op.regions)


def _block_only_fills(block: Block, tensor: SSAValue, loop: Operation) -> bool:
    *ops, end = block.ops
    for op in ops:
        if not _gives_a_number(op, loop):
            if not _only_fills(op, tensor, loop):
                return False
            tensor = op.results[0]
    return end.operands[0] is tensor


def _gives_a_number(op: Operation, loop: Operation) -> bool:
    if op.name == "tensor.extract":
        return not loop.is_ancestor(op.operands[0].owner)
    return op.name in ELEMENTWISE and not isinstance(op.results[0].type, TensorType)


class _Writes(NamedTuple):
    """Those of one lane stand in the order in which they happen."""

    lanes: Array
    places: Array
    elements: Array


class _Scatter:
    """Each number in the loops is an array, with a lane for each iteration in their order."""

    def __init__(self, run: Interpreter, tensor: Array) -> None:
        self._run, self._tensor, self._written = run, tensor, 0
        self._nothing = _Writes(np.zeros(0, int), np.zeros(0, int), np.zeros(0, tensor.dtype))

    def filled(self, loop: Operation) -> Array:
        """The last write to a place wins."""
        _, places, elements = self._joined(self._writes(loop, {}, 1))
        last = len(places) - 1 - np.unique(places[::-1], return_index=True)[1]
        result = self._tensor.astype(elements.dtype)
        result.flat[places[last]] = elements[last]
        return result

    def _joined(self, parts: Iterable[_Writes]) -> _Writes:
        return _Writes(*map(np.concatenate, zip(self._nothing, *parts, strict=True)))

    def _writes(self, op: Operation, lanes: dict[SSAValue, Any], count: int) -> Iterator[_Writes]:
        values = self._run.values
        if op.name == "scf.if":
            taken = np.broadcast_to(known(values[op.operands[0]]), count)
            for region, chosen in zip(op.regions, (taken, ~taken), strict=True):
                yield self._enter(region.block, _picked(lanes, chosen), np.flatnonzero(chosen))
        elif op.name == "scf.for":
            bounds = [np.broadcast_to(known(values[each]), count) for each in op.operands[:3]]
            yield from self._loop(op.regions[0].block, lanes, *bounds)
        else:
            self._written += count
            if self._written > MAX_ELEMENTS:
                raise ValueError(f"it inserts more than {MAX_ELEMENTS} elements")
            element, indices = values[op.operands[0]], [values[each] for each in op.operands[2:]]
            places = np.ravel_multi_index(checked_index(self._tensor, indices), self._tensor.shape)
            yield _Writes(*np.broadcast_arrays(np.arange(count), places, element))

    def _loop(self, body: Block, lanes: dict[SSAValue, Any], *bounds: Array) -> Iterator[_Writes]:
        (start, _, step), ends = bounds, np.cumsum(trips := _trips(*bounds))
        self._run.budget.require_room(int(ends[-1]) * len(body.ops) // ELEMENTS_TO_A_STEP)
        for first in range(0, ends[-1], _MOST_LANES):
            iterations = np.arange(first, min(first + _MOST_LANES, ends[-1]))
            outer = ends.searchsorted(iterations, "right")
            counter = start[outer] + (iterations - (ends - trips)[outer]) * step[outer]
            inner = _picked(lanes, outer) | {body.args[0]: counter.astype(start.dtype)}
            yield self._enter(body, inner, outer)

    def _enter(self, block: Block, lanes: dict[SSAValue, Any], outer: Array) -> _Writes:
        """`outer` has the lane that each of these comes from, and those are the result's."""
        values, parts = self._run.values, list[_Writes]()
        for op in list(block.ops)[:-1] if len(outer) else ():
            values.update(lanes)
            if op.regions or op.name == "tensor.insert":
                parts += self._writes(op, lanes, len(outer))
            else:
                self._run.step(op)
                if isinstance(result := values[op.results[0]], np.ndarray):
                    lanes[op.results[0]] = result
        writers, places, elements = self._joined(parts)
        order = writers.argsort(kind="stable")
        return _Writes(outer[writers[order]], places[order], elements[order])


def _picked(lanes: dict[SSAValue, Any], which: Array) -> dict[SSAValue, Any]:
    return {value: array[which] for value, array in lanes.items()}
