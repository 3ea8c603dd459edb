"""A plan as a table of dispatches for a GPU."""

from __future__ import annotations

from array import array
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from ren.ir.plan import Plan
from ren.passes.gpu.batches import Wave, plan_offsets, plan_waves
from ren.passes.gpu.dispatch import MAX_RECORDS, Dispatch
from ren.passes.lowering.addresses import AddressMap
from ren.passes.lowering.record import RecordLayout
from ren.passes.lowering.shape import Shape
from ren.runtime.manifest import KernelCost, Manifest, Patch


class Kernel(NamedTuple):
    cost: KernelCost
    """For one limb."""
    threads: int
    workgroups: int


class Passes(NamedTuple):
    """The kernels that do a launch, one after the other, on the same record."""

    kernels: list[Kernel]
    layout: RecordLayout


class _DispatchTable:
    def __init__(self, passes_for: Callable[[Shape], Passes], addresses: AddressMap) -> None:
        self._passes_for, self._addresses = passes_for, addresses
        self.used: dict[KernelCost, int] = {}
        self.dispatches: list[Dispatch] = []
        self.records: list[int] = []
        self.patches: list[Patch] = []

    def add(self, wave: Wave) -> None:
        """A wave takes one step, or two if a transform in it has a second pass."""
        first_step = self.dispatches[-1].step + 1 if self.dispatches else 0
        added = []
        for shape, batch in wave.items():
            kernels, layout = self._passes_for(shape)
            for start in range(0, len(batch), MAX_RECORDS):
                part = batch[start : start + MAX_RECORDS]
                first = len(self.records)
                for launch in part:
                    layout.fill(launch, self._addresses, self.records, self.patches)
                where = len(part), first, 8 * (len(self.records) - first) // len(part)
                for step, (cost, threads, workgroups) in enumerate(kernels, start=first_step):
                    number = self.used.setdefault(cost, len(self.used))
                    added.append(Dispatch(step, number, threads, workgroups, *where))
        self.dispatches += sorted(added)


def lower_plan_for_gpu(plan: Plan, passes_for: Callable[[Shape], Passes]) -> Manifest:
    setup = plan_waves([launch for launch in plan.launches if launch.once])
    each_call = plan_waves([launch for launch in plan.launches if not launch.once])
    addresses = AddressMap(replace(plan, offsets=plan_offsets(each_call, plan.results)))
    table = _DispatchTable(passes_for, addresses)
    for wave in setup:
        table.add(wave)
    setup_count = len(table.dispatches)
    for wave in each_call:
        table.add(wave)
    start = len(Dispatch._fields) * len(table.dispatches)
    headers = [each._replace(first_word=start + each.first_word) for each in table.dispatches]
    return addresses.manifest(
        plan.name,
        scratch=0,
        setup=setup_count,
        end=len(table.dispatches),
        kernels=tuple(table.used),
        launches=array("Q", [word for header in headers for word in header] + table.records),
        patches=tuple(patch._replace(word=start + patch.word) for patch in table.patches),
    )
