"""fuse-launches: join launches, so that values stay in registers and inputs are read once.

Needs: a plan (split-limbs has run).
Leaves: elementwise work, lifts and permutations inside a transform's first or last stage where
they fit, and launches that read the same limbs as one with several outputs. A factor of a sum of
scaled terms is in theirs. No arena.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from ren.ir.plan import Code, Launch, Limb, LimbOp, Plan, depths, readers
from ren.passes.forms import Form
from ren.passes.limb.fold_factors import fold_factors
from ren.passes.ring.materialize_shared import MAX_READS
from ren.passes.ring.step import Step

MAX_STREAMS = 32
"""More arrays than this in one loop defeat the cache's prefetcher and its ways."""
MAX_CODE = 200
MAX_BESIDE_TRANSFORM = 8
"""A transform's outer stages repeat what is fused into them for each of up to 16 registers."""


def fuse_launches(plan: Plan) -> Plan:
    # Permutations feed pairs of sums; they have one reader only once the pairs are merged.
    launches = _absorb_producers(plan.launches, plan.results, transforms=False)
    launches = _merge_siblings(launches)
    launches = _absorb_producers(launches, plan.results, transforms=True)
    return replace(plan, launches=tuple(map(fold_factors, launches)), offsets={})


def _joined(parts: Sequence[Launch], kept: Sequence[Launch]) -> Launch:
    """One launch that does the work of `parts`, and stores what those in `kept` do."""
    code = Code()
    values: dict[Limb, int] = {}
    for part in parts:
        values.update(code.inline(part, values))
    stores = {limb: values[limb] for launch in kept for limb in launch.stores}
    return Launch(parts[0].ring, code.finish(), stores, parts[0].once)


def _fits(parts: Sequence[Launch]) -> bool:
    """Whether they can be one launch. Each but the last is read by the last."""
    transforms = sum(part.transform is not None for part in parts)
    size = sum(len(part.code) for part in parts) - len(parts) + 1
    if transforms:
        return transforms == 1 and size <= MAX_BESIDE_TRANSFORM + 1
    streams = sum(len(part.reads) for part in parts) - len(parts) + 1
    return size <= MAX_CODE and streams <= max(MAX_READS, len(parts[-1].reads))


def _absorb_producers(
    launches: Sequence[Launch], results: frozenset[Limb], *, transforms: bool
) -> list[Launch]:
    """Move each launch whose limbs have one reader into that reader."""
    users = readers(launches)
    movable: dict[Limb, Launch] = {}
    kept: dict[Launch, None] = {}
    for launch in launches:
        parts = [launch]
        producers = {movable[limb]: None for limb in launch.reads if limb in movable}
        gathered = {it.limb for it in launch.code if it.op is not LimbOp.READ} if producers else ()
        for producer in producers:
            plain = producer.stores.keys().isdisjoint(gathered)
            if plain and producer.once == launch.once and _fits([producer, *parts]):
                parts.insert(-1, producer)
                del kept[producer]
        fused = _joined(parts, [launch]) if len(parts) > 1 else launch
        kept[fused] = None
        is_private = len({user for limb in fused.stores for user in users[limb]}) == 1
        if (
            is_private
            and results.isdisjoint(fused.stores)
            and (transforms or fused.transform is None)
        ):
            movable.update(dict.fromkeys(fused.stores, fused))
    return list(kept)


def _merge_siblings(launches: Sequence[Launch]) -> list[Launch]:
    """Launches at one depth cannot depend on each other, so merging them makes no cycle."""
    depth = depths(launches)
    groups: list[list[Launch]] = []
    last_readers: defaultdict[object, dict[Limb, list[Launch]]] = defaultdict(dict)
    for launch in sorted(launches, key=lambda launch: (not launch.once, depth[launch])):
        if launch.transform is not None or len(launch.code) == 1:
            groups.append([launch])
            continue
        last_reader = last_readers[depth[launch], launch.ring, launch.once]
        candidates = {id(g): g for limb in launch.reads if (g := last_reader.get(limb))}.values()
        group = next((g for g in candidates if _gains_by_joining(g, launch)), None)
        if group is None:
            groups.append(group := [])
        group.append(launch)
        last_reader.update(dict.fromkeys(launch.reads, group))
    return [_joined(group, group) if len(group) > 1 else group[0] for group in groups]


def _gains_by_joining(group: list[Launch], launch: Launch) -> bool:
    read = {limb for member in group for limb in member.reads}
    shared = len(read.intersection(launch.reads))
    members = [*group, launch]
    streams = len(read) + len(launch.reads) - shared + sum(len(m.stores) for m in members)
    size = sum(len(member.code) for member in members)
    return 4 * shared >= len(launch.reads) and streams <= MAX_STREAMS and size <= MAX_CODE


STEP = Step.on(Form.PLAN, fuse_launches, needs="split-limbs")
