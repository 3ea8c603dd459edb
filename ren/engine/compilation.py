"""From a program at any stage to something that runs on a device."""

from __future__ import annotations

from ren.backends.job import Job, Source
from ren.device import Device, Executable
from ren.engine.schedule import OPTIMIZED_STEPS, PLAN_STEPS, TWELVE_STEPS, step_named
from ren.errors import RenError
from ren.ir.function import Function
from ren.ir.plan import Plan
from ren.support.collector import collector_paused
from ren.support.progress import progress, showing_progress


def plan_for(source: Source, *, optimize: bool = True) -> Plan:
    """Run the steps that `source` has not been through. One that already has changes nothing."""
    from ren.engine.shortcut import SHORTCUT, STORAGE_STEPS, is_kernelized
    from ren.passes.limb import PASSES
    from ren.passes.limb.kernel_code import UnsupportedKernel
    from ren.passes.limb.split_limbs import split_limbs
    from ren.passes.limb.step import PlanStep

    if isinstance(source, Plan):
        return source
    if not isinstance(source, Function):
        raise RenError("this program is already lowered for a CPU; start from its ring IR")
    for name in OPTIMIZED_STEPS if optimize else TWELVE_STEPS:
        progress(name)
        if name == STORAGE_STEPS[0]:
            source = source.rewritten(SHORTCUT.run)
            if is_kernelized(source.root):
                break
        source = source.rewritten(step_named(name).run)
    progress("split-limbs")
    try:
        plan = split_limbs(source)
    except UnsupportedKernel as error:
        culprit = error.node or source.root
        raise source.error_at(culprit, f"cannot compile this kernel: {error}") from None
    passes = {info.name: info for info in PASSES}
    for name in PLAN_STEPS if optimize else ():
        progress(name)
        step = passes[name].resolve()
        assert isinstance(step, PlanStep)
        plan = step.run(plan)
    return plan


def job_for(source: Source, *, optimize: bool = True) -> Job:
    key = f"{source.digest()} {optimize}" if isinstance(source, Function) else None
    return Job(source, lambda: plan_for(source, optimize=optimize), key)


def compile_for(device: str, source: Source, *, optimize: bool = True) -> Executable:
    backend = Device.open(device)
    with collector_paused(), showing_progress(f"@{source.name}"):
        return backend.compile(job_for(source, optimize=optimize))
