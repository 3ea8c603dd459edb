"""The meaning of calls, loops and branches."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

from xdsl.ir import Operation, Region, SSAValue
from xdsl.ir.affine import AffineMap

from ren.translate.heir.dialects.types import element_of, shape_of
from ren.translate.heir.evaluator import MAX_STEPS, Evaluator, Handlers
from ren.translate.heir.integer_ops import choose
from ren.translate.heir.interface import PRINTERS, give_out
from ren.translate.heir.refusal import Refusal
from ren.translate.heir.values import Value, array_of

HANDLERS = Handlers()


def _yielded(op: Operation, region: Region) -> Sequence[SSAValue]:
    """xdsl leaves it unchecked that these are the op's results."""
    end = region.last_block and region.last_block.last_op
    values = end.operands if end else ()
    if [value.type for value in values] != [*op.result_types]:
        raise Refusal("its body must yield a value of each of its result types")
    return values


def _unrolled(
    run: Evaluator, op: Operation, counts: range, initial: Sequence[SSAValue]
) -> list[Value]:
    _yielded(op, op.regions[0])
    types = [*op.result_types]
    if [value.type for value in initial] != types or [*op.regions[0].block.arg_types[1:]] != types:
        raise Refusal("it must carry a value of each of its result types")
    run.budget.require_room(len(counts[: MAX_STEPS + 1]) * len(op.regions[0].block.ops))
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
    """If the condition is not known, both sides are computed."""
    (condition,), printed = op.operands, len(run.results)
    yielded = [_yielded(op, region) for region in op.regions]
    if run.is_known(condition):
        region = op.regions[0 if run.integer(condition) else 1]
        return run.run(region, []) if region.blocks else []
    for region in op.regions:
        if region.blocks:
            run.run(region, [])
    if len(run.results) > printed:
        raise Refusal("whether it prints is known only when running")
    return [choose(run, condition, *pair) for pair in zip(*yielded, strict=True)]


@HANDLERS.on("linalg.generic")
def elementwise(run: Evaluator, op: Any) -> list[Value]:
    """As `--convert-elementwise-to-linalg` writes it."""
    shape = shape_of(op.operands[0].type) if op.operands else ()
    is_plain = all(each.data == AffineMap.identity(len(shape)) for each in op.indexing_maps)
    if not is_plain or any(shape_of(operand.type) != shape for operand in op.operands):
        raise Refusal("only identity maps, over tensors of one shape, are supported")
    end = op.body.block.last_op if len(op.body.blocks) == 1 else None
    elements = [element_of(each.type) for each in (*op.operands, *op.results)]
    if not end or not op.results or [*op.body.block.arg_types, *end.operand_types] != elements:
        raise Refusal("its body must take an element of each operand, and yield one of each result")
    printed, on_rows = len(run.results), run.works_on_rows(*op.operands)

    def body(position: int, *given: object) -> object:
        with run.lanes(on_rows):
            return run.run(op.body, list(map(array_of, given)))[position].item()

    results = [run.each(partial(body, i), *op.operands) for i in range(len(op.results))]
    if len(run.results) > printed:
        raise Refusal("its body prints")
    return results


@HANDLERS.on("func.call")
def call(run: Evaluator, op: Any) -> list[Value]:
    name = op.callee.root_reference.data
    if name in run.functions:
        return run.run(run.functions[name].body, [run[operand] for operand in op.operands])
    if name not in PRINTERS or op.results:
        raise Refusal(f"@{name} has no body")
    for operand in op.operands:
        is_cast = isinstance(operand.owner, Operation) and operand.owner.name == "memref.cast"
        give_out(run, operand.owner.operands[0] if is_cast else operand)
    return []
