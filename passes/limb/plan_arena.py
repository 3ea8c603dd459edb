"""plan-arena: give each temporary limb a place in one block of memory, by liveness.

Needs: a plan, in its final order.
Leaves: an offset for each temporary. Two that are live together never overlap.
"""

from __future__ import annotations

from collections import defaultdict, deque
from dataclasses import replace

from ren.ir.plan import Limb, Plan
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
        for limb in launch.stores:
            if launch.once or limb in plan.results:
                continue
            dead = free[footprint(limb)]
            if dead and not launch.only_lifts:
                offsets[limb] = offsets[dead.pop()]  # The last freed is the likeliest to be cached.
            elif dead and last_use[dead[0]] + BATCH_REST < step:
                offsets[limb] = offsets[dead.popleft()]
            else:
                offsets[limb], end = end, end + footprint(limb)
        touched = (*launch.reads, *launch.stores)
        resting.extend(limb for limb in touched if limb in offsets and last_use[limb] == step)
    return replace(plan, offsets=offsets)


STEP = Step.on(Form.PLAN, plan_arena, needs="split-limbs")
