"""plan-arena: give each temporary limb a place in one block of memory, by liveness.

Needs: a plan, in its final order.
Leaves: an offset for each temporary. Two that are live together never overlap, but a transform
takes over the place of an operand that dies in it.
"""

from __future__ import annotations

from collections import defaultdict, deque
from dataclasses import replace

from ren.ir.plan import Launch, Limb, LimbOp, Plan
from ren.ir.plan_check import ALIGNMENT
from ren.passes.forms import Form
from ren.passes.ring.step import Step

REST = 6
"""Launches for which a freed place stays empty, so that another thread can start its next
launch without waiting for the last reader."""
BATCH_REST = 16
"""The same before a launch that may join a batch, which runs long and waits for all its places."""


def footprint(limb: Limb) -> int:
    """Limbs that lay a multiple of 4096 bytes apart would fight over the same cache sets."""
    size = -(-limb.ring.nbytes // ALIGNMENT) * ALIGNMENT
    return size + 5 * ALIGNMENT if size >= 4096 else size


def _operands(launch: Launch) -> list[Limb]:
    """Those that a launch is done with, entry by entry, before it writes there: it ends in its
    transform, and reads them in order."""
    if [*launch.stores.values()] != [launch.transform] or launch.transform != len(launch.code) - 1:
        return []
    others = {instr.limb for instr in launch.code if instr.op is not LimbOp.READ}
    return [limb for limb in launch.reads if limb not in others]


def plan_arena(plan: Plan) -> Plan:
    last_use = {
        limb: step
        for step, launch in enumerate(plan.launches)
        for limb in (*launch.stores, *launch.reads)
    }
    offsets: dict[Limb, int] = {}
    resting: deque[Limb] = deque()
    free: defaultdict[int, deque[Limb]] = defaultdict(deque)
    end = 0
    for step, launch in enumerate(plan.launches):
        while resting and last_use[resting[0]] + REST < step:
            limb = resting.popleft()
            free[footprint(limb)].append(limb)
        dying = [limb for limb in launch.reads if limb in offsets and last_use[limb] == step]
        for limb in launch.stores:
            if launch.once or limb in plan.results:
                continue
            dead = free[footprint(limb)]
            if operand := next((it for it in _operands(launch) if it in dying), None):
                offsets[limb] = offsets[operand]  # A long limb then fits the second-level cache.
                dying.remove(operand)
            elif dead and not launch.only_lifts:
                offsets[limb] = offsets[dead.pop()]  # The last freed is the likeliest to be cached.
            elif dead and last_use[dead[0]] + BATCH_REST < step:
                offsets[limb] = offsets[dead.popleft()]
            else:
                offsets[limb], end = end, end + footprint(limb)
        resting += dying
        resting += (limb for limb in launch.stores if limb in offsets and last_use[limb] == step)
    return replace(plan, offsets=offsets)


STEP = Step.on(Form.PLAN, plan_arena, needs="split-limbs")
