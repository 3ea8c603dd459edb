"""The functions that walk a program's table of launches, alone or with other threads."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from xdsl.ir import SSAValue

from ren.dialects.low.attributes import to_attribute
from ren.passes.lowering.emitter import Emitter, Lanes
from ren.passes.lowering.kernels import INDEX, POINTER
from ren.runtime.manifest import HEADER_WORDS

WAITING, CLAIMED, DONE = range(3)
LOOKAHEAD = 48
"""How far past the first unclaimed launch a thread looks for one that is ready."""
_COMMON = dict.fromkeys(("launches", "bases", "scratch"), POINTER)
_RANGE = dict.fromkeys(("first", "end"), INDEX)


class Launcher:
    def __init__(self, emitter: Emitter, kernels: Sequence[str], prefix: str) -> None:
        self._emitter, self._ints = emitter, Lanes(emitter, "i64", 1)
        self._dispatch = f"{prefix}$launch"
        with emitter.function(self._dispatch, {**_COMMON, "number": INDEX}) as params:
            launches, bases, scratch, number = params
            kernel, start = self._header(launches, number, 0), self._header(launches, number, 1)
            record = emitter.pure("ptr_add", launches, self._ints.shl(start, 3))
            for place, name in enumerate(kernels):
                with emitter.if_(self._ints("cmp.eq", kernel, place)):
                    emitter.call(name, record, bases, scratch)

    def _header(self, launches: SSAValue, number: SSAValue, word: int) -> SSAValue:
        return self._ints.table(launches, self._emitter.times(number, HEADER_WORDS), word)

    def in_order(self, name: str, symbol: str, abi: Mapping[str, object] | None) -> None:
        emitter = self._emitter
        with emitter.function(name, {**_COMMON, **_RANGE}, public=True, abi=abi) as params:
            *common, first, end = params
            with emitter.for_(first, end, emitter.index(1), name="number") as (number,):
                emitter.call(self._dispatch, *common, number)
        entry = emitter.module.body.block.last_op
        assert entry is not None
        entry.properties["export"] = to_attribute([symbol])

    def shared(self, name: str) -> None:
        """Any number of threads may call it, at any time, with one `states` array of zeros.

        Each returns when every launch is claimed, so the work is done when all have returned.
        """
        emitter, ints = self._emitter, self._ints
        parameters = {**_COMMON, **_RANGE, "states": POINTER}
        with emitter.function(name, parameters, public=True) as params:
            launches, bases, scratch, first, end, states = params
            with emitter.while_([first]) as (earliest,):
                (oldest,) = emitter.condition(ints("cmp.slt", earliest, end), earliest)
                state = emitter.emit("atomic_load.i64", states, oldest)
                with emitter.if_(ints("cmp.eq", state, WAITING)):
                    limit = ints("min_u", ints("add", oldest, LOOKAHEAD), end)
                    number = self._claim(launches, states, oldest, limit)
                    with emitter.if_(ints("cmp.slt", number, limit)):
                        emitter.call(self._dispatch, launches, bases, scratch, number)
                        emitter.perform("atomic_store.i64", ints.const(DONE), states, number)
                        emitter.else_()
                        emitter.perform("yield")
                    emitter.yield_(oldest)
                    emitter.else_()
                    emitter.yield_(emitter.emit("add.i64", oldest, ints.const(1)))
                emitter.yield_(*emitter.results)

    def _claim(
        self, launches: SSAValue, states: SSAValue, first: SSAValue, limit: SSAValue
    ) -> SSAValue:
        """The first launch that is ready and that this thread wins, or else `limit`."""
        emitter, ints = self._emitter, self._ints
        with emitter.while_([first]) as (number,):
            with emitter.if_(ints("cmp.slt", number, limit)):
                emitter.yield_(self._is_lost(launches, states, number))
                emitter.else_()
                emitter.yield_(ints.of("i1").const(0))
            (passed,) = emitter.condition(*emitter.results, number)
            emitter.yield_(ints("add", passed, 1))
        return emitter.results[0]

    def _is_lost(self, launches: SSAValue, states: SSAValue, number: SSAValue) -> SSAValue:
        emitter, ints = self._emitter, self._ints
        at = emitter.emit("mul.i64", number, ints.const(HEADER_WORDS))
        start, end = (ints.table(launches, at, word) for word in (2, 3))
        own = emitter.emit("atomic_load.i64", states, number)
        with emitter.for_(start, end, ints.const(1), [own], name="wait") as (place, pending):
            state = emitter.emit("atomic_load.i64", states, ints.table(launches, place))
            emitter.yield_(ints("or", pending, ints("xor", state, DONE)))
        with emitter.if_(ints("cmp.eq", emitter.results[0], WAITING)):
            claim = ints.const(WAITING), ints.const(CLAIMED)
            old = emitter.emit("atomic_cas.i64", *claim, states, number)
            emitter.yield_(ints("cmp.ne", old, WAITING))
            emitter.else_()
            emitter.yield_(ints.of("i1").const(1))
        return emitter.results[0]
