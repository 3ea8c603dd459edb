"""Whether a `for` loop runs long enough to fill its stages. The code goes before the loop."""

from __future__ import annotations

from itertools import pairwise

from xdsl.ir import Block, Operation, Region, SSAValue

from ren.dialects.low import ops
from ren.dialects.low.semantics import Opcode
from ren.passes.loop.addresses import LARGEST_STEP
from ren.passes.low.counters import Counter
from ren.passes.low.editor import Editor, end_with


def first_counters(loop: ops.ForOp, counter: Counter, count: int) -> list[SSAValue]:
    """The counter in each of the first `count` iterations, or garbage if there are fewer."""
    values = [loop.bounds.lower]
    lower, step = counter.known(loop.bounds.lower), counter.known(loop.bounds.step)
    for iteration in range(1, count):
        if lower is not None and step is not None:
            values.append(counter.constant(lower + iteration * step, loop))
        else:
            values.append(counter.add(values[-1], loop.bounds.step, loop))
    return values


def all_are_reached(loop: ops.ForOp, counter: Counter, counters: list[SSAValue]) -> SSAValue:
    """Whether the loop runs an iteration for each of its `first_counters`."""
    _, _, upper, step, signed = loop.bounds
    rising = [(counters[-1], upper)]
    largest = counter.known(step)
    if largest is None and signed:
        rising.append((counter.constant(0, loop), step))
    if largest is None and counter.bits == 64:
        largest = LARGEST_STEP
        rising.append((step, counter.constant(largest, loop)))
    # A sum that wraps comes out smaller, unless it has gone all the way round.
    is_short = largest is not None and largest * len(counters) < 2**counter.bits
    rising += [(counters[0], counters[-1])] if is_short else pairwise(counters)
    holds, *others = [counter.less(*pair, loop) for pair in rising]
    for other in others:
        holds = _both(counter.editor, holds, other, loop)
    return holds


def _both(editor: Editor, a: SSAValue, b: SSAValue, before: Operation) -> SSAValue:
    if conjunction := editor.descriptor_set.find(Opcode.AND, [a.type, b.type]):
        return editor.insert(ops.instruction(conjunction, [a, b]), before)[0]
    then, otherwise = Block(), Block()
    end_with(then, ops.YieldOp([b]), before)
    end_with(otherwise, ops.YieldOp([a]), before)
    return editor.insert(ops.IfOp(a, [a.type], Region(then), Region(otherwise)), before)[0]
