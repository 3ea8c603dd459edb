"""order-limbs: finish one limb of the results before starting on the next.

Needs: a plan (split-limbs has run).
Leaves: each launch just before its first reader, so that what it wrote is still in cache;
but launches that only lift the same limbs stand together, a few at a time, so that a CPU can run
them in one pass over those limbs. No arena.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import replace
from itertools import zip_longest
from math import ceil

from ren.ir.plan import Launch, Plan, depths, writers
from ren.ir.walk import postorder
from ren.passes.forms import Form
from ren.passes.ring.step import Step
from ren.runtime.widths import word_bits

MAX_TOGETHER = 16
"""More gain little, and need more memory and leave other threads waiting."""


def order_limbs(plan: Plan) -> Plan:
    writer, depth = writers(plan.launches), depths(plan.launches)

    def producers(launch: Launch) -> list[Launch]:
        """The longest chain first: whatever waited for it would have left the cache."""
        found = [writer[limb] for limb in launch.reads if limb in writer]
        return sorted(found, key=depth.__getitem__, reverse=True)

    rows = zip_longest(*[output.limbs for output in plan.outputs])
    order = postorder([writer[limb] for row in rows for limb in row if limb], producers)
    order = _lifts_together(order)
    order.sort(key=lambda launch: not launch.once)
    return replace(plan, launches=tuple(order), offsets={})


def _lifts_together(order: list[Launch]) -> list[Launch]:
    """Each joins an earlier one with the same reads, so all that it needs is ready there. The
    groups are of even size, as a small last one would fetch those limbs for little."""
    kinds = {it: (it.reads, word_bits(it.ring.q)) for it in order if it.only_lifts}
    sizes = {kind: ceil(n / ceil(n / MAX_TOGETHER)) for kind, n in Counter(kinds.values()).items()}
    groups: list[list[Launch]] = []
    latest: defaultdict[object, list[Launch]] = defaultdict(list)
    for launch in order:
        group = latest[kind] if (kind := kinds.get(launch)) else []
        if kind and len(group) == sizes[kind]:
            group = latest[kind] = []
        if not group:
            groups.append(group)
        group.append(launch)
    # Primes of one length are in one width class on any processor.
    return [it for group in groups for it in sorted(group, key=lambda it: it.ring.q.bit_length())]


STEP = Step.on(Form.PLAN, order_limbs, needs="split-limbs")
