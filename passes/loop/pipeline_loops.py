"""pipeline-loops: rewrite each scheduled low loop into prologue, kernel and epilogue.

Needs: the schedule({...}) clauses of modulo-schedule.
Leaves: no such clause on a loop that can be pipelined; a remark says why any other was left alone.
Only the ops of iterations that the original loop runs are run, whatever the trip count: a `for`
that is too short takes its original form, and a `while` drains what it has started.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, UnknownLoc
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter

from ren.dialects.locations import diagnostic_at
from ren.dialects.low import ops
from ren.dialects.low.interfaces import LoopLike
from ren.errors import report
from ren.loops.schedule import MAX_STAGES
from ren.passes.loop.expansion import Kernel, Prologue, Stages, copy_of
from ren.passes.loop.finding import low_loops
from ren.passes.loop.guard import all_are_reached, first_counters
from ren.passes.loop.iteration import Iteration, obstacle
from ren.passes.loop.low_schedule import SCHEDULE, recorded_schedule
from ren.passes.low.counters import Counter
from ren.passes.low.editor import Editor
from ren.passes.low.unconverted import warn_of_unconverted_loops

Code = tuple[list[Operation], Sequence[SSAValue]]
"""Ops that are in no block yet, and the values that they give in place of the loop's results."""


@dataclass(frozen=True)
class PipelineLoops(ModulePass):
    name = "pipeline-loops"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        warn_of_unconverted_loops(op, self.name)
        editor_of = cache(Editor)
        # All are judged first, since a rewrite changes what the loops around it contain.
        for loop, reason in [(loop, obstacle(loop)) for loop in low_loops(op)]:
            if reason := reason or _pipeline(loop, editor_of(ops.enclosing_function(loop))):
                report(diagnostic_at(loop, f"this loop is not pipelined: {reason}", "remark"))


def _pipeline(loop: LoopLike, editor: Editor) -> str | None:
    """Rewrite `loop`, or say why not."""
    if SCHEDULE not in loop.properties:
        return "it has no schedule; modulo-schedule records one, or says why it cannot"
    iteration = Iteration(loop)
    body, schedule = recorded_schedule(iteration)
    if schedule.stages > MAX_STAGES:
        return f"its schedule has {schedule.stages} stages, and the limit is {MAX_STAGES}"
    if schedule.stages > (loop.trip_count or MAX_STAGES):
        return f"it runs {loop.trip_count} times, too few to fill {schedule.stages} stages"
    del loop.properties[SCHEDULE]
    for constant in iteration.constants:
        assert constant.parent is not None
        Rewriter.insert_op(constant.parent.detach_op(constant), InsertPoint.before(loop))
    steps = [(op, schedule.start[op] // schedule.ii) for op in schedule.step_order(body)]
    stages = Stages(iteration, steps)
    if isinstance(loop, ops.ForOp):
        code, results = _counted(loop, stages, editor)
    else:
        assert isinstance(loop, ops.WhileOp)
        code, results = _conditional(loop, stages)
    for op in (op for outer in code for op in outer.walk()):
        if isinstance(op.location, UnknownLoc):
            op.location = loop.location
    if code:
        code[0].attributes.update(loop.attributes)
    for new, old in zip(results, loop.results, strict=True):
        new.name_hint = new.name_hint or old.name_hint
    Rewriter.insert_op(code, InsertPoint.before(loop))
    editor.replace(loop, results)
    return None


def _branch(code: Code) -> Region:
    return Region(Block([*code[0], ops.YieldOp(code[1])]))


def _either(condition: SSAValue, then: Code, otherwise: Code) -> Code:
    types = [value.type for value in then[1]]
    does_something = otherwise[0] or types
    choice = ops.IfOp(
        condition, types, _branch(then), _branch(otherwise) if does_something else None
    )
    return [choice], choice.results


def _counted(loop: ops.ForOp, stages: Stages, editor: Editor) -> Code:
    counter = Counter(editor, loop.bounds.counter.type, signed=loop.bounds.signed)
    counters = first_counters(loop, counter, stages.last + 1)
    prologue, kernel = Prologue(stages, loop.inits, counters), Kernel(stages)
    code = [op for step in range(stages.last) for op in prologue.step(step)]
    block, handed_on = kernel.body()
    block.add_op(ops.YieldOp(handed_on))
    steady = ops.ForOp(
        *(counters[-1], loop.bounds.upper, loop.bounds.step, kernel.inits(prologue), Region(block)),
        *(loop.signedness, loop.unrolls_fully, loop.unroll_factor),
    )
    epilogue, results = kernel.epilogue(steady.results)
    code += [steady, *epilogue]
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
