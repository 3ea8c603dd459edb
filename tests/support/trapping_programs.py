"""Random `low` programs that may trap, with stores that show how far they got.

Each works on buffers that its caller passes, and makes no bad access before it traps.
"""

from random import Random
from typing import NamedTuple

from ren.backends.llvm.isolated import IsolatedFunction, SharedBuffer
from ren.backends.llvm.target import Target
from ren.backends.low_interpreter import Interpreter
from ren.backends.low_program import find_entry
from ren.dialects.locations import location_attr
from ren.dialects.low import ops
from ren.dialects.low.arithmetic import (
    ASSERTION_FAILS,
    DIVISION_BY_ZERO,
    DIVISION_OVERFLOW,
    STEP_NOT_POSITIVE,
)
from ren.dialects.low.semantics import Opcode
from ren.driver import run_pipeline, verify
from ren.errors import Location, RenError
from ren.loops.machine import shipped_machines
from support.array_loops import MOST_TRIPS, REACH, array_loop
from support.low_programs import BUFFER_BYTES, SETS, ProgramWriter, arguments

_TRAPS = (ASSERTION_FAILS, DIVISION_BY_ZERO, DIVISION_OVERFLOW, STEP_NOT_POSITIVE)
_ARRAY_BYTES = 8 * (2 * REACH + 8)


class Address(NamedTuple):
    buffer: int
    offset: int = 0


class Call(NamedTuple):
    sizes: list[int]
    arguments: list[int | Address]


class Outcome(NamedTuple):
    results: str | None
    """As text, in which NaN equals NaN; None if it stopped."""
    stopped_at: Location | None
    fault: str | None
    """Why it stopped, if that was no trap but a bad access, a crash or an endless loop."""
    memory: list[bytes]


def trapping_program(seed):
    """A module in which each op has a line of its own, and some calls of its `@main`."""
    module, calls = _whole_program(seed) if seed % 5 == 0 else _loop_over_arrays(seed)
    for line, op in enumerate(module.walk(), start=1):
        op.location = location_attr(Location(f"seed {seed}", line, 1))
    return module, calls


def _whole_program(seed):
    module = _Writer(Random(seed), [*SETS[:4], SETS[1]][seed // 5 % 5]).module()
    given = [[each % 2**32 for each in numbers] for numbers in arguments(seed)]
    return module, [Call([BUFFER_BYTES] * 2, [*each, Address(0), Address(1)]) for each in given]


def _loop_over_arrays(seed):
    loop, rng, calls = array_loop(seed, traps=True), Random(seed), []
    bad_steps = [] if loop.step or seed % 2 else [rng.choice([0, -loop.signed])]
    for step in [loop.step or rng.randint(1, 3) for _ in range(3)] + bad_steps:
        lower, middle = rng.randrange(9), _ARRAY_BYTES // 2
        upper = lower + max(step, 1) * rng.choice([rng.randrange(4), MOST_TRIPS, MOST_TRIPS])
        y = Address(0, middle + 8 * rng.randint(-4, 4))
        given = [Address(0, middle), y, Address(1, middle), lower, upper, step % 2**loop.bits]
        calls.append(Call([_ARRAY_BYTES] * 2, given))
    return loop.module, calls


def loop_passes(seed):
    """Each pass that moves or rewrites the ops of a loop, with options that depend on the seed."""
    rng = Random(seed)
    machine, stages = rng.choice(shipped_machines()), rng.choice([2, 3, 5, 8])
    options = f"machine={machine} max-stages={stages} register-limit=200 budget=0"
    return [
        f"modulo-schedule{{{options}}},pipeline-loops{{force}}",
        f"interleave{{machine={machine}}}",
        f"unroll-loops{{factor={rng.choice([2, 3])}}}",
        *(
            "licm",
            "licm{guard}",
            "cse",
            "canonicalize",
            "for-to-while",
            "while-to-for",
            "scf-to-cf",
        ),
    ]


def after(module, pipeline):
    module = module.clone()
    run_pipeline(module, pipeline, verify_each=False)
    verify(module)
    return module


def outcomes(module, calls, device="python"):
    if device == "python":
        interpreter = Interpreter(module, step_limit=10**5)

        def allocate(content):
            data = bytearray(content)
            return interpreter.memory.map(data), data

        def function(given):
            return interpreter.call("main", *given)
    else:
        function = IsolatedFunction(find_entry(module, "main"), Target.default())

        def allocate(content):
            buffer = SharedBuffer(content)
            return buffer.address, buffer.data

    return [_outcome(function, allocate, call, seed) for seed, call in enumerate(calls)]


def _outcome(function, allocate, call, seed):
    rng = Random(seed)
    addresses, buffers = zip(*(allocate(rng.randbytes(n)) for n in call.sizes), strict=True)
    given = [addresses[a.buffer] + a.offset if type(a) is Address else a for a in call.arguments]
    results = place = fault = None
    try:
        results = repr(function(given))
    except RenError as error:
        place, message = error.diagnostics[0].location, error.diagnostics[0].message
        fault = None if any(reason in message for reason in _TRAPS) else message
    return Outcome(results, place, fault, list(map(bytes, buffers)))


class _Writer(ProgramWriter):
    """Its buffers are parameters, and it has bad steps, assertions and unsafe divisions."""

    def module(self):
        builder, word = self.builder, self.word
        parameters = dict.fromkeys("abc", word) | dict.fromkeys("pq", self.pointer)
        with builder.function("main", parameters, [word]) as (*numbers, p, q):
            self.scopes = [numbers]
            portable = self.set.name == "ren.portable"
            indices = [self.constant(self.types[1], 0)] if portable else []
            self.buffers = [(None, p, (1, *indices)), (None, q, (2, *indices))]
            self.statements(2, depth=3)
            self.rng.choice([self.for_, self.for_, self.while_])(depth=1)
            builder.return_(self.checksum())
        return builder.module

    def statements(self, count, depth):
        for _ in range(count):
            if self.rng.random() < 0.35:
                self.hazard()
            if self.rng.random() < 0.5:
                self.access()
            super().statements(1, min(depth + 1, 3))

    def access(self):
        buffer, place = self.rng.choice(self.buffers), self.rng.choice(self.places())
        if self.rng.random() < 0.6:
            self.store(buffer, place)
        else:
            self.remember(self.memory_op(buffer, place))

    def hazard(self):
        """Often invariant, so that there is something to hoist or merge."""
        outer = [value for value in self.scopes[0] if value.type == self.word]
        if len(outer) > 1 and self.rng.random() < 0.5:
            a, b = self.rng.sample(outer, 2)
        else:
            a, b = self.constant(self.word, self.rng.randint(-1, 5)), self.pick(self.word)
        if (division := self.set.find(Opcode.DIV_S, [a.type, b.type])) and self.rng.random() < 0.6:
            self.remember(ops.instruction(division, [a, b]))
        elif self.set.with_opcode(Opcode.ASSERT):
            holds = self.apply(Opcode.CMP, a, b, predicate="ne")
            self.insert(ops.instruction(self.set.find(Opcode.ASSERT, [holds.type]), [holds]))

    def steps(self, stride, signed):
        if self.rng.random() < 0.3:
            return [self.rng.choice([0, -signed]), stride]
        return super().steps(stride, signed)
