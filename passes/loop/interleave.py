"""interleave: order instructions so that independent chains alternate.

Needs: nothing.
Leaves: the same ops. Instructions have moved among their neighbours, in blocks that hold no loop.
Accesses that may overlap keep their order, and so does a trap among traps and accesses. Any other
op stays where it is, as does all of a function with `schedule(locked)`.

A core looks only a few dozen instructions ahead, and LLVM mostly keeps the order that it is given.
This is list scheduling of one iteration: far cheaper than a modulo schedule, and most of its gain.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from heapq import heappop, heappush
from itertools import groupby, pairwise
from typing import NamedTuple, cast

from xdsl.ir import Block, Operation

from ren.dialects.low.descriptors import Descriptor
from ren.dialects.low.interfaces import LoopLike
from ren.dialects.low.ops import CodeOwner, InstructionOp
from ren.dialects.low.semantics import Effect, Opcode
from ren.loops.machine import Machine
from ren.passes.loop.machines import HOST, machine_named
from ren.passes.low.effects import own_effects, stream_of
from ren.passes.low.function_pass import FunctionPass

_SPARE_REGISTERS = 2
"""For the invariants that are read most."""


@dataclass(frozen=True)
class Interleave(FunctionPass):
    name = "interleave"

    machine: str = HOST
    """As for modulo-schedule."""

    def run_on(self, function: CodeOwner) -> None:
        if function.clause_word("schedule") == "locked":
            return
        scheduler = _Scheduler(machine_named(self.machine))
        for block in _innermost_blocks(function):
            runs = [(moves, list(run)) for moves, run in groupby(block.ops, _can_move)]
            for (moves, run), (_, (after, *_)) in pairwise(runs):
                order = scheduler.order(cast("list[InstructionOp]", run)) if moves else ()
                block.insert_ops_before([block.detach_op(op) for op in order], after)


def _innermost_blocks(owner: Operation) -> Iterator[Block]:
    for block in (block for region in owner.regions for block in region.blocks):
        nested = [op for op in block.ops if op.regions]
        if not any(isinstance(op, LoopLike) for op in nested):
            yield block
        for op in nested:
            yield from _innermost_blocks(op)


def _can_move(op: Operation) -> bool:
    return isinstance(op, InstructionOp) and not op.ties


def _effects_order(ops: Sequence[InstructionOp]) -> Iterator[tuple[int, int]]:
    """Pairs of places that keep their order. A trap counts as a write to all of memory."""
    written: dict[int, int] = {}
    read: defaultdict[int, list[int]] = defaultdict(list)
    for place, op in enumerate(ops):
        if (effects := own_effects(op)) in (Effect.PURE, Effect.HINT):
            continue
        stream = stream_of(op) if effects in (Effect.READS, Effect.WRITES) else 0
        overlapping = {0, stream} if stream else {*written, *read}
        yield from ((written[each], place) for each in overlapping if each in written)
        if effects is Effect.READS:
            read[stream].append(place)
            continue
        yield from ((earlier, place) for each in overlapping for earlier in read.get(each, ()))
        for each in [stream] if stream else overlapping:
            read.pop(each, None)
            written.pop(each, None)
        written[stream] = place


class _Timing(NamedTuple):
    resource: str
    latency: int
    share: float
    """Of a cycle of all the resource's units."""


class _Scheduler:
    def __init__(self, machine: Machine) -> None:
        self._machine, self._timing = machine, cache(self._time)
        self._most_live = max(1, machine.registers["vector"].size - _SPARE_REGISTERS)
        # At the core's full width, more chains would start than there are registers for.
        multipliers = machine.resources[machine.cost(Opcode.FMUL, "f64", 1, 64).resource]
        self._width = multipliers or self._most_live

    def _time(self, descriptor: Descriptor) -> _Timing:
        machine, semantic = self._machine, descriptor.semantic
        layout = semantic.layout
        resource, latency, occupancy = machine.cost(semantic.likeness, *layout, layout.bits)
        if machine.core and semantic.opcode is Opcode.LOAD:
            latency = 1  # The core runs it early, into a register of its own.
        units = machine.resources[resource]
        return _Timing(resource, latency, occupancy / units if units else 0)

    def order(self, ops: Sequence[InstructionOp]) -> list[InstructionOp]:
        places: dict[object, int] = {op: place for place, op in enumerate(ops)}
        inputs = [{places[v.owner] for v in op.operands if v.owner in places} for op in ops]
        timings = [self._timing(op.descriptor) for op in ops]
        followers: list[list[tuple[int, int]]] = [[] for _ in ops]
        unissued = [len(sources) for sources in inputs]
        for place, sources in enumerate(inputs):
            for source in sources:
                followers[source].append((place, timings[source].latency))
        unread = [len(readers) for readers in followers]
        for earlier, later in _effects_order(ops):
            followers[earlier].append((later, 0))
            unissued[later] += 1
        earliest, free_at = [0] * len(ops), dict.fromkeys(self._machine.resources, 0.0)
        candidates = [place for place, count in enumerate(unissued) if not count]
        order: list[InstructionOp] = []
        cycle = live = 0
        while candidates:
            passed_over: list[int] = []
            slots = self._width
            while candidates and slots:
                place = heappop(candidates)
                resource, _, share = timings[place]
                if earliest[place] > cycle or free_at[resource] >= cycle + 1:
                    passed_over.append(place)
                    continue
                growth = bool(unread[place]) - sum(unread[source] == 1 for source in inputs[place])
                # The oldest op always may go, or a full register file would stop everything.
                if growth > 0 and live + growth > self._most_live and passed_over:
                    passed_over.append(place)
                    continue
                order.append(ops[place])
                slots, live = slots - 1, live + growth
                free_at[resource] = max(free_at[resource], cycle) + share
                for source in inputs[place]:
                    unread[source] -= 1
                for follower, delay in followers[place]:
                    earliest[follower] = max(earliest[follower], cycle + delay)
                    unissued[follower] -= 1
                    if not unissued[follower]:
                        heappush(candidates, follower)
            for place in passed_over:
                heappush(candidates, place)
            cycle = max(cycle + 1, min((earliest[place] for place in candidates), default=0))
        return order
