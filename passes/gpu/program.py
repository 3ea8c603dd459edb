"""A whole plan as GPU kernels and a table of dispatches."""

from __future__ import annotations

from dataclasses import replace

from ren.dialects.low.attributes import Word, to_attribute
from ren.ir.plan import Plan
from ren.passes.gpu.batches import Wave, plan_offsets, plan_waves
from ren.passes.gpu.dispatch import MAX_RECORDS, Dispatch
from ren.passes.gpu.kernels import GpuKernels
from ren.passes.lowering.addresses import AddressMap
from ren.runtime.manifest import KernelCost, Manifest


class _DispatchTable:
    def __init__(self, kernels: GpuKernels, addresses: AddressMap) -> None:
        self._kernels, self._addresses = kernels, addresses
        self.used: dict[KernelCost, int] = {}
        self.dispatches: list[Dispatch] = []
        self._records: list[int] = []

    def add(self, wave: Wave) -> None:
        """A wave takes one step, or two if a transform in it has a second pass."""
        first_step = self.dispatches[-1].step + 1 if self.dispatches else 0
        added = []
        for shape, batch in wave.items():
            kernels, layout = self._kernels.get(shape)
            for start in range(0, len(batch), MAX_RECORDS):
                part = batch[start : start + MAX_RECORDS]
                records = [layout.fill(launch, self._addresses) for launch in part]
                where = len(records), len(self._records), 8 * len(records[0])
                self._records += (word for record in records for word in record)
                for step, (cost, threads, workgroups) in enumerate(kernels, start=first_step):
                    number = self.used.setdefault(cost, len(self.used))
                    added.append(Dispatch(step, number, threads, workgroups, *where))
        self.dispatches += sorted(added)

    def words(self) -> list[int]:
        size = len(Dispatch._fields) * len(self.dispatches)
        headers = [each._replace(first_word=size + each.first_word) for each in self.dispatches]
        return [word for header in headers for word in header] + self._records


def lower_plan_for_gpu(plan: Plan, kernels: GpuKernels, name: str, *, describe: bool) -> Manifest:
    """Adds the kernels to the emitter's module.

    With `describe`, an entry `name` follows them, which does nothing but hold the manifest.
    """
    setup = plan_waves([launch for launch in plan.launches if launch.once])
    each_call = plan_waves([launch for launch in plan.launches if not launch.once])
    addresses = AddressMap(replace(plan, offsets=plan_offsets(each_call, plan.results)))
    table = _DispatchTable(kernels, addresses)
    for wave in setup:
        table.add(wave)
    setup_count = len(table.dispatches)
    for wave in each_call:
        table.add(wave)
    manifest = Manifest(
        name,
        plan.inputs,
        tuple(output.label for output in plan.outputs),
        tuple(addresses.tables),
        workspace=addresses.workspace,
        scratch=0,
        lasting=addresses.lasting,
        setup=setup_count,
        end=len(table.dispatches),
        kernels=tuple(table.used),
        launches=table.words(),
    )
    if describe:
        with kernels.emitter.function(name, {}, public=True):
            pass
        entry = kernels.emitter.module.body.block.last_op
        assert entry is not None
        entry.properties["abi"] = to_attribute([Word("command_program"), manifest.to_data()])
    return manifest
