"""A program of calls on a device that runs one routine at a time."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache

from ren.backends.job import Job
from ren.device import Backend, Executable, Memory
from ren.ir import Node
from ren.ir.function import Function
from ren.ir.liveness import Liveness
from ren.ir.op import Label
from ren.ir.routine import Call, Routine, copying, label_of
from ren.ir.storage import viewed

Runner = Callable[[Executable, Sequence[Memory], Sequence[Memory]], None]
"""Runs one routine."""


class CallSequence:
    """Every routine is compiled at once. A buffer goes back to its device after its last use."""

    def __init__(self, backend: Backend, program: Function, optimize: bool) -> None:
        self.backend, self._program = backend, program
        self.outputs = tuple(map(label_of, program.root.src))
        self.liveness, self.copying = cache(Liveness.of), cache(copying)
        self.executable = cache(
            lambda routine, operands: backend.compile(Job(routine.body, optimize, operands))
        )
        self._lasting: dict[Node, Memory] = {}
        self._compile(program, (), set())

    def _compile(self, program: Function, operands: tuple[int, ...], seen: set[object]) -> None:
        for node in program.calls:
            if (key := (node.arg.routine, node.arg.values(operands))) not in seen:
                seen.add(key)
                if inner := node.arg.routine.program:
                    self._compile(inner, key[1], seen)
                else:
                    self.executable(*key)

    def __call__(self, inputs: Sequence[Memory], outputs: Sequence[Memory]) -> None:
        self.run(inputs, outputs, lambda executable, *polys: executable(*polys))

    def run(self, inputs: Sequence[Memory], outputs: Sequence[Memory], runner: Runner) -> None:
        _Run(self, runner).body(self._program, inputs, outputs, (), self._lasting)


class _Run:
    def __init__(self, sequence: CallSequence, runner: Runner) -> None:
        self._sequence, self._runner = sequence, runner

    def _new(self, label: Label) -> Memory:
        return self._sequence.backend.allocate(label.ring.storage_size, label.ring.dtype)

    def _copy(self, source: Memory, whole: Label, target: Memory, part: Label) -> Memory:
        self._routine(self._sequence.copying(whole, part.ring), [source], [target], ())
        return target

    def body(
        self,
        program: Function,
        inputs: Sequence[Memory],
        outputs: Sequence[Memory],
        operands: tuple[int, ...],
        lasting: dict[Node, Memory],
    ) -> None:
        """`lasting` keeps the results that depend on constant arguments alone."""
        turns, direct, copied, kept = self._sequence.liveness(program)
        values = dict(zip(program.args, inputs, strict=True)) | lasting
        is_set_up = any(result in values for result in kept)

        def copy(node: Node, target: Memory) -> Memory:
            whole = viewed(node)[0]
            return self._copy(values[whole], label_of(whole), target, label_of(node))

        for call, sources, results, once, released in turns:
            if not (once and is_set_up):
                given = [values.get(s) or copy(s, self._new(label_of(s))) for s in sources]
                made = [
                    outputs[direct[r]] if r in direct else self._new(label_of(r)) for r in results
                ]
                self._call(call, given, made, call.values(operands))
                values.update(zip(results, made, strict=True))
            for value in released:
                if value not in kept:
                    values.pop(value, None)
        lasting.update({result: values[result] for result in kept})
        for output, position in copied:
            copy(output, outputs[position])

    def _call(
        self, call: Call, inputs: list[Memory], outputs: list[Memory], operands: tuple[int, ...]
    ) -> None:
        labels = call.routine.outputs
        if call.trips == 0:
            for label, source, target in zip(labels, inputs, outputs, strict=False):
                self._copy(source, label, target, label)
        for remaining in reversed(range(1 if call.trips is None else call.trips)):
            results = list(map(self._new, labels)) if remaining else outputs
            self._routine(call.routine, inputs, results, operands)
            inputs = results + inputs[len(results) :]

    def _routine(
        self,
        routine: Routine,
        inputs: list[Memory],
        outputs: list[Memory],
        operands: tuple[int, ...],
    ) -> None:
        if routine.program:
            self.body(routine.program, inputs, outputs, operands, {})
        else:
            self._runner(self._sequence.executable(routine, operands), inputs, outputs)
