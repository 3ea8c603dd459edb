"""Calls, branches and loops. A loop that only fills a tensor runs all its iterations at once."""

from __future__ import annotations

from collections.abc import Sequence
from math import inf
from typing import Any

import numpy as np
from xdsl.dialects.builtin import TensorType
from xdsl.ir import Block, Operation, SSAValue

from ren.circuits.constants import Array
from ren.translate.heir_ckks.clear_ops import ELEMENTWISE, checked_index
from ren.translate.heir_ckks.interpreter import (
    ELEMENTS_TO_A_STEP,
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
    if carried and _inserts(op, op.operands[3], op) == 1:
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
    run.require_room(trips * len(op.regions[0].block.ops))
    for trip in range(trips):
        carried = run.run(op.regions[0], [start + trip * step, *carried])
    return list(carried)


def _inserts(op: Operation, tensor: SSAValue, loop: Operation) -> float:
    """How many `op` holds; or infinity, if it does more than put numbers into `tensor`."""
    if op.name == "tensor.insert" and op.operands[1] is tensor:
        return 1
    if op.name == "scf.for" and list(op.operands[3:]) == [tensor]:
        return _inserts_in(op.regions[0].block, op.regions[0].block.args[1], loop)
    if op.name == "scf.if" and len(op.results) == 1:
        return sum(_inserts_in(region.block, tensor, loop) for region in op.regions)
    return inf


def _inserts_in(block: Block, tensor: SSAValue, loop: Operation) -> float:
    *ops, end = block.ops
    others = [op for op in ops if not _gives_a_number(op, loop)]
    if not others and end.operands[0] is tensor:
        return 0
    return _inserts(others[0], tensor, loop) if others == [end.operands[0].owner] else inf


def _gives_a_number(op: Operation, loop: Operation) -> bool:
    if op.name == "tensor.extract":
        return not loop.is_ancestor(op.operands[0].owner)
    return op.name in ELEMENTWISE and not isinstance(op.results[0].type, TensorType)


class _Scatter:
    """Each number in the loops is an array, with a lane for each iteration in their order."""

    def __init__(self, run: Interpreter, tensor: Array) -> None:
        self._run, self._tensor = run, tensor.copy()

    def filled(self, loop: Operation) -> Array:
        self._write(loop, {}, 1)
        return self._tensor

    def _write(self, op: Operation, lanes: dict[SSAValue, Any], count: int) -> None:
        values = self._run.values
        if op.name == "scf.if":
            taken = np.broadcast_to(known(values[op.operands[0]]), count)
            for region, chosen in zip(op.regions, (taken, ~taken), strict=True):
                self._enter(region.block, _picked(lanes, chosen), int(chosen.sum()))
        elif op.name == "scf.for":
            bounds = [np.broadcast_to(known(values[each]), count) for each in op.operands[:3]]
            self._loop(op.regions[0].block, lanes, *bounds)
        else:
            element, _, *indices = (values.get(each) for each in op.operands)
            self._store(element, checked_index(self._tensor, indices), count)

    def _loop(self, body: Block, lanes: dict[SSAValue, Any], *bounds: Array) -> None:
        (start, _, step), ends = bounds, np.cumsum(trips := _trips(*bounds))
        self._run.require_room(int(ends[-1]) * len(body.ops) // ELEMENTS_TO_A_STEP)
        for first in range(0, ends[-1], _MOST_LANES):
            iterations = np.arange(first, min(first + _MOST_LANES, ends[-1]))
            outer = ends.searchsorted(iterations, "right")
            counter = start[outer] + (iterations - (ends - trips)[outer]) * step[outer]
            inner = _picked(lanes, outer) | {body.args[0]: counter.astype(start.dtype)}
            self._enter(body, inner, len(iterations))

    def _enter(self, block: Block, lanes: dict[SSAValue, Any], count: int) -> None:
        values = self._run.values
        for op in list(block.ops)[:-1] if count else ():
            values.update(lanes)
            if op.regions or op.name == "tensor.insert":
                self._write(op, lanes, count)
            else:
                self._run.step(op)
                if isinstance(result := values[op.results[0]], np.ndarray):
                    lanes[op.results[0]] = result

    def _store(self, element: Any, index: tuple[Array, ...], count: int) -> None:
        """The last iteration that writes a place wins."""
        places = np.broadcast_to(np.ravel_multi_index(index, self._tensor.shape), count)
        last = count - 1 - np.unique(places[::-1], return_index=True)[1]
        elements = np.broadcast_to(element, count)[last]
        self._tensor = self._tensor.astype(np.result_type(self._tensor, elements), copy=False)
        self._tensor.flat[places[last]] = elements


def _picked(lanes: dict[SSAValue, Any], which: Array) -> dict[SSAValue, Any]:
    return {value: array[which] for value, array in lanes.items()}
