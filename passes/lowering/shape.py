"""What a kernel is specialised on: a launch, less its prime, its limbs and its scalars."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container
from functools import lru_cache
from hashlib import sha256
from typing import NamedTuple

from ren.ir.plan import LIFTS, TRANSFORMS, Launch, Limb, LimbOp, Plan
from ren.runtime.widths import Reach, Vectors, Width, reach, width_for


def raw_limbs(plan: Plan, vectors: Vectors) -> set[Limb]:
    """The temporaries that can stay unreduced doubles: nothing reads them as integers."""
    lifted = {it.limb for launch in plan.launches for it in launch.code if it.op in LIFTS}
    in_doubles = (it for it in plan.launches if width_for(it.ring.q, vectors).element == "f64")
    return {limb for launch in in_doubles for limb in launch.stores} - lifted - plan.results


def fingerprint(*parts: object) -> str:
    return sha256(repr(parts).encode()).hexdigest()[:16]


class Step(NamedTuple):
    op: LimbOp
    args: tuple[int, ...]
    reach: Reach | None = None
    raw: bool = False


_step = lru_cache(maxsize=4096)(Step)
"""A long program has few distinct ones, and shapes that share them compare at once."""


class Shape(NamedTuple):
    width: Width
    n: int
    word: str
    code: tuple[Step, ...]
    stores: tuple[int, ...]
    raw_stores: frozenset[int] = frozenset()
    """Which of the stores, by number, are of raw limbs."""

    @staticmethod
    def of(launch: Launch, vectors: Vectors, raw: Container[Limb] = ()) -> Shape:
        ring = launch.ring
        width = width_for(ring.q, vectors)
        code = [
            _step(op, args, reach(width, limb.ring.q, ring.q))
            if limb and op in LIFTS
            else _step(op, args, None, limb in raw)
            for op, args, limb, _ in launch.code
        ]
        stores, word = tuple(launch.stores.values()), f"i{ring.dtype.bits}"
        raw_stores = frozenset([i for i, limb in enumerate(launch.stores) if limb in raw])
        return Shape(width, ring.n, word, tuple(code), stores, raw_stores)

    @property
    def name(self) -> str:
        """Of its kernel. It is the same in every program and process."""
        kind = "map" if self.transform is None else self.code[self.transform].op.value
        return f"{kind}_{self.width}${fingerprint(self[:-1], sorted(self.raw_stores))}"

    @property
    def word_bytes(self) -> int:
        return int(self.word[1:]) // 8

    @property
    def transform(self) -> int | None:
        return next((i for i, step in enumerate(self.code) if step.op in TRANSFORMS), None)

    def products(self) -> dict[int, list[tuple[int, ...]]]:
        """The largest sums of nothing but products, whose parts have no other use."""
        uses = Counter([*self.stores, *(arg for step in self.code for arg in step.args)])
        sums: dict[int, list[tuple[int, ...]]] = {}
        for place, (op, args, *_) in enumerate(self.code):
            if op is LimbOp.MUL:
                sums[place] = [args]
            elif op is LimbOp.ADD and all(arg in sums and uses[arg] == 1 for arg in args):
                sums[place] = sums.pop(args[0]) + sums.pop(args[1])
        return sums
