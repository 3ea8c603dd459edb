"""Random programs in MLIR's standard dialects, against MLIR's own lowering."""

from fuzz.shrinking import TEXT_REDUCTIONS, without_runs
from ren.passes.pipelines import UNROLLING, pipelining
from support.standard.judge import PIPELINING, check
from support.standard.programs import random_program

PROGRAMS_IN_A_CASE = 25
"""They share a module, since starting MLIR's tools costs more than a program does."""
_DEFAULT_PASSES = ",".join([*UNROLLING, *pipelining("host")])


def _fewer_programs(programs):
    return filter(None, without_runs(programs))


def _shorter_program(programs):
    for reduction in TEXT_REDUCTIONS[:2] if len(programs) == 1 else ():
        yield from ([each] for each in reduction(programs[0]))


class StandardPrograms:
    reductions = (_fewer_programs, _shorter_program)

    def make(self, seed):
        first = seed * PROGRAMS_IN_A_CASE
        return list(map(random_program, range(first, first + PROGRAMS_IN_A_CASE)))

    def check(self, programs):
        seed = int(programs[0].name[1:]) // PROGRAMS_IN_A_CASE
        passes = PIPELINING if seed % 3 else _DEFAULT_PASSES
        changed = check(programs, through_text=seed % 20 == 0, pipelining=passes)
        return "agree, some pipelined" if changed else "agree"

    def show(self, programs):
        return "\n".join(f"// {each.scalars}\n{each.text}" for each in programs)
