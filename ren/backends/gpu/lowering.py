"""The kernels of text that is lowered for a GPU."""

from __future__ import annotations

from ren.backends.gpu.kernel_facts import parameters_of, workgroup_size
from ren.backends.job import Lowered
from ren.backends.low_program import find_entry
from ren.dialects.locations import error_at
from ren.dialects.low import ops
from ren.dialects.low.descriptors import layout_of
from ren.errors import RenError
from ren.passes.gpu.dispatch import PARAMETERS, dispatches_of


def dispatched_kernels(program: Lowered) -> list[ops.KernelOp]:
    """In the order of the manifest's. A driver would start one that does not fit its dispatch."""
    (module, manifest, is_for_gpu), kernels = program, []
    if not is_for_gpu:
        advice = "start from its ring IR, or lower it with ring-to-low{target=gpu}"
        raise RenError(f"@{manifest.name} is lowered for a CPU; {advice}")
    for cost in manifest.kernels:
        if not isinstance(kernel := find_entry(module, cost.name), ops.KernelOp):
            raise error_at(kernel, f"@{cost.name} is dispatched, so it must be a low.kernel.def")
        kernels.append(kernel)
    for number, threads in dict.fromkeys((it.kernel, it.threads) for it in dispatches_of(manifest)):
        kernel = kernels[number]
        given = [layout_of(value.type).element for value in parameters_of(kernel)]
        if given != [*PARAMETERS.values()] or workgroup_size(kernel) != (threads, 1, 1):
            wanted = f"take {', '.join(PARAMETERS.values())}, in workgroups of {threads} threads"
            raise error_at(kernel, f"@{kernel.sym_name} is dispatched, so it must {wanted}")
    return kernels
