"""Random `low` that may trap. Each pass must keep which op traps, and the memory at that moment."""

from typing import NamedTuple

import ren
from support.trapping_programs import after, loop_passes, outcomes, trapping_program


class TrapCase(NamedTuple):
    seed: int
    pipelines: list


def _one_pipeline(case):
    return (case._replace(pipelines=[each]) for each in case.pipelines if case.pipelines[1:])


class TrappingPrograms:
    """Each loop pass runs on the original, whose run in the interpreter is the reference."""

    reductions = (_one_pipeline,)

    def __init__(self, device):
        self.device = device

    def make(self, seed):
        passes = loop_passes(seed)
        return TrapCase(seed, passes if self.device == "python" else [passes[seed % len(passes)]])

    def check(self, case):
        module, calls = trapping_program(case.seed)
        expected = outcomes(module, calls)
        assert not any(each.fault for each in expected), "the program itself is at fault"
        for pipeline in case.pipelines:
            found = outcomes(after(module, pipeline), calls, self.device)
            for call, now, was in zip(calls, found, expected, strict=True):
                context = f"after {pipeline}, for {call}"
                assert now[:3] == was[:3], f"wrong ending: {now[:3]}, not {was[:3]}, {context}"
                assert now.memory == was.memory, f"wrong memory: {context}"
        return "traps alike" if any(each.stopped_at for each in expected) else "right"

    def show(self, case):
        module, calls = trapping_program(case.seed)
        return f"// Pipelines: {case.pipelines}\n// Calls: {calls}\n{ren.print_ir(module)}"
