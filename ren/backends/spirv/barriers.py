"""Keeps a workgroup together around its barriers, which all of its threads or none must reach.

A thread that has trapped leaves its loops, and its values then mean nothing. So where a branch
decides whether a barrier is reached, the threads vote, and take it only if all of them want to.
A vote also stops those that would go on to read what a trapped thread has not written.
A barrier of a subgroup waits only for those of its threads that are active, so it needs no vote.
"""

from __future__ import annotations

from functools import cached_property

from xdsl.ir import Operation

from ren.backends.low_program import reachable_functions
from ren.backends.spirv import numbers
from ren.backends.spirv.memory import EntryMemory
from ren.backends.spirv.numbers import Space
from ren.backends.spirv.writer import Term
from ren.dialects.low import ops
from ren.dialects.low.semantics import SUBGROUP, Opcode

_DIVIDED = "holds a barrier, but the threads of a workgroup disagree on its condition"
_TRAPPED = 1 << 16
"""The vote of a thread that has trapped. No device has this many threads in a workgroup."""


def _holds_barrier(op: Operation) -> bool:
    callees = (each.callee for each in op.walk() if isinstance(each, ops.CallOp))
    places = [op, *(each for callee in callees for each in reachable_functions(callee))]
    return any(
        isinstance(each, ops.InstructionOp)
        and each.semantic.opcode is Opcode.BARRIER
        and each.semantic.predicate != SUBGROUP
        for place in places
        for each in place.walk()
    )


class Workgroup:
    def __init__(self, memory: EntryMemory, threads: int) -> None:
        self._w, self._memory, self._threads = memory.w, memory, threads

    def barrier(self, *, among_subgroup: bool) -> None:
        if among_subgroup:
            self._wait(numbers.SUBGROUP_SCOPE)
        elif self._threads > 1 and self._memory.may_have_trapped:
            self._vote(self._w.constant("i1", 0))
        else:
            self._wait()

    def decide(self, op: Operation, condition: Term) -> Term:
        """The condition on which the `if` or the loop `op` is to branch."""
        if self._threads == 1 or not _holds_barrier(op):
            return condition
        w, votes = self._w, self._vote(condition)
        only_some = w.compare("ULessThan", w.binary("ISub", votes, 1), self._threads - 1)
        self._memory.trap_if(only_some, op, _DIVIDED)
        return w.compare("IEqual", votes, self._threads)

    def _vote(self, condition: Term) -> Term:
        w, memory = self._w, self._memory
        scope, zero = w.constant("i32", numbers.WORKGROUP_SCOPE), w.constant("i32", 0)
        vote = w.select(memory.has_trapped(), _TRAPPED, w.reinterpret(condition, "i32"))
        self._wait()  # All have read the total of the vote before.
        w.do("AtomicStore", self._total, scope, zero, zero)
        self._wait()
        w.value("i32", "AtomicIAdd", self._total, scope, zero, vote)
        self._wait()
        votes = w.value("i32", "Load", self._total)
        memory.stop_if(w.compare("UGreaterThanEqual", votes, _TRAPPED))
        return votes

    @cached_property
    def _total(self) -> int:
        self._memory.shared_bytes += 4
        return self._memory.variable(Space.WORKGROUP, self._w.type("i32"))

    def _wait(self, among: int = numbers.WORKGROUP_SCOPE) -> None:
        scope = self._w.constant("i32", numbers.WORKGROUP_SCOPE)
        order = self._w.constant("i32", numbers.ACQUIRE_RELEASE_WORKGROUP_MEMORY)
        self._w.do("ControlBarrier", self._w.constant("i32", among), scope, order)
