"""Copies of a scheduled loop's ops, for the steps before, of and after its kernel.

Step j runs each op for iteration j - stage. Outside the kernel's reach a value is known by its
iteration. In and after the kernel it is known by its *age*: it belongs to iteration j - age.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from xdsl.ir import Block, Operation, SSAValue

from ren.dialects.low.attributes import COMMENT
from ren.passes.loop.iteration import Iteration

Instance = tuple[SSAValue, int]
"""A value of the original loop, and an iteration or an age."""


def copy_of(op: Operation, values: dict[SSAValue, SSAValue]) -> Operation:
    """A clone that reads `values`, and adds its results to them."""
    clone = op.clone(values)
    for new, old in zip(clone.walk(), op.walk(), strict=True):
        new.location = old.location
        new.attributes.pop(COMMENT, None)
    return clone


class Stages:
    """`steps` gives each op's index and stage, in the order in which one step runs them."""

    def __init__(self, iteration: Iteration, steps: Sequence[tuple[int, int]]) -> None:
        self.iteration, self.steps = iteration, steps
        self.last = max(stage for _, stage in steps)

    def run(
        self,
        ops: Iterable[tuple[int, int]],
        source: Callable[[SSAValue, int], Instance],
        known: dict[Instance, SSAValue],
    ) -> list[Operation]:
        """Copy each (op, iteration or age), and add the results to `known`."""
        iteration, copies = self.iteration, []
        for index, when in ops:
            op, values = iteration.ops[index], {}
            for value in iteration.inputs[index]:
                values[value] = self.look_up(source(iteration.resolve(value), when), known)
            copies.append(copy_of(op, values))
            known.update({(result, when): values[result] for result in op.results})
        return copies

    def look_up(self, instance: Instance, known: dict[Instance, SSAValue]) -> SSAValue:
        return instance[0] if self.iteration.loop.is_invariant(instance[0]) else known[instance]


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
        return self._stages.look_up(self._source(value, number), self._known)

    def step(self, number: int) -> list[Operation]:
        ops = ((op, number - stage) for op, stage in self._stages.steps if stage <= number)
        return self._stages.run(ops, self._source, self._known)

    def finish(self, started: int) -> tuple[list[Operation], list[SSAValue]]:
        """After `started` steps, complete those iterations only, and give the loop's results."""
        stages, known = self._stages, dict(self._known)
        ops = (
            (op, step - stage)
            for step in range(started, started + stages.last)
            for op, stage in stages.steps
            if 0 <= step - stage < started
        )
        copies = stages.run(ops, self._source, known)
        return copies, [
            stages.look_up(self._source(arg, started), known) for arg in self._iteration.next
        ]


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
        made_at |= dict.fromkeys(filter(None, [iteration.counter]), 0)
        wanted = [(arg, 0) for arg in (*iteration.next, *filter(None, [iteration.goes_on]))]
        for op, age in (*stages.steps, *self._draining):
            wanted += [(iteration.resolve(value), age) for value in iteration.inputs[op]]
        self.carried: dict[Instance, Instance] = {}
        """What each step receives from the one before, and what it hands on in its place."""
        for value, age in (self._source(*each) for each in wanted):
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
        return [prologue.value(value, self._last - age) for value, age in self.carried]

    def body(self) -> tuple[Block, list[SSAValue]]:
        """One step without its terminator, and what it yields.

        The counter of a `for` is the first argument; the condition of a `while` is yielded last.
        """
        stages, iteration = self._stages, self._iteration
        received = [*((counter, 0) for counter in filter(None, [iteration.counter])), *self.carried]
        block = Block(arg_types=[value.type for value, _ in received])
        known: dict[Instance, SSAValue] = dict(zip(received, block.args, strict=True))
        for (value, _), arg in known.items():
            arg.name_hint = value.name_hint
        block.add_ops(stages.run(stages.steps, self._source, known))
        handed_on = [
            *self.carried.values(),
            *((test, 0) for test in filter(None, [iteration.goes_on])),
        ]
        return block, [stages.look_up(self._source(*each), known) for each in handed_on]

    def epilogue(self, state: Sequence[SSAValue]) -> tuple[list[Operation], list[SSAValue]]:
        """The ops that follow a kernel whose results are `state`, and the loop's results."""
        stages, known = self._stages, dict(zip(self.carried, state, strict=True))
        copies = stages.run(self._draining, self._source, known)
        return copies, [stages.look_up(self._source(arg, 0), known) for arg in self._iteration.next]
