"""The function that runs every linked program on a CPU, alone or with other threads.

Each thread goes through all the steps. In a call it claims the earliest launch whose predecessors
are done, until none is left. A launch's state only grows, so states need no clearing between
calls: a call whose threads have passed `t` launches marks a claim `2t + 1`, and its end `2t + 2`.
"""

from __future__ import annotations

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute, SSAValue

from ren.dialects.low import ops
from ren.dialects.low.descriptors import PORTABLE
from ren.dialects.low.sets.portable import portable_type
from ren.passes.lowering.emitter import Emitter, Index, Lanes
from ren.runtime.linker import STEP_WORDS
from ren.runtime.manifest import HEADER_WORDS
from ren.runtime.walk import BASES, COUNTERS, ENVIRONMENT, LAUNCH, STATES, WALK

LOOKAHEAD = 48
"""How far past the first unclaimed launch a thread looks for one that is ready."""
_TO_NEAREST = 0
_POINTER, _INDEX, _INT = map(portable_type, ("ptr", "i64", "i32"))
_IMPORTS: dict[str, tuple[list[Attribute], list[Attribute]]] = {
    LAUNCH: ([_POINTER] * 4, []),
    "feholdexcept": ([_POINTER], [_INT]),
    "fesetround": ([_INT], [_INT]),
    "fesetenv": ([_POINTER], [_INT]),
}


def walker() -> ModuleOp:
    emitter = Emitter()
    for name, signature in _IMPORTS.items():
        emitter.module.body.block.add_op(ops.DeclOp(name, PORTABLE, *signature))
    pointers = dict.fromkeys(("steps", "roots", "shared", "own", "scratch"), _POINTER)
    numbers = dict.fromkeys(("step", "end", "budget"), _INDEX)
    with emitter.function(WALK, pointers | numbers, [_INDEX], public=True) as parameters:
        _Walker(emitter, *parameters[:5]).walk(*parameters[5:])
    return emitter.module


