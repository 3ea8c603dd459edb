"""Random valid programs. Ring programs must agree with big integers, `low` with its interpreter."""

import os
import platform
from dataclasses import dataclass, replace
from random import Random
from typing import NamedTuple
from unittest.mock import patch

import ren
from fuzz.shrinking import TEXT_REDUCTIONS, without_runs
from ren.backends.cpu import runtime
from ren.backends.llvm.target import Target
from ren.backends.run_low import run_low
from ren.driver.entry import read_entry
from ren.engine.programs import Outline
from ren.passes.manager import plan_for
from support import low_programs
from support.ring_programs import RandomProgram

_LOW_PASSES = [
    *("canonicalize", "cse", "licm", "for-to-while", "while-to-for", "scf-to-cf"),
    *("unroll-loops", "unroll-loops{max-trips=0 factor=2}", "unroll-loops{max-trips=0 factor=3}"),
    "interleave",
    "modulo-schedule{budget=1},pipeline-loops{force}",
]


def _cpu_level(rng):
    """One that this machine can run."""
    older = ["x86-64", "x86-64-v2", "sandybridge", "x86-64-v3", "x86-64-v4"]
    levels = older if platform.machine() == "x86_64" else []
    here = Target.host().enabled_features
    return rng.choice(["native", *(c for c in levels if Target.named(c).enabled_features <= here)])


@dataclass
class RingCase(RandomProgram):
    """Each step has its own seed, so that leaving one out keeps the others much as they were."""

    steps: tuple = ()
    outputs: tuple = ()
    optimize: bool = True
    cpu: str = "native"
    threads: int = 1

    def function(self, *values):
        values = list(values)
        for step in range(self.length):
            kept = step in self.steps
            rng = Random(self.seed << 8 | step)
            values.append(self._step(rng, values) if kept else values[-1])
        return [values[output] for output in self.outputs]

    @property
    def text(self):
        return ren.export(self.function, *self.polys("python"))


def _fewer_steps(case):
    return (replace(case, steps=steps) for steps in without_runs(case.steps))


def _fewer_outputs(case):
    return (replace(case, outputs=outputs) for outputs in without_runs(case.outputs) if outputs)


def plan_of(case, polys):
    """And its arguments. Straight from the graph, since text would take most of the time."""
    outline = Outline.of([poly._graph for poly in case.function(*polys)])
    plan = plan_for(outline.function("f"), optimize=case.optimize)
    return plan, list(map(ren.Poly, outline.inputs))


class RingPrograms:
    """`way` is a device, `plan` for the interpreter of plans, or `lowered` for that of `low`."""

    reductions = (_fewer_outputs, _fewer_steps)

    def __init__(self, way):
        self.way = way

    def make(self, seed):
        rng = Random(f"{self.way} {seed}")
        degrees = [2, 4, 4, 8, 8, 16]
        if self.way not in ("plan", "lowered"):
            degrees += [32, 32, 64, 64, 128, 256, 512, 1024]
        program = RandomProgram.make(rng.getrandbits(48), rng.choice(degrees))
        return RingCase(
            **vars(program),
            steps=tuple(range(program.length)),
            outputs=(-1, *rng.choices(range(program.length + 3), k=rng.randint(0, 2))),
            optimize=rng.random() < 0.8,
            cpu=_cpu_level(rng) if self.way == "cpu" else "native",
            threads=rng.choice([1, 2, 3, 8]),
        )

    def check(self, case):
        polys, expected = case.polys("python"), case.expected()
        if self.way == "plan":
            plan, inputs = plan_of(case, polys)
            found = ren.Program(plan, "python")(*inputs)
        elif self.way == "lowered":
            found = self._as_low(case, polys)
        else:
            # Programs this small would never be given a second thread.
            with (
                patch.dict(os.environ, REN_CPU=case.cpu, REN_THREADS=str(case.threads)),
                patch.object(runtime, "BYTES_PER_THREAD", 1),
            ):
                found = ren.compile(case.text, device=self.way, optimize=case.optimize)(*polys)
        assert [poly.clone("python").tolist() for poly in found] == expected, "wrong result"
        return f"right on {case.cpu}" if self.way == "cpu" else "right"

    @staticmethod
    def _as_low(case, polys):
        """Also for vector units that this machine lacks, and with every access checked."""
        rng, module = Random(case.seed), ren.parse(case.text)
        unit = f"vector-bits={rng.choice([64, 128, 256, 512])} fma={rng.choice(['true', 'false'])}"
        steps = "ren-optimize" if case.optimize else "ren-pipeline"
        ren.run_pipeline(module, f"{steps},ring-to-low{{{unit}}}", verify_each=False)
        return ren.Program(read_entry(module, None), "python")(*polys)

    def show(self, case):
        settings = f"optimize={case.optimize} REN_CPU={case.cpu} REN_THREADS={case.threads}"
        return f"// {settings}\n// Coefficients: {case.inputs}\n{case.text}"


class LowCase(NamedTuple):
    text: str
    calls: list
    pipeline: str
    cpu: str


class LowPrograms:
    """Nested control flow in every descriptor set, through passes in a random order."""

    reductions = TEXT_REDUCTIONS[:2]

    def __init__(self, device):
        self.device = device

    def make(self, seed):
        rng = Random(f"{self.device} {seed}")
        seed = rng.getrandbits(48)
        module = low_programs.program(seed, "spirv.logical.core" * (self.device == "vulkan"))
        calls = [list(map(str, given)) for given in low_programs.arguments(seed)]
        pipeline = ",".join(rng.choices(_LOW_PASSES, k=rng.randint(1, 4)))
        cpu = _cpu_level(rng) if self.device == "cpu" else "native"
        return LowCase(ren.print_ir(module), calls, pipeline, cpu)

    def check(self, case):
        module = ren.parse(case.text)
        calls = case.calls if self.device == "python" else case.calls[:1]
        expected = [_printed(module, call, "python") for call in calls]
        outcome = "right" if any(isinstance(each, list) for each in expected) else "traps alike"
        ren.run_pipeline(module, case.pipeline, verify_each=False)
        try:
            ren.verify(module)
        except ren.RenError as error:  # Or it would shrink to any text that does not verify.
            raise AssertionError("the passes left invalid IR") from error
        with patch.dict(os.environ, REN_CPU=case.cpu):
            found = [_printed(module, call, self.device) for call in calls]
        assert found == expected, f"wrong result: {found}, not {expected}"
        return outcome

    def show(self, case):
        return f"// -p '{case.pipeline}' REN_CPU={case.cpu}\n// Calls: {case.calls}\n{case.text}"


def _printed(module, arguments, device):
    """If it traps, where."""
    try:
        return run_low(module, "main", arguments, device, step_limit=10**6)
    except ren.RenError as error:
        if not error.diagnostics[0].message.startswith("'"):
            raise
        return str(error.diagnostics[0].location)
