"""A plan as a table of launches for a CPU."""

from __future__ import annotations

from array import array
from collections.abc import Callable

from ren.ir.plan import Launch, LimbOp, Plan
from ren.passes.limb.plan_arena import footprint
from ren.passes.lowering.addresses import AddressMap, dependencies
from ren.passes.lowering.record import Kernel
from ren.passes.lowering.shape import Shape, raw_limbs
from ren.runtime.manifest import HEADER_WORDS, KernelCost, Manifest, Patch
from ren.runtime.widths import Vectors


def _cost(name: str, shape: Shape, launch: Launch) -> KernelCost:
    n, transforms = shape.n, int(shape.transform is not None)
    products = n * sum(step.op in (LimbOp.MUL, LimbOp.SCALE) for step in shape.code)
    products += transforms * n // 2 * (n.bit_length() - 1)
    moved = (len(launch.reads) + len(launch.stores)) * launch.ring.nbytes
    return KernelCost(name, shape.width.element, transforms, products, moved)


def lower_plan(plan: Plan, vectors: Vectors, kernel_for: Callable[[Shape], Kernel]) -> Manifest:
    addresses, raw = AddressMap(plan), raw_limbs(plan, vectors)
    used: dict[Shape, tuple[int, Kernel, KernelCost]] = {}
    words = [0] * (HEADER_WORDS * len(plan.launches))
    patches: list[Patch] = []
    for number, (launch, waits) in enumerate(zip(plan.launches, dependencies(plan), strict=True)):
        shape = Shape.of(launch, vectors, raw)
        if not (found := used.get(shape)):
            kernel = kernel_for(shape)
            found = used[shape] = len(used), kernel, _cost(kernel.name, shape, launch)
        record = len(words)
        found[1].layout.fill(launch, addresses, words, patches)
        header = found[0], record, len(words), len(words) + len(waits)
        words[HEADER_WORDS * number : HEADER_WORDS * (number + 1)] = header
        words += waits
    transformed = [footprint(limb) for it in plan.launches if it.transform for limb in it.stores]
    return addresses.manifest(
        plan.name,
        scratch=max(transformed, default=0),
        setup=sum(launch.once for launch in plan.launches),
        end=len(plan.launches),
        kernels=tuple(cost for _, _, cost in used.values()),
        launches=array("Q", words),
        patches=tuple(patches),
    )
