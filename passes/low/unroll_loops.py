"""unroll-loops: repeat the bodies of counted loops.

Needs: valid IR. Constants are not folded here, so run canonicalize before and after.
Leaves: no loop marked `unroll`, and loops marked `unroll(%n)` taking n iterations at a time; a
mark that cannot be honoured stays, with a warning. The options apply to unmarked loops.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from xdsl.ir import Block, Operation, Region, SSAValue

from ren.dialects.low.interfaces import LoopLike
from ren.dialects.low.ops import CodeOwner, ForOp, IfOp, YieldOp
from ren.passes.low.counters import Counter
from ren.passes.low.editor import Editor, block_like, end_with
from ren.passes.low.function_pass import LoopPass, leave_alone

MAX_OPS = 50_000
"""How large one loop may become on request."""
SMALL_OPS = 512
"""How large a loop may become for being short."""


class _CannotUnroll(Exception):
    pass


@dataclass(frozen=True)
class UnrollLoops(LoopPass):
    name = "unroll-loops"

    max_trips: int = 16
    """Loops that run at most this often are unrolled fully."""
    factor: int = 1
    """Other innermost loops take this many iterations at a time."""
    only_chains: bool = False
    """Only loops that carry values, inside another loop, whose iterations can then overlap."""

    def __post_init__(self) -> None:
        if self.factor < 1 or self.max_trips < 0:
            raise ValueError("factor must be at least 1, and max-trips at least 0")

    def run_on(self, function: CodeOwner) -> None:
        editor = Editor(function)
        for loop in [op for op in function.walk(region_first=True) if isinstance(op, ForOp)]:
            try:
                self._unroll(_Unroller(loop, editor))
            except _CannotUnroll as reason:
                leave_alone(loop, "is not unrolled", str(reason))

    def _unroll(self, unroller: _Unroller) -> None:
        loop, trips = unroller.loop, unroller.loop.trip_count
        if loop.unrolls_fully:
            unroller.fully()
        elif loop.unroll_factor is not None:
            factor = loop.constant_bound(loop.unroll_factor)
            if factor is None or factor < 1:
                raise _CannotUnroll("its factor is not a positive constant")
            unroller.by(factor)
        elif self.only_chains and not (loop.results and _is_nested(loop)):
            return
        elif trips is not None and trips <= self.max_trips and trips * unroller.size <= SMALL_OPS:
            unroller.fully()
        elif not any(isinstance(op, LoopLike) for op in loop.body.walk()):
            unroller.by(self.factor)


def _is_nested(op: Operation) -> bool:
    parent = op.parent_op()
    return parent is not None and (isinstance(parent, LoopLike) or _is_nested(parent))


class _Unroller:
    def __init__(self, loop: ForOp, editor: Editor) -> None:
        self.loop = loop
        self.editor = editor
        self.bounds = loop.bounds
        self.counter = Counter(editor, self.bounds.counter.type, signed=self.bounds.signed)
        self.size = sum(1 for _ in loop.body.walk())

    def fully(self) -> None:
        indices = self._indices()
        if indices is None:
            raise _CannotUnroll("its bounds are not constants, with a positive step")
        self._check_size(self.loop.trip_count or 0)
        self.editor.replace(self.loop, self._straight(indices, self.loop.inits))

    def by(self, factor: int) -> None:
        if factor == 1:
            return
        step, indices = self.counter.known(self.bounds.step), self._indices()
        if step is None or step <= 0:
            raise _CannotUnroll("its step is not a positive constant")
        fits = step * factor <= self.counter.greatest
        if indices is not None and not (fits and indices[factor:]):
            self.fully()
            return
        if not fits:
            raise _CannotUnroll(f"{factor} steps at once do not fit in its counter")
        if not (self.counter.can_count if indices else self.counter.can_order):
            within = self.editor.descriptor_set.name
            raise _CannotUnroll(f"{within} has no instructions that can count it")
        self._check_size(factor)
        if indices is None:
            self._with_guard(factor, step)
        else:
            self._with_remainder(factor, indices)

    def _with_remainder(self, factor: int, indices: range) -> None:
        rest = indices[(self.loop.trip_count or 0) // factor * factor :]
        upper = self.counter.constant(rest[0], self.loop) if rest else self.bounds.upper
        wide = self._wide_loop(upper, factor * indices.step)
        wide.back_edge.operands = self._repeat(factor, wide.body.args, wide.back_edge)
        self.editor.replace(self.loop, self._straight(rest, wide.results))

    def _with_guard(self, factor: int, step: int) -> None:
        """Each round checks that all its iterations are due, or else runs the old loop to the end.

        Working out beforehand where the full rounds end would take a division, and could wrap.
        """
        loop, upper = self.loop, self.bounds.upper
        span = self.counter.constant((factor - 1) * step, loop)
        wide = self._wide_loop(upper, factor * step)
        index, *carried = wide.body.args
        full_round, last_round = Block(), Block()
        end = end_with(full_round, YieldOp(), loop)
        end.operands = self._repeat(factor, wide.body.args, end)

        rest = ForOp(
            index, upper, self.bounds.step, carried, loop.detach_region(0), loop.signedness
        )
        end = end_with(last_round, YieldOp(rest.results), loop)
        self.editor.insert(rest, end)

        due = self.counter.fits_between(span, index, upper, wide.back_edge)
        choice = IfOp(due, loop.result_types, Region(full_round), Region(last_round))
        wide.back_edge.operands = self.editor.insert(choice, wide.back_edge)
        self.editor.supersede(loop, wide, wide.results)

    def _wide_loop(self, upper: SSAValue, stride: int) -> ForOp:
        """A new loop before the old one, with only a terminator in it."""
        loop = self.loop
        body = block_like(loop.body.args)
        end_with(body, YieldOp(), loop.back_edge)
        step = self.counter.constant(stride, loop)
        wide = ForOp(self.bounds.lower, upper, step, loop.inits, Region(body), loop.signedness)
        self.editor.insert(wide, loop)
        return wide

    def _repeat(self, times: int, args: Sequence[SSAValue], before: Operation) -> list[SSAValue]:
        index, *values = args
        for repetition in range(times):
            if repetition and self.bounds.counter.uses:
                index = self.counter.add(index, self.bounds.step, before)
            values = self.editor.clone(self.loop.body, [index, *values], before)
        return values

    def _straight(self, indices: Iterable[int], values: Sequence[SSAValue]) -> Sequence[SSAValue]:
        index = self.bounds.lower
        for number in indices:
            if self.bounds.counter.uses:
                index = self.counter.constant(number, self.loop)
                index.name_hint = self.bounds.counter.name_hint
            values = self.editor.clone(self.loop.body, [index, *values], self.loop)
        return values

    def _indices(self) -> range | None:
        _, lower, upper, step, _ = self.bounds
        start, stop, stride = map(self.counter.known, (lower, upper, step))
        if start is None or stop is None or stride is None or stride <= 0:
            return None
        return range(start, stop, stride)

    def _check_size(self, copies: int) -> None:
        if copies * self.size > MAX_OPS:
            raise _CannotUnroll(f"{copies} copies of its body would be over {MAX_OPS} ops")
