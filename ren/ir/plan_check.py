"""Checks a plan's order and its arena. It shares no code with the passes that choose them."""

from __future__ import annotations

from bisect import bisect_left, insort

from ren.ir.plan import InputRow, Launch, Limb, LimbOp, Plan

ALIGNMENT = 64
MAX_PADDING = 4096


def plan_fault(plan: Plan) -> tuple[Launch, str] | None:
    """The first launch that breaks a rule, and how."""
    lasting: set[Limb] = set()
    written: set[Limb] = set()
    for launch in plan.launches:
        for limb in launch.reads:
            if limb.source is None and limb not in written:
                return launch, "reads a limb before it is written"
            if launch.once and not _is_constant(limb, plan, lasting):
                return launch, "runs once, but reads a limb that changes from call to call"
        written.update(launch.stores)
        if launch.once:
            lasting.update(launch.stores)
            if not plan.results.isdisjoint(launch.stores):
                return launch, "runs once, so it cannot write a result"
    return _arena_fault(plan) if plan.offsets else None


def _is_constant(limb: Limb, plan: Plan, lasting: set[Limb]) -> bool:
    if isinstance(limb.source, InputRow):
        return limb.source.position in plan.constant_inputs
    return limb.source is not None or limb in lasting


def _arena_fault(plan: Plan) -> tuple[Launch, str] | None:
    last_use = {
        limb: launch for launch in plan.launches for limb in (*launch.stores, *launch.reads)
    }
    live: list[tuple[int, int]] = []
    room = sum(limb.ring.nbytes + MAX_PADDING for limb in plan.offsets)

    def extent(limb: Limb) -> tuple[int, int]:
        return plan.offsets[limb], plan.offsets[limb] + limb.ring.nbytes

    for launch in plan.launches:
        touched = (*launch.stores, *launch.reads)
        dying = [limb for limb in touched if limb in plan.offsets and last_use[limb] is launch]
        for limb in launch.stores:
            if (limb in plan.offsets) == (launch.once or limb in plan.results):
                return launch, "must have an offset for each temporary that it writes, and no other"
            if limb in plan.offsets:
                start, end = extent(limb)
                if not 0 <= start < room or start % ALIGNMENT:
                    return launch, f"has offset {start}; it must be a multiple of 64 below {room}"
                replaced = [it for it in dying if it is not limb and extent(it) == (start, end)]
                if replaced and _may_replace(launch, replaced[0]):
                    dying.remove(replaced[0])
                    continue
                before = bisect_left(live, (end, 0))
                if before and live[before - 1][1] > start:
                    return launch, f"writes at offset {start}, over a limb that is still needed"
                insort(live, (start, end))
        for limb in dying:
            del live[bisect_left(live, extent(limb))]
    return None


def _may_replace(launch: Launch, limb: Limb) -> bool:
    """A transform has read each entry of a plain operand by the time that it writes there."""
    is_plain = all(instr.op is LimbOp.READ for instr in launch.code if instr.limb is limb)
    return is_plain and [*launch.stores.values()] == [launch.transform] == [len(launch.code) - 1]
