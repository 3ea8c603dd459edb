"""Device "python": runs a program at whatever stage it is given, on Python integers."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ren.backends.job import Job, Source, bound
from ren.backends.python.arithmetic import Integers, integers
from ren.backends.python.graph import interpret, output_domains
from ren.backends.python.plan import interpret_plan
from ren.device import Memory
from ren.ir.function import Function
from ren.ir.op import Label
from ren.ir.plan import Plan
from ren.ir.routine import Call
from ren.runtime.memory import ArrayMemory, HostMemory, require_memory


class PythonBackend:
    allocate = HostMemory

    def __init__(self, name: str) -> None:
        self.name = name

    def compile(self, job: Job) -> Interpreted:
        return Interpreted(job.source)

    def interpret(self, program: Function) -> Interpreted:
        """With its calls as they are written, since the passes are what it is to check."""
        return Interpreted(program)


class Interpreted:
    def __init__(self, source: Source) -> None:
        self._source = source
        if isinstance(source, Function):
            rings = [output.known_ring for output in source.root.src]
            self.outputs = tuple(map(Label, rings, output_domains(source.root)))
        elif isinstance(source, Plan):
            self.outputs = tuple(output.label for output in source.outputs)
        else:
            self.outputs = source.manifest.outputs
            require_memory(source.manifest.call_bytes)
        require_memory(sum(label.ring.nbytes for label in (*source.inputs, *self.outputs)))

    def __call__(self, inputs: Sequence[Memory], outputs: Sequence[Memory]) -> None:
        source = self._source
        if not isinstance(source, Function | Plan):
            from ren.backends.python.lowered import interpret_lowered

            interpret_lowered(source, inputs, outputs)
            return
        words = [
            integers(memory.read()).reshape(-1, label.ring.n)
            for memory, label in zip(inputs, source.inputs, strict=True)
        ]
        if isinstance(source, Plan):
            results = interpret_plan(source, words)
        else:
            results = [value.residues for value in interpret(source, words, _call)]
        for memory, result in zip(outputs, results, strict=True):
            memory.write(result)


def _call(call: Call, polys: list[Integers]) -> list[Integers]:
    routine, labels = Interpreted(bound(call.routine.body, call.values(()))), call.routine.outputs
    inputs = [
        ArrayMemory(words.astype(ring.dtype.value))
        for words, (ring, _) in zip(polys, call.routine.body.inputs, strict=True)
    ]
    outputs = inputs[: len(labels)]
    for _ in range(1 if call.trips is None else call.trips):
        outputs = [ArrayMemory(np.empty(r.storage_size, r.dtype.value)) for r, _ in labels]
        routine(inputs, outputs)
        inputs[: len(outputs)] = outputs
    return [integers(m.read()).reshape(-1, r.n) for m, (r, _) in zip(outputs, labels, strict=True)]
