"""Where each limb and table lies, and which launches must wait for which."""

from __future__ import annotations

from collections import defaultdict, deque
from functools import cached_property
from typing import Any

from ren.ir.op import Operand, Scalar
from ren.ir.plan import DenseRow, InputRow, Launch, Limb, MonomialRow, Plan
from ren.passes.limb.plan_arena import footprint
from ren.runtime.manifest import Exponent, Manifest
from ren.runtime.tables import Table

Address = tuple[int, int]
"""A number in the array of base pointers, and bytes from there."""
PREFETCHED_LIMBS = 2
_RECENT = 12
"""For about this many launches, what was touched is still in some cache."""


class AddressMap:
    """Numbers the base pointers as `Manifest` says. With no arena, no memory is reused."""

    def __init__(self, plan: Plan) -> None:
        first_output = len(plan.inputs)
        workspace = first_output + len(plan.outputs)
        self._first_table = workspace + 2
        self._plan = plan
        self.tables: dict[tuple[Table, Operand | None], int] = {}
        """Each with the operand that is its exponent, if one is."""
        self.workspace = self.lasting = 0
        self._written: dict[Limb, Address] = {
            limb: (first_output + position, row * limb.ring.nbytes)
            for position, output in enumerate(plan.outputs)
            for row, limb in enumerate(output.limbs)
        }
        for launch in plan.launches:
            for limb in launch.stores:
                if launch.once:
                    self._written[limb] = workspace + 1, self.lasting
                    self.lasting += footprint(limb)
                elif limb not in self._written:
                    offset = plan.offsets.get(limb, self.workspace)
                    self._written[limb] = workspace, offset
                    self.workspace = max(self.workspace, offset + footprint(limb))

    def of_limb(self, limb: Limb) -> Address:
        ring, source = limb.ring, limb.source
        if isinstance(source, InputRow):
            return source.position, source.row * ring.nbytes
        if isinstance(source, MonomialRow):
            exponent = source.exponent % (2 * ring.n)
            return self.of_table(Table("monomial", ring.n, f"i{ring.dtype.bits}", ring.q, exponent))
        if isinstance(source, DenseRow):
            return self.of_table(
                Table("dense", ring.n, f"i{ring.dtype.bits}", words=source.words.hex())
            )
        return self._written[limb]

    def of_table(self, table: Table, operand: Operand | None = None) -> Address:
        return self._first_table + self.tables.setdefault((table, operand), len(self.tables)), 0

    def of_indices(self, table: Table, exponent: Scalar) -> Address:
        if isinstance(exponent, Operand):
            return self.of_table(table._replace(exponent=1), exponent)
        return self.of_table(table._replace(exponent=exponent))

    def manifest(self, name: str, **rest: Any) -> Manifest:
        """With all that the addresses tell, once the records are filled."""
        operands = enumerate(operand for _, operand in self.tables)
        return Manifest(
            name,
            self._plan.inputs,
            tuple(output.label for output in self._plan.outputs),
            tuple(table for table, _ in self.tables),
            workspace=self.workspace,
            lasting=self.lasting,
            exponents=tuple(Exponent(table, it.position) for table, it in operands if it),
            **rest,
        )

    def of_upcoming(self, launch: Launch, number: int) -> Address:
        """A limb that a transform may as well fetch into the cache while it computes."""
        return self.of_limb(self._upcoming.get((launch, number)) or next(iter(launch.stores)))

    @cached_property
    def _upcoming(self) -> dict[tuple[Launch, int], Limb]:
        """Elementwise launches wait on memory and transforms do not, so the inputs of each are
        dealt out to the transforms just before it. A transform's own operand is fetched by the
        launch before it, if that is a transform too."""
        dealt = {}
        idle: deque[tuple[Launch, int]] = deque(maxlen=_RECENT * PREFETCHED_LIMBS)
        last_used: dict[Limb, int] = {}
        launches = self._plan.launches
        for step, launch in enumerate(launches):
            for limb in launch.reads:
                idle_for = step - last_used.get(limb, -_RECENT)
                if launch.transform is None:
                    if limb.source and idle_for >= _RECENT and idle:
                        dealt[idle.pop()] = limb
                elif idle_for > 2 and (slot := (launches[step - 1], 0)) in idle:
                    idle.remove(slot)
                    dealt[slot] = limb
                last_used[limb] = step
            if not launch.only_lifts:  # A batch writes too much for any of it to stay near.
                last_used.update(dict.fromkeys(launch.stores, step))
            if launch.transform is not None:
                idle.extend((launch, number) for number in range(PREFETCHED_LIMBS))
        return dealt


def dependencies(plan: Plan) -> list[list[int]]:
    """For each launch, the earlier ones that write what it reads, or use the memory it writes."""
    grain = min((limb.ring.nbytes for limb in plan.offsets), default=1)
    spans = {limb: (start, start + limb.ring.nbytes) for limb, start in plan.offsets.items()}
    writer: dict[Limb, int] = {}
    users: defaultdict[Limb, list[int]] = defaultdict(list)
    tenants: defaultdict[int, list[Limb]] = defaultdict(list)  # By which grain they touch.
    found = []
    for number, launch in enumerate(plan.launches):
        waits = {writer[limb] for limb in launch.reads if limb in writer}
        for limb in launch.stores:
            if limb in spans:
                start, end = spans[limb]
                for cell in range(start // grain, (end - 1) // grain + 1):
                    staying = [limb]
                    for old in tenants[cell]:
                        old_start, old_end = spans[old]
                        if old_start < end and start < old_end:
                            waits.update(users[old])
                        if old_start < start or end < old_end:
                            staying.append(old)
                    tenants[cell] = staying
            if not launch.once:
                writer[limb] = number
        for limb in (*launch.reads, *launch.stores):
            if limb in spans:
                users[limb].append(number)
        found.append(sorted(waits, reverse=True))
    return found
