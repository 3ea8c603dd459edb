"""order-limbs: finish one limb of the results before starting on the next.

Needs: a plan (split-limbs has run).
Leaves: each launch just before its first reader, so that what it wrote is still in cache.
No arena.
"""

from __future__ import annotations

from dataclasses import replace
from itertools import zip_longest

from ren.ir.plan import Launch, Plan, depths, writers
from ren.ir.walk import postorder
from ren.passes.forms import Form
from ren.passes.ring.step import Step


def order_limbs(plan: Plan) -> Plan:
    writer, depth = writers(plan.launches), depths(plan.launches)

    def producers(launch: Launch) -> list[Launch]:
        """The longest chain first: whatever waited for it would have left the cache."""
        found = [writer[limb] for limb in launch.reads if limb in writer]
        return sorted(found, key=depth.__getitem__, reverse=True)

    rows = zip_longest(*[output.limbs for output in plan.outputs])
    order = postorder([writer[limb] for row in rows for limb in row if limb], producers)
    order.sort(key=lambda launch: not launch.once)
    return replace(plan, launches=tuple(order), offsets={})


STEP = Step.on(Form.PLAN, order_limbs, needs="split-limbs")
