"""A whole plan as `low` functions and a manifest."""

from __future__ import annotations

from ren.ir.plan import Launch, LimbOp, Plan
from ren.passes.limb.plan_arena import footprint
from ren.passes.lowering.addresses import AddressMap, dependencies
from ren.passes.lowering.kernels import Kernels
from ren.passes.lowering.launcher import Launcher
from ren.passes.lowering.shape import Shape, raw_limbs
from ren.runtime.manifest import HEADER_WORDS, KernelCost, Manifest


def _cost(name: str, shape: Shape, launch: Launch) -> KernelCost:
    n, transforms = shape.n, int(shape.transform is not None)
    products = n * sum(step.op in (LimbOp.MUL, LimbOp.SCALE) for step in shape.code)
    products += transforms * n // 2 * (n.bit_length() - 1)
    moved = (len(launch.reads) + len(launch.stores)) * launch.ring.nbytes
    return KernelCost(name, shape.width.element, transforms, products, moved)


def lower_plan(plan: Plan, kernels: Kernels, name: str, *, describe: bool) -> Manifest:
    """Adds the kernels and the entry `name` to the emitter's module.

    With `describe`, the manifest also goes into the entry's attributes.
    """
    addresses, raw = AddressMap(plan), raw_limbs(plan, kernels.vectors)
    used: dict[str, tuple[int, KernelCost]] = {}
    headers: list[int] = []
    words: list[int] = []
    start = HEADER_WORDS * len(plan.launches)
    for launch, waits in zip(plan.launches, dependencies(plan), strict=True):
        kernel = kernels.get(shape := Shape.of(launch, kernels.vectors, raw))
        if kernel.name not in used:
            used[kernel.name] = len(used), _cost(kernel.name, shape, launch)
        record = kernel.layout.fill(launch, addresses)
        here = start + len(words)
        headers += used[kernel.name][0], here, here + len(record), here + len(record) + len(waits)
        words += record + waits
    transformed = [footprint(limb) for it in plan.launches if it.transform for limb in it.stores]
    manifest = Manifest(
        name,
        plan.inputs,
        tuple(output.label for output in plan.outputs),
        tuple(addresses.tables),
        workspace=addresses.workspace,
        scratch=max(transformed, default=0),
        lasting=addresses.lasting,
        setup=sum(launch.once for launch in plan.launches),
        end=len(plan.launches),
        kernels=tuple(cost for _, cost in used.values()),
        launches=headers + words,
    )
    launcher = Launcher(kernels.emitter, list(used), name)
    launcher.shared(manifest.shared_symbol)
    launcher.in_order(name, manifest.symbol, manifest.to_data() if describe else None)
    return manifest