class _Walker:
    def __init__(self, emitter: Emitter, *pointers: SSAValue) -> None:
        self._emitter, self._ints = emitter, Lanes(emitter, "i64", 1)
        self._steps, self._roots, self._shared, self._own, self._scratch = pointers

    def _load(self, pointer: SSAValue, index: Index, offset: int = 0) -> SSAValue:
        return self._ints.load(pointer, index, offset, 0)

    def _at(self, pointer: SSAValue, word: SSAValue | int) -> SSAValue:
        return self._emitter.pure("ptr_add", pointer, self._ints.shl(self._emitter.index(word), 3))

    def _state(self, number: SSAValue) -> SSAValue:
        return self._emitter.emit("atomic_load.i64", self._shared, number, offset=STATES)

    def walk(self, first: SSAValue, end: SSAValue, budget: SSAValue) -> None:
        emitter, ints = self._emitter, self._ints
        # Products of doubles are exact only if they round to nearest, whatever the caller chose.
        environment = self._at(self._own, ENVIRONMENT)
        emitter.call("feholdexcept", environment)
        emitter.call("fesetround", emitter.const("i32", _TO_NEAREST))
        start = self._load(self._own, 0)
        with emitter.while_([first]) as (step,):
            spent = ints("sub", self._load(self._own, 0), start)
            more = ints.of("i1")("and", ints("cmp.ult", step, end), ints("cmp.ult", spent, budget))
            (step,) = emitter.condition(more, step)
            count = self._load(self._steps, step)
            with emitter.if_(ints("cmp.eq", count, 0)):
                emitter.yield_(self._repeat(step))
                emitter.else_()
                emitter.yield_(self._call(step, count))
            emitter.yield_(*emitter.results)
        (reached,) = emitter.results
        emitter.call("fesetenv", environment)
        emitter.return_(reached)

    def _repeat(self, step: SSAValue) -> SSAValue:
        ints = self._ints
        back, counter, trips = (self._load(self._steps, step, word) for word in (1, 2, 3))
        made = ints("add", self._load(self._own, counter, COUNTERS), 1)
        again = ints("cmp.ult", made, trips)
        ints.store(ints("select", again, made, 0), self._own, counter, COUNTERS, 0)
        return ints("select", again, back, ints("add", step, STEP_WORDS + 1))

    def _call(self, step: SSAValue, count: SSAValue) -> SSAValue:
        emitter, ints, pointers = self._emitter, self._ints, self._ints.of("ptr")
        first, end = (self._load(self._steps, step, word) for word in (1, 2))
        bases, places = self._at(self._own, BASES), ints("add", step, STEP_WORDS)
        with emitter.for_(ints.const(0), count, ints.const(1), name="base") as (base,):
            place = ints("add", places, ints.shl(base, 1))
            root = pointers.load(self._roots, self._load(self._steps, place), 0, 0)
            address = emitter.emit("ptr_add", root, self._load(self._steps, place, 1))
            pointers.store(address, bases, base, 0, 0)
        passed = self._load(self._own, 0)
        with emitter.while_():  # The calls before this one must have ended.
            done = emitter.emit("atomic_load.i64", self._shared, ints.const(0))
            emitter.condition(ints("cmp.ult", done, passed))
            emitter.perform("yield")
        launches, kernels = (pointers.load(bases, count, back, 0) for back in (-2, -1))
        self._launch_all(launches, kernels, bases, first, end, ints.shl(passed, 1))
        ints.store(ints("add", passed, ints("sub", end, first)), self._own, 0, 0, 0)
        return ints("add", places, ints.shl(count, 1))

    def _launch_all(
        self,
        launches: SSAValue,
        kernels: SSAValue,
        bases: SSAValue,
        first: SSAValue,
        end: SSAValue,
        waiting: SSAValue,
    ) -> None:
        """A state up to `waiting` is of an earlier call."""
        emitter, ints = self._emitter, self._ints
        with emitter.while_([first]) as (earliest,):
            (oldest,) = emitter.condition(ints("cmp.ult", earliest, end), earliest)
            with emitter.if_(ints("cmp.ule", self._state(oldest), waiting)):
                limit = ints("min_u", ints("add", oldest, LOOKAHEAD), end)
                number = self._claim(launches, oldest, limit, waiting)
                with emitter.if_(ints("cmp.ult", number, limit)):
                    header = ints("mul", number, HEADER_WORDS)
                    kernel = ints.of("ptr").load(kernels, self._load(launches, header), 0, 0)
                    record = self._at(launches, self._load(launches, header, 1))
                    emitter.call(LAUNCH, kernel, record, bases, self._scratch)
                    done = ints("add", waiting, 2)
                    emitter.perform("atomic_store.i64", done, self._shared, number, offset=STATES)
                    emitter.emit("atomic_add.i64", ints.const(1), self._shared, ints.const(0))
                    emitter.else_()
                    emitter.perform("yield")
                emitter.yield_(oldest)
                emitter.else_()
                emitter.yield_(ints("add", oldest, 1))
            emitter.yield_(*emitter.results)

    def _claim(
        self, launches: SSAValue, first: SSAValue, limit: SSAValue, waiting: SSAValue
    ) -> SSAValue:
        """The first launch that is ready and that this thread wins, or else `limit`."""
        emitter, ints = self._emitter, self._ints
        with emitter.while_([first]) as (number,):
            with emitter.if_(ints("cmp.ult", number, limit)):
                emitter.yield_(self._is_lost(launches, number, waiting))
                emitter.else_()
                emitter.yield_(ints.of("i1").const(0))
            (passed,) = emitter.condition(*emitter.results, number)
            emitter.yield_(ints("add", passed, 1))
        return emitter.results[0]

    def _is_lost(self, launches: SSAValue, number: SSAValue, waiting: SSAValue) -> SSAValue:
        emitter, ints, truths = self._emitter, self._ints, self._ints.of("i1")
        header, claimed = ints("mul", number, HEADER_WORDS), ints("add", waiting, 1)
        start, end = (self._load(launches, header, word) for word in (2, 3))
        own = self._state(number)
        is_free = ints("cmp.ule", own, waiting)
        with emitter.for_(start, end, ints.const(1), [is_free], name="wait") as (place, is_ready):
            is_done = ints("cmp.ugt", self._state(self._load(launches, place)), claimed)
            emitter.yield_(truths("and", is_ready, is_done))
        with emitter.if_(emitter.results[0]):
            old = emitter.emit("atomic_cas.i64", own, claimed, self._shared, number, offset=STATES)
            emitter.yield_(ints("cmp.ne", old, own))
            emitter.else_()
            emitter.yield_(truths.const(1))
        return emitter.results[0]
