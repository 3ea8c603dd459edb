"""Copies of a scheduled loop's ops, for the steps before, of and after its kernel.

Step j runs each op for iteration j - stage. Outside the kernel's reach a value is known by its
iteration. In and after the kernel it is known by its *age*: it belongs to iteration j - age.
Old counters, and the addresses made from them, are worked out again where they are needed.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from xdsl.ir import Block, Operation, SSAValue

from ren.dialects.low.attributes import COMMENT
from ren.passes.loop.iteration import Iteration

Instance = tuple[SSAValue, int]
"""A value of the original loop, and an iteration or an age."""
Source = Callable[[SSAValue, int], Instance]
Advance = Callable[[SSAValue, int], Operation]
"""Makes an op that gives a counter so many iterations later."""


def copy_of(op: Operation, values: dict[SSAValue, SSAValue]) -> Operation:
    """A clone that reads `values`, and adds its results to them."""
    clone = op.clone(values)
    for new, old in zip(clone.walk(), op.walk(), strict=True):
        new.location = old.location
        new.attributes.pop(COMMENT, None)
    return clone


class Stages:
    """`steps` gives each op's index and stage, in the order in which one step runs them.

    It leaves out `iteration.indexing`. `advance` is for a loop whose step is a constant.
    """

    def __init__(
        self, iteration: Iteration, steps: Sequence[tuple[int, int]], advance: Advance | None = None
    ) -> None:
        self.iteration, self.steps, self.advance = iteration, steps, advance
        self.last = max(stage for _, stage in steps)


class Stretch:
    """Straight-line code, and the values that it has."""

    def __init__(self, stages: Stages, source: Source, known: dict[Instance, SSAValue]) -> None:
        self._stages, self._source, self.known = stages, source, known
        self.code: list[Operation] = []

    def run(self, ops: Iterable[tuple[int, int]]) -> None:
        """Copy each (op, iteration or age)."""
        iteration = self._stages.iteration
        for index, when in ops:
            for op in (*self._missing_addresses(index, when), index):
                values = {v: self.value(iteration.resolve(v), when) for v in iteration.inputs[op]}
                self.code.append(copy_of(iteration.ops[op], values))
                self.known.update(
                    {(each, when): values[each] for each in iteration.ops[op].results}
                )

    def _missing_addresses(self, op: int, when: int) -> list[int]:
        iteration, missing, pending = self._stages.iteration, set[int](), [op]
        while pending:
            for value in iteration.inputs[pending.pop()]:
                maker = iteration.producer.get(value, -1)
                if maker in iteration.indexing and not (
                    maker in missing or (value, when) in self.known
                ):
                    missing.add(maker)
                    pending.append(maker)
        return sorted(missing)

    def value(self, value: SSAValue, when: int) -> SSAValue:
        value, when = instance = self._source(value, when)
        if self._stages.iteration.loop.is_invariant(value):
            return value
        if instance not in self.known:
            assert value is self._stages.iteration.counter and self._stages.advance
            youngest = 0 if (value, 0) in self.known else 1
            self.code.append(self._stages.advance(self.known[value, youngest], youngest - when))
            self.known[instance] = self.code[-1].results[0]
        return self.known[instance]


class Prologue:
    """The first steps, whose iterations have numbers."""

    def __init__(
        self, stages: Stages, inits: Sequence[SSAValue], counters: Sequence[SSAValue] = ()
    ) -> None:
        self._stages, self._iteration = stages, stages.iteration
        self._known = {
            (arg, 0): init for arg, init in zip(self._iteration.next, inits, strict=True)
        }
        if (counter := self._iteration.counter) is not None:
            self._known.update({(counter, i): value for i, value in enumerate(counters)})

    def _source(self, value: SSAValue, number: int) -> Instance:
        while number and value in self._iteration.next:
            value, number = self._iteration.next[value], number - 1
        return value, number

    def value(self, value: SSAValue, number: int) -> SSAValue:
        return Stretch(self._stages, self._source, self._known).value(value, number)

    def step(self, number: int) -> list[Operation]:
        stretch = Stretch(self._stages, self._source, self._known)
        stretch.run((op, number - stage) for op, stage in self._stages.steps if stage <= number)
        return stretch.code

    def finish(self, started: int) -> tuple[list[Operation], list[SSAValue]]:
        """After `started` steps, complete those iterations only, and give the loop's results."""
        stages = self._stages
        stretch = Stretch(stages, self._source, dict(self._known))
        stretch.run(
            (op, step - stage)
            for step in range(started, started + stages.last)
            for op, stage in stages.steps
            if 0 <= step - stage < started
        )
        return stretch.code, [stretch.value(arg, started) for arg in self._iteration.next]


