"""A plan as a table of launches for a CPU."""

from __future__ import annotations

from array import array
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ren.ir.plan import Launch, LimbOp, Plan
from ren.passes.limb.plan_arena import footprint
from ren.passes.lowering.addresses import AddressMap, dependencies
from ren.passes.lowering.record import Kernel, RecordLayout
from ren.passes.lowering.shape import Shape, raw_limbs
from ren.runtime.manifest import HEADER_WORDS, KernelCost, Manifest, Patch
from ren.runtime.widths import Vectors


def _cost(name: str, shape: Shape, batch: Sequence[Launch]) -> KernelCost:
    n, transforms, launch = shape.n, int(shape.transform is not None), batch[0]
    products = n * len(batch) * sum(step.op in (LimbOp.MUL, LimbOp.SCALE) for step in shape.code)
    products += transforms * n // 2 * (n.bit_length() - 1)
    moved = (len(launch.reads) + len(batch) * len(launch.stores)) * launch.ring.nbytes
    return KernelCost(name, shape.width.element, transforms, products, moved)


class _Batch(NamedTuple):
    """Launches of the plan that are one launch of the table."""

    shape: Shape
    launches: list[Launch]
    waits: set[int]
    """For earlier batches."""

    def takes(self, shape: Shape, launch: Launch) -> bool:
        first = self.launches[0]
        is_alike = shape.batched and shape == self.shape and launch.once == first.once
        return is_alike and [it.limb for it in launch.code] == [it.limb for it in first.code]


def _batches(plan: Plan, vectors: Vectors) -> list[_Batch]:
    raw, batches, batch_of = raw_limbs(plan, vectors), list[_Batch](), list[int]()
    for launch, earlier in zip(plan.launches, dependencies(plan), strict=True):
        shape, waits = Shape.of(launch, vectors, raw), {batch_of[number] for number in earlier}
        if batches and batches[-1].takes(shape, launch) and len(batches) - 1 not in waits:
            batches[-1].launches.append(launch)
            batches[-1].waits.update(waits)
        else:
            batches.append(_Batch(shape, [launch], waits))
        batch_of.append(len(batches) - 1)
    return batches


def lower_plan(plan: Plan, vectors: Vectors, kernel_for: Callable[[Shape], Kernel]) -> Manifest:
    addresses, batches = AddressMap(plan), _batches(plan, vectors)
    used: dict[tuple[Shape, int], tuple[int, RecordLayout, KernelCost]] = {}
    words = [0] * (HEADER_WORDS * len(batches))
    patches: list[Patch] = []
    for number, (shape, launches, waits) in enumerate(batches):
        if not (found := used.get((shape, len(launches)))):
            name, layout = kernel_for(shape)
            found = used[shape, len(launches)] = len(used), layout, _cost(name, shape, launches)
        record = len(words)
        if shape.batched:
            found[1].fill_batch(launches, addresses, words, patches)
        else:
            found[1].fill(launches[0], addresses, words, patches)
        header = found[0], record, len(words), len(words) + len(waits)
        words[HEADER_WORDS * number : HEADER_WORDS * (number + 1)] = header
        words += sorted(waits, reverse=True)
    transformed = [footprint(limb) for it in plan.launches if it.transform for limb in it.stores]
    return addresses.manifest(
        plan.name,
        scratch=max(transformed, default=0),
        setup=sum(batch.launches[0].once for batch in batches),
        end=len(batches),
        kernels=tuple(cost for _, _, cost in used.values()),
        launches=array("Q", words),
        patches=tuple(patches),
    )
