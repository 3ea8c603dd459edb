"""The profile of whatever a device compiled."""

from __future__ import annotations

from collections.abc import Sequence

from ren.backends.cpu import profile as cpu
from ren.backends.cpu.runtime import NativeProgram
from ren.backends.gpu import profile as gpu
from ren.backends.gpu.program import GpuProgram
from ren.backends.sequence import CallSequence
from ren.device import Executable, Memory


def profile_of(
    program: Executable, inputs: Sequence[Memory], outputs: Sequence[Memory]
) -> str | None:
    """It writes over the outputs. A plug-in's executable may have a method `profile`."""
    if isinstance(program, NativeProgram):
        return cpu.profile(program, inputs, outputs)
    if isinstance(program, GpuProgram):
        return str(gpu.profile(program, inputs, outputs))
    if not isinstance(program, CallSequence):
        own = getattr(program, "profile", None)
        return own and str(own(inputs, outputs))
    by_routine: dict[Executable, str | None] = {}

    def run(routine: Executable, given: Sequence[Memory], made: Sequence[Memory]) -> None:
        if routine not in by_routine:
            by_routine[routine] = profile_of(routine, given, made)
        routine(given, made)

    program.run(inputs, outputs, run)
    return "\n\n".join(filter(None, by_routine.values())) or None
