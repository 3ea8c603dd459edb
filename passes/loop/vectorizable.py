"""Loops that LLVM can vectorize. Pipelining would prevent that, so it overlaps them for us.

Its vectorizer can run several vectors in one trip, op by op in turns, and tests at run time
whatever may overlap in memory. We choose how many.
"""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

from ren.dialects.low import ops
from ren.dialects.low.descriptors import GENERAL, layout_of
from ren.dialects.low.semantics import Effect, Opcode
from ren.loops.graph import strong_components
from ren.loops.heuristic import one_at_a_time
from ren.loops.machine import Core, Machine
from ren.loops.schedule import max_live
from ren.passes.loop.dependences import LoopModel
from ren.passes.loop.gain import in_turns, makes_a_call, no_gain
from ren.passes.loop.iteration import Iteration
from ren.passes.low.effects import nested_effects

_FACTORS = (2, 4, 8)
"""LLVM takes only powers of two."""
_WORTH_A_DOUBLING = 1.15
_REDUCING = frozenset(
    {Opcode.ADD, Opcode.SUB, Opcode.MUL, Opcode.AND, Opcode.OR, Opcode.XOR, Opcode.PTR_ADD}
    | {Opcode.MIN_U, Opcode.MAX_U, Opcode.MIN_S, Opcode.MAX_S, Opcode.FMIN, Opcode.FMAX}
)
_CHOOSING = frozenset({Opcode.CMP, Opcode.SELECT, Opcode.ZEXT, Opcode.SEXT, Opcode.TRUNC})


class Interleaving(NamedTuple):
    factor: int
    spills: bool
    """Whether invariants have to leave the registers for it."""


def lanes_of(iteration: Iteration, machine: Machine) -> int:
    """How many iterations the vectorizer may run as one, or 0 if it cannot take the loop."""
    function = ops.enclosing_function(iteration.loop)
    if function.descriptor_set.name != GENERAL or not isinstance(iteration.loop, ops.ForOp):
        return 0
    data = [layout_of(v.type) for v in iteration.producer if v not in iteration.addresses]
    if (
        any(layout.lanes > 1 for layout in data)
        or any(nested_effects(op) & ~(Effect.READS | Effect.WRITES) for op in iteration.ops)
        or makes_a_call(iteration)
        or not _carries_only_reductions(iteration)
    ):
        return 0
    return max(1, machine.registers["vector"].bits // max([8, *(each.bits for each in data)]))


def _carries_only_reductions(iteration: Iteration) -> bool:
    """Counters too. A sum of floats is none, since its order decides its value, and neither is
    a running sum that the loop reads on the way."""
    arcs = iteration.flow()
    component = strong_components(len(iteration.ops), arcs)
    opcodes: defaultdict[int, set[Opcode]] = defaultdict(set)
    for number, outer in zip(component, iteration.ops, strict=True):
        inside = (op for op in outer.walk() if isinstance(op, ops.InstructionOp))
        opcodes[number] |= {op.semantic.opcode for op in inside} - _CHOOSING
    cycles = (component[a.source] for a in arcs if component[a.source] == component[a.target])
    between = [arc for arc in arcs if component[arc.source] != component[arc.target]]
    fed_and_read = {component[a.target] for a in between} & {component[a.source] for a in between}
    return all(
        cycle not in fed_and_read
        and opcodes[cycle] <= _REDUCING
        and len(opcodes[cycle] - {Opcode.SUB}) < 2
        for cycle in cycles
    )


def live_in_one_iteration(model: LoopModel) -> int:
    body = model.body
    return max_live(body, *one_at_a_time(body, range(len(body.ops))))


def interleaving(
    iteration: Iteration, machine: Machine, core: Core, lanes: int
) -> Interleaving | str:
    """How many vectors should take turns, or why LLVM's own choice is as good."""
    model = LoopModel(iteration, machine, lanes)
    body, live, trips = model.as_it_runs(), live_in_one_iteration(model), iteration.loop.trip_count
    plain = best = in_turns(body, core)
    chosen = 1
    for factor in _FACTORS:
        if factor * live >= model.registers or (trips and factor * lanes > trips):
            break
        if (cycles := in_turns(body, core, factor)) * _WORTH_A_DOUBLING < best:
            chosen, best = factor, cycles
    if chosen == 1:
        return f"LLVM can vectorize it, and then {no_gain(plain / lanes, best / lanes)}"
    return Interleaving(chosen, chosen * live + model.reserved > model.registers)
