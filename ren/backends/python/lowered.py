"""Runs what `ring-to-low` leaves in the `low` interpreter, which checks every access."""

from __future__ import annotations

import sys
from array import array
from collections.abc import Sequence

from ren.backends.cpu.tables import contents
from ren.backends.gpu.interpreted import interpret_dispatches
from ren.backends.job import Lowered
from ren.backends.low_interpreter import Interpreter
from ren.device import Memory
from ren.runtime.manifest import HEADER_WORDS


def interpret_lowered(
    program: Lowered,
    inputs: Sequence[Memory],
    outputs: Sequence[Memory],
    step_limit: int = sys.maxsize,
) -> None:
    module, manifest, _ = program
    bases = [
        *(memory.read().data.toreadonly() for memory in inputs),
        *(memory.read() for memory in outputs),
        bytearray(manifest.workspace),
        bytearray(manifest.lasting),
        *(contents(table) for table in manifest.tables),
    ]
    if program.is_for_gpu:
        interpret_dispatches(program, bases, step_limit)
        return
    machine = Interpreter(module, step_limit)
    memories = array("Q", manifest.launches), bases, bytearray(manifest.scratch)
    launches, pointers, scratch = map(machine.memory.map, memories)
    for header in range(0, HEADER_WORDS * manifest.end, HEADER_WORDS):
        kernel, record = manifest.launches[header : header + 2]
        machine.call(manifest.kernels[kernel].name, launches + 8 * record, pointers, scratch)
