"""hoist-constants: mark the launches that read only constants, to be run once, at load.

Needs: a plan (split-limbs has run).
Leaves: those launches first, marked `once`. No arena.
"""

from __future__ import annotations

from dataclasses import replace

from ren.ir.plan import InputRow, Limb, Plan
from ren.passes.forms import Form
from ren.passes.ring.step import Step


def hoist_constants(plan: Plan) -> Plan:
    lasting: set[Limb] = set()

    def is_constant(limb: Limb) -> bool:
        if isinstance(limb.source, InputRow):
            return limb.source.position in plan.constant_inputs
        return limb.source is not None or limb in lasting

    once, each_call = [], []
    for launch in plan.launches:
        # A result is in fresh storage at every call, so it has to be written at every call.
        if all(map(is_constant, launch.reads)) and plan.results.isdisjoint(launch.stores):
            lasting.update(launch.stores)
            once.append(replace(launch, once=True))
        else:
            each_call.append(launch)
    return replace(plan, launches=(*once, *each_call), offsets={})


STEP = Step.on(Form.PLAN, hoist_constants, needs="split-limbs")
