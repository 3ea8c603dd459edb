"""while-to-for: turn loops that count into `low.scf.for`.

Needs: valid IR.
Leaves: a `for` for each `while` that compares a value of constant stride with an invariant
limit, where that value cannot wrap around before it gets there. Functions that change also lose
their dead code.
"""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.ir import Operation, OpResult, Region, SSAValue

from ren.dialects.low.interfaces import LoopLike
from ren.dialects.low.ops import CodeOwner, ForOp, YieldOp
from ren.passes.low.counted import Count, CountFinder, Shifted
from ren.passes.low.counters import Counter
from ren.passes.low.dead_code import remove_dead_code
from ren.passes.low.editor import Editor, block_like, end_with, erase
from ren.passes.low.function_pass import LoopPass


@dataclass(frozen=True)
class WhileToFor(LoopPass):
    name = "while-to-for"

    def run_on(self, function: CodeOwner) -> None:
        editor = Editor(function)
        changed = False
        for op in list(function.walk(region_first=True)):
            if not isinstance(op, LoopLike) or (count := CountFinder(op, editor).find()) is None:
                continue
            counter = count.counter
            allowed = counter.type in (editor.descriptor_set.counters or [counter.type])
            if allowed and counter.can_count and count.step <= counter.greatest:
                _to_for(op, count, editor)
                changed = True
        if changed:
            remove_dead_code(function)


def _to_for(loop: LoopLike, count: Count, editor: Editor) -> None:
    """`before` runs once more than `after`: the body gets both, and a last `before` follows."""
    counter, before = count.counter, loop.loop_blocks[0]
    lower, upper = (_bound(counter, each, loop) for each in (count.lower, count.upper))
    step = counter.constant(count.step, loop)

    body = block_like(loop.header_args)
    carried = body.args
    index = body.insert_arg(counter.type, 0)
    back_edge = end_with(body, YieldOp(), loop.back_edge)
    signedness = "signed" if counter.signed else "unsigned"
    replacement = ForOp(lower, upper, step, loop.inits, Region(body), signedness)
    results = editor.insert(replacement, loop)
    replacement.attributes.update(loop.attributes)
    _, *forwarded = editor.clone(before, results, loop)
    editor.rebind(loop.results, forwarded, loop)

    if count.alias is not None and count.alias not in editor.consumed:
        count.alias.replace_all_uses_with(index)
    _, *forwarded = editor.inline(before, carried, back_edge)
    back_edge.operands = editor.inline(loop.body, forwarded, back_edge)
    erase(loop)


def _bound(counter: Counter, bound: Shifted, loop: Operation) -> SSAValue:
    value, offset = bound
    known = counter.known(value)
    inside = isinstance(value, OpResult) and loop.is_ancestor(value.op)
    if known is not None and (offset or inside):
        return counter.constant(known + offset, loop)
    return counter.add(value, counter.constant(offset, loop), loop) if offset else value
