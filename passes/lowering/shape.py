"""What a kernel is specialised on: a launch, less its prime, its limbs and its scalars."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from ren.ir.plan import LIFTS, TRANSFORMS, Launch, LimbOp
from ren.passes.lowering.widths import Reach, Vectors, Width, reach, width_for


class Step(NamedTuple):
    op: LimbOp
    args: tuple[int, ...]
    reach: Reach | None = None


class Shape(NamedTuple):
    width: Width
    n: int
    word: str
    code: tuple[Step, ...]
    stores: tuple[int, ...]

    @staticmethod
    def of(launch: Launch, vectors: Vectors) -> Shape:
        ring = launch.ring
        width = width_for(ring.q, vectors)
        code = [
            Step(op, args, reach(width, limb.ring.q, ring.q) if limb and op in LIFTS else None)
            for op, args, limb, _ in launch.code
        ]
        return Shape(width, ring.n, f"i{ring.dtype.bits}", tuple(code), (*launch.stores.values(),))

    @property
    def transform(self) -> int | None:
        return next((i for i, step in enumerate(self.code) if step.op in TRANSFORMS), None)

    def products(self) -> dict[int, list[tuple[int, ...]]]:
        """The largest sums of nothing but products, whose parts have no other use."""
        uses = Counter([*self.stores, *(arg for step in self.code for arg in step.args)])
        sums: dict[int, list[tuple[int, ...]]] = {}
        for place, (op, args, _) in enumerate(self.code):
            if op is LimbOp.MUL:
                sums[place] = [args]
            elif op is LimbOp.ADD and all(arg in sums and uses[arg] == 1 for arg in args):
                sums[place] = sums.pop(args[0]) + sums.pop(args[1])
        return sums