class Kernel:
    """The steady state, and the epilogue that drains it."""

    def __init__(self, stages: Stages) -> None:
        self._stages, self._iteration = stages, stages.iteration
        iteration, self._last = stages.iteration, stages.last
        self._draining = [
            (op, stage - step)
            for step in range(self._last)
            for op, stage in stages.steps
            if stage > step
        ]
        made_at = {
            result: stage for op, stage in stages.steps for result in iteration.ops[op].results
        }
        wanted = [(arg, 0) for arg in (*iteration.next, *filter(None, [iteration.goes_on]))]
        for op, age in (*stages.steps, *self._draining):
            wanted += [(iteration.resolve(value), age) for value in iteration.inputs[op]]
        self.carried: dict[Instance, Instance] = {}
        """What each step receives from the one before, and what it hands on in its place."""
        if iteration.counter is not None and not stages.advance:
            made_at[iteration.counter] = 0
        elif iteration.counter is not None and self._last:
            self.carried[iteration.counter, 1] = (iteration.counter, 0)
        for value, age in (self._source(*each) for each in wanted):
            if (maker := iteration.producer.get(value, -1)) in iteration.indexing:
                # It is worked out again where it is used, from values that may have to be carried.
                sources = [(each, age) for each in iteration.inputs[maker]]
                wanted += [each for each in sources if each not in wanted]
            if (value, age) not in self.carried and (
                value in iteration.next or age > made_at.get(value, age)
            ):
                handed_on = (
                    (iteration.next[value], age) if value in iteration.next else (value, age - 1)
                )
                self.carried[value, age] = handed_on
                wanted.append(handed_on)

    def _source(self, value: SSAValue, age: int) -> Instance:
        """At the greatest age this may be the first iteration, whose carried values are inits."""
        while age < self._last and value in self._iteration.next:
            value, age = self._iteration.next[value], age + 1
        return value, age

    def inits(self, prologue: Prologue) -> list[SSAValue]:
        """With a constant step and several stages, the first is the counter of the step before."""
        return [prologue.value(value, self._last - age) for value, age in self.carried]

    def body(self, ahead: Iterable[int] = (0,)) -> tuple[Block, list[SSAValue]]:
        """Steps without a terminator, and what the last yields.

        The counter of a `for` is the first argument, and each step is so many iterations `ahead`
        of it. The condition of a `while` is yielded last.
        """
        stages, iteration = self._stages, self._iteration
        counters = [(counter, 0) for counter in filter(None, [iteration.counter])]
        received = [*counters, *self.carried]
        block = Block(arg_types=[value.type for value, _ in received])
        for (value, _), arg in zip(received, block.args, strict=True):
            arg.name_hint = value.name_hint
        tests = [(test, 0) for test in filter(None, [iteration.goes_on])]
        state: list[SSAValue] = list(block.args[len(counters) :])
        for distance in ahead:
            stretch = Stretch(stages, self._source, dict(zip(self.carried, state, strict=True)))
            for counter in counters:
                stretch.known[counter] = block.args[0]
                if stages.advance:
                    stretch.known.pop((counter[0], 1), None)
                if stages.advance and distance:
                    stretch.code.append(stages.advance(block.args[0], distance))
                    stretch.known[counter] = stretch.code[-1].results[0]
            stretch.run(stages.steps)
            state = [stretch.value(*each) for each in (*self.carried.values(), *tests)]
            block.add_ops(stretch.code)
        return block, state

    def epilogue(self, state: Sequence[SSAValue]) -> tuple[list[Operation], list[SSAValue]]:
        """The ops that follow a kernel whose results are `state`, and the loop's results."""
        stretch = Stretch(self._stages, self._source, dict(zip(self.carried, state, strict=True)))
        stretch.run(self._draining)
        results = [stretch.value(arg, 0) for arg in self._iteration.next]
        return stretch.code, results
