"""Replacing a scheduled loop with its prologue, kernel and epilogue."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

from xdsl.dialects.builtin import UnknownLoc
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from ren.dialects.low import ops
from ren.loops.schedule import MAX_STAGES
from ren.passes.loop.expansion import Kernel, Prologue, Stages, copy_of
from ren.passes.loop.guard import all_are_reached, first_counters
from ren.passes.loop.iteration import Iteration
from ren.passes.loop.low_schedule import SCHEDULE, Recorded
from ren.passes.low.counters import Counter
from ren.passes.low.editor import Editor

Code = tuple[list[Operation], Sequence[SSAValue]]
"""Ops that are in no block yet, and the values that they give in place of the loop's results."""


def rewrite(iteration: Iteration, recorded: Recorded, editor: Editor) -> None:
    loop, (_, body, schedule, _, unroll, _) = iteration.loop, recorded
    del loop.properties[SCHEDULE]
    for constant in iteration.constants:
        assert constant.parent is not None
        Rewriter.insert_op(constant.parent.detach_op(constant), InsertPoint.before(loop))
    order = [op for op in schedule.step_order(body) if op < len(iteration.ops)]
    order = [op for op in order if op not in iteration.indexing]
    first = min(schedule.start[op] // schedule.ii for op in order)
    steps = [(op, schedule.start[op] // schedule.ii - first) for op in order]
    if isinstance(loop, ops.ForOp):
        code, results = _counted(iteration, loop, steps, unroll, editor)
    else:
        assert isinstance(loop, ops.WhileOp)
        code, results = _conditional(loop, Stages(iteration, steps))
    for op in (op for outer in code for op in outer.walk()):
        if isinstance(op.location, UnknownLoc):
            op.location = loop.location
    if code:
        code[0].attributes.update(loop.attributes)
    for new, old in zip(results, loop.results, strict=True):
        new.name_hint = new.name_hint or old.name_hint
    Rewriter.insert_op(code, InsertPoint.before(loop))
    editor.replace(loop, results)


def _branch(code: Code) -> Region:
    return Region(Block([*code[0], ops.YieldOp(code[1])]))


def _either(condition: SSAValue, then: Code, otherwise: Code) -> Code:
    types = [value.type for value in then[1]]
    does_something = otherwise[0] or types
    choice = ops.IfOp(
        condition, types, _branch(then), _branch(otherwise) if does_something else None
    )
    return [choice], choice.results


def _counted(
    iteration: Iteration, loop: ops.ForOp, steps: list[tuple[int, int]], unroll: int, editor: Editor
) -> Code:
    _, _, upper, step, signed = loop.bounds
    counter, stride = Counter(editor, upper.type, signed=signed), iteration.stride or 0
    constant = cache(lambda value: counter.constant(value, loop))

    def advance(value: SSAValue, iterations: int) -> Operation:
        offset = (iterations * stride - counter.least) % 2**counter.bits + counter.least
        return counter.addition(value, constant(offset))

    stages = Stages(iteration, steps, advance if stride else None)
    unroll = min(unroll, (loop.trip_count or MAX_STAGES + unroll) - stages.last)
    is_marked = loop.unrolls_fully or loop.unroll_factor is not None
    if is_marked or not stages.last or not 0 < unroll * stride <= counter.greatest:
        unroll = 1
    counters = first_counters(loop, counter, stages.last + unroll)
    prologue, kernel = Prologue(stages, loop.inits, counters), Kernel(stages)
    code = [op for number in range(stages.last) for op in prologue.step(number)]

    def repeat(ahead: range, lower: SSAValue, by: SSAValue, state: Sequence[SSAValue]) -> Code:
        """A loop of steps that are so far `ahead` of its counter, as long as all are due."""
        block, handed_on = kernel.body(ahead)
        block.add_op(ops.YieldOp(handed_on))
        bound = [advance(upper, -ahead[-1])] if ahead[-1] else []
        marks = loop.signedness, loop.unrolls_fully, loop.unroll_factor
        end = bound[0].results[0] if bound else upper
        made = ops.ForOp(lower, end, by, state, Region(block), *marks)
        return [*bound, made], made.results

    wide_step = constant(unroll * stride) if unroll > 1 else step
    steady, state = repeat(range(unroll), counters[stages.last], wide_step, kernel.inits(prologue))
    if unroll > 1 and ((loop.trip_count or stages.last + 1) - stages.last) % unroll:
        # It counts from the last iteration that was started, since the next counter could wrap.
        rest, state = repeat(range(1, 2), state[0], step, state)
        steady += rest
    epilogue, results = kernel.epilogue(state)
    code += [*steady, *epilogue]
    if not stages.last or loop.trip_count is not None:
        return code, results
    original = copy_of(loop, {})
    is_long_enough = all_are_reached(loop, counter, counters)
    return _either(is_long_enough, (code, results), ([original], original.results))


def _conditional(loop: ops.WhileOp, stages: Stages) -> Code:
    values: dict[SSAValue, SSAValue] = dict(zip(loop.header_args, loop.inits, strict=True))
    first_test = [copy_of(op, values) for op in loop.before.ops if op is not loop.condition_op]
    runs, *inits = (values.get(value, value) for value in loop.condition_op.operands)
    prologue, kernel, goes_on = Prologue(stages, inits), Kernel(stages), stages.iteration.goes_on
    assert goes_on is not None

    def from_step(step: int, runs: SSAValue) -> Code:
        """All that follows the first `step` steps, given whether iteration `step` runs."""
        if step == stages.last:
            return _steady_while(kernel, kernel.inits(prologue), runs)
        stop, begin = prologue.finish(step), prologue.step(step)
        rest, results = from_step(step + 1, prologue.value(goes_on, step))
        return _either(runs, (begin + rest, results), stop)

    code, results = from_step(0, runs)
    return first_test + code, results


def _steady_while(kernel: Kernel, inits: Sequence[SSAValue], runs: SSAValue) -> Code:
    block, handed_on = kernel.body()
    block.add_op(ops.YieldOp(handed_on))
    test = Block(arg_types=[value.type for value in handed_on])
    test.add_op(ops.ConditionOp(test.args[-1], test.args[:-1]))
    steady = ops.WhileOp([*inits, runs], block.arg_types, Region(test), Region(block))
    epilogue, results = kernel.epilogue(steady.results)
    return [steady, *epilogue], results
