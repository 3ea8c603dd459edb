"""for-to-while: spell out the counter of each `low.scf.for`.

Needs: valid IR.
Leaves: `low.scf.while` loops whose counters never wrap either, after an assertion that the step is
positive unless it is a constant. A loop stays, with a warning, if its descriptor set has no
instructions for that.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from xdsl.ir import Operation, Region, SSAValue

from ren.dialects.low.interfaces import LoopLike
from ren.dialects.low.names import set_name
from ren.dialects.low.ops import CodeOwner, ConditionOp, WhileOp
from ren.passes.low.counters import Counter
from ren.passes.low.editor import Editor, block_like, end_with
from ren.passes.low.function_pass import LoopPass, leave_alone

Test = Callable[[SSAValue, Operation], SSAValue]
"""Emits, before an op, whether the loop goes on with a counter that has this value."""


@dataclass(frozen=True)
class ForToWhile(LoopPass):
    name = "for-to-while"

    def run_on(self, function: CodeOwner) -> None:
        editor = Editor(function)
        for op in list(function.walk()):
            if isinstance(op, LoopLike) and op.bounds:
                to_while(op, editor)


def to_while(loop: LoopLike, editor: Editor) -> None:
    assert loop.bounds is not None
    index, lower, upper, step, signed = loop.bounds
    counter = Counter(editor, index.type, signed=signed)
    if (known_step := counter.known(step)) is not None and known_step <= 0:
        leave_alone(loop, "stays as it is", "its step is not positive")
        return
    test = _test_of_counter(loop, counter)
    if test is None and not counter.can_order:
        reason = f"{editor.descriptor_set.name} has no instructions that can count it"
        leave_alone(loop, "stays as it is", reason)
        return
    if known_step is None:
        if not counter.can_require:
            reason = f"{editor.descriptor_set.name} has no assertion to check its step with"
            leave_alone(loop, "stays as it is", reason)
            return
        counter.require_positive(step, loop)

    inits, body, back_edge = [lower, *loop.inits], loop.body, loop.back_edge
    if index in editor.consumed:
        # The tie gets a copy, because the counter is still needed at the end of the body.
        copy = editor.stand_in(index, index, body.first_op or back_edge)
        index.replace_uses_with_if(copy, lambda use: use.operation is not copy.owner)
    next_values = [counter.add(index, step, back_edge), *loop.next_values]
    header = block_like(body.args)
    forwarded = header.args
    condition = end_with(header, ConditionOp(forwarded[0]), loop)
    if test is not None:
        keep_going = test(forwarded[0], condition)
    else:
        # The counter may wrap on its last step, so the test is made before that, and carried.
        inits.append(counter.less(lower, upper, loop))
        next_values.append(counter.fits_between(step, index, upper, back_edge))
        keep_going = header.insert_arg(inits[-1].type, len(forwarded))
    set_name(keep_going, "keep_going")
    condition.operands = [keep_going, *forwarded]
    back_edge.operands = next_values

    replacement = WhileOp(inits, body.arg_types, Region(header), loop.detach_region(0))
    editor.supersede(loop, replacement, editor.insert(replacement, loop)[1:])


def _test_of_counter(loop: LoopLike, counter: Counter) -> Test | None:
    """None unless the counter's value alone tells when the loop is over."""
    assert loop.bounds is not None
    _, lower, upper, step, _ = loop.bounds
    first, last, stride = map(counter.known, (lower, upper, step))
    if counter.can_order:
        if not counter.stays_in_range(first, last, stride):
            return None
        return lambda index, before: counter.less(index, upper, before)
    if not counter.can_count or first is None or stride is None:
        return None
    if (first, stride) == (counter.least, 1):
        return lambda index, before: counter.differ(index, upper, before)
    trips = loop.trip_count
    if trips is None or trips * stride == 1 << counter.bits:
        return None
    end = first + trips * stride
    return lambda index, before: counter.differ(index, counter.constant(end, loop), before)
