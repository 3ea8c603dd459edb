"""Random programs of calls and loops, through passes, on each way of running them."""

import os
from functools import cache
from random import Random
from typing import NamedTuple
from unittest.mock import patch

import ren
from fuzz.inputs import MutatedIR
from fuzz.shrinking import without_runs
from ren.backends.cpu import runtime
from ren.backends.cpu.backend import CpuBackend
from ren.passes.ring import regions
from support.call_programs import CallProgram
from support.key_switching import check_circuit
from support.ring_text import after

_FIRST = [
    *("", "", "", "inline", "cse", "func.func(cse,canonicalize)", "sccp", "licm", "outline-ring"),
    *(
        "form-routines",
        "form-routines,inline",
        "simplify",
        "symbol-dce",
        "func.func(simplify)",
        "func.func(outline-ring)",
    ),
]
_LAST = [
    "",
    "",
    "ren-pipeline",
    "ren-optimize",
    "ren-optimize,inline,cse",
    "ren-pipeline,inline,cse",
    "func.func(ren-optimize)",
    "func.func(ren-pipeline)",
]
_LOWERING = ["ren-optimize,ring-to-low", "ren-pipeline,ring-to-low,inline,cse,symbol-dce"]


class CallCase(NamedTuple):
    seed: int
    pipelines: tuple
    """The text is printed and parsed after each."""
    optimize: bool
    threads: int
    left_out: tuple = ()

    @property
    def program(self):
        return CallProgram(self.seed, self.left_out)


def _fewer_steps(case):
    steps = set(range(1, case.program.length + 1))
    for kept in without_runs(sorted(steps.difference(case.left_out))):
        yield case._replace(left_out=tuple(sorted({*case.left_out, *steps.difference(kept)})))


def _fewer_passes(case):
    return (case._replace(pipelines=kept) for kept in without_runs(case.pipelines))


class CallPrograms:
    """`way` is a device, or `sequence` for the CPU as a plug-in that links nothing would be."""

    reductions = (_fewer_passes, _fewer_steps)

    def __init__(self, way):
        self.way = way

    def make(self, seed):
        rng = Random(f"{self.way} {seed}")
        last = _LAST + _LOWERING * (self.way in ("cpu", "sequence"))
        pipelines = tuple(filter(None, map(rng.choice, (_FIRST, last))))
        return CallCase(rng.getrandbits(32), pipelines, rng.random() < 0.8, rng.randint(1, 3))

    def check(self, case):
        program, is_sequence = case.program, self.way == "sequence"
        text, polys = program.text, [ren.Poly(*given, "python") for given in program.inputs]
        for pipeline in case.pipelines:
            text = after(text, pipeline)
        with (
            patch.dict(os.environ, REN_THREADS=str(case.threads)),
            patch.multiple(runtime, BYTES_PER_THREAD=1, WORDS_PER_SLICE=64 * case.threads),
            patch.object(CpuBackend, "link", None if is_sequence else CpuBackend.link),
        ):
            device = "cpu" if is_sequence else self.way
            compiled = ren.compile(text, "main", device, optimize=case.optimize)
            for _ in range(2):
                found = [poly.clone("python").tolist() for poly in compiled(*polys)]
                assert found == program.expected, "wrong result"
        return "right"

    def show(self, case):
        return f"// {case}\n// Coefficients: {case.program.inputs}\n{case.program.text}"


class CircuitCase(NamedTuple):
    seed: int
    most_steps: int = 14


class KeySwitching:
    """Programs of `ren.rlwe` under `ren.jit`, with constants in either domain."""

    reductions = (lambda case: (CircuitCase(case.seed, n) for n in range(1, case.most_steps)),)
    make, show = CircuitCase, staticmethod(repr)

    def check(self, case):
        # Most of these programs are short enough to be planned whole.
        with patch.object(regions, "SHORT_PROGRAM", regions.SHORT_PROGRAM * (case.seed % 4 == 0)):
            check_circuit(*case)
        return "right"


_TEXT = """!c = !ring.poly<2, [5, 13], coeff>
!h = !ring.poly<2, [13], coeff>
func.func private @turn(%k: !ring.int, %x: !c) -> (!c, !h) {
  %y = ring.automorphism %x, %k : !c, !ring.int -> !c
  %z = ring.scale %y, %k : !c, !ring.int -> !c
  %low = ring.to_ring %y : !c -> !h
  func.return %z, %low : !c, !h
}
func.func @main(%x: !c) -> (!c, !h) {
  %k = ring.constant 3 : !ring.int
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %trips = arith.constant 3 : index
  %y, %low = func.call @turn(%k, %x) : (!ring.int, !c) -> (!c, !h)
  %sum = scf.for %i = %zero to %trips step %one iter_args(%a = %y) -> (!c) {
    %b, %unused = func.call @turn(%k, %a) : (!ring.int, !c) -> (!c, !h)
    %next = ring.add %b, %x : !c
    scf.yield %next : !c
  }
  func.return %sum, %low : !c, !h
}"""
_TEXT_USES = [
    *("ren-optimize", "ren-pipeline", "form-routines", "inline,cse,canonicalize", "outline-ring"),
    *("func.func(ren-optimize)", "ren-optimize,ring-to-low", "--to dot", "--to llvm"),
]


@cache
def _texts():
    return [after(_TEXT, each) for each in ("", "form-routines", "ren-pipeline", "ren-optimize")]


CALLS = {
    **{f"calls-{way}": CallPrograms(way) for way in ("python", "cpu", "sequence", "vulkan")},
    "calls-rlwe": KeySwitching(),
    "calls-text": MutatedIR(_texts, _TEXT_USES, 1),
}
