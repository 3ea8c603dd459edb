"""Keeps a workgroup together around its barriers, which all of its threads or none must reach.

A thread that has trapped leaves its loops, and its values then mean nothing. So where a branch
decides whether a barrier is reached, the threads vote, and take it only if all of them want to.
"""

from __future__ import annotations

from xdsl.ir import Operation

from ren.backends.low_program import reachable_functions
from ren.backends.spirv import numbers
from ren.backends.spirv.memory import EntryMemory
from ren.backends.spirv.numbers import Space
from ren.backends.spirv.writer import Term, Writer
from ren.dialects.low import ops
from ren.dialects.low.semantics import Opcode

_DIVIDED = "holds a barrier, but the threads of a workgroup disagree on its condition"
_TRAPPED = 1 << 16
"""The vote of a thread that has trapped. No device has this many threads in a workgroup."""


def write_barrier(w: Writer) -> None:
    scope = w.constant("i32", numbers.WORKGROUP_SCOPE)
    w.do(
        "ControlBarrier", scope, scope, w.constant("i32", numbers.ACQUIRE_RELEASE_WORKGROUP_MEMORY)
    )


def _holds_barrier(op: Operation) -> bool:
    callees = (each.callee for each in op.walk() if isinstance(each, ops.CallOp))
    places = [op, *(each for callee in callees for each in reachable_functions(callee))]
    instructions = (
        each for at in places for each in at.walk() if isinstance(each, ops.InstructionOp)
    )
    return any(each.semantic.opcode is Opcode.BARRIER for each in instructions)


class Ballot:
    """To be made at the start of an entry point, which every thread passes."""

    def __init__(self, memory: EntryMemory, entry: ops.FunctionLike, threads: int) -> None:
        self._memory, self._threads, w = memory, threads, memory.w
        functions = reachable_functions(entry) if threads > 1 else ()
        branches = (op for each in functions for op in each.body.walk() if op.regions)
        self._voted_on = set(filter(_holds_barrier, branches))
        if self._voted_on:
            self._total, self._earlier = (
                memory.variable(Space.WORKGROUP, w.type("i32")),
                memory.counter(),
            )
            self._relaxed = w.constant("i32", numbers.WORKGROUP_SCOPE), w.constant("i32", 0)
            memory.shared_bytes += 4
            w.do("AtomicStore", self._total, *self._relaxed, w.constant("i32", 0))

    def decide(self, op: Operation, condition: Term) -> Term:
        """The condition on which the `if` or the loop `op` is to branch."""
        if op not in self._voted_on:
            return condition
        memory, w = self._memory, self._memory.w
        vote = w.select(memory.has_trapped(), _TRAPPED, w.reinterpret(condition, "i32"))
        write_barrier(w)  # All have read the total of the vote before.
        w.value("i32", "AtomicIAdd", self._total, *self._relaxed, vote)
        write_barrier(w)
        total = w.value("i32", "Load", self._total)
        votes = w.binary("ISub", total, w.value("i32", "Load", self._earlier))
        w.do("Store", self._earlier, total)
        only_some = w.compare("ULessThan", w.binary("ISub", votes, 1), self._threads - 1)
        memory.trap_if(only_some, op, _DIVIDED)
        return w.compare("IEqual", votes, self._threads)
