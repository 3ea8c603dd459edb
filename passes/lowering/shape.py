"""What a kernel is specialised on: a launch, less its prime, its limbs and its scalars."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container
from functools import lru_cache
from hashlib import sha256
from operator import add
from typing import NamedTuple

from ren.ir.op import Scalar, run_and_place
from ren.ir.plan import LIFTS, TRANSFORMS, Launch, Limb, LimbOp, Plan
from ren.passes.lowering.arithmetics import width_of
from ren.runtime.widths import DOUBLE_BITS, Reach, Vectors, Width, reach


def raw_limbs(plan: Plan, vectors: Vectors) -> set[Limb]:
    """The temporaries that can stay unreduced doubles: nothing reads them as integers."""
    written, as_integers = set[Limb](), set[Limb | None]()
    for launch in plan.launches:
        if width_of(launch, vectors).element == "f64":
            written.update(launch.stores)
            as_integers.update(it.limb for it in launch.code if it.op in LIFTS)
        else:
            as_integers.update(launch.reads)
    return written - as_integers - plan.results


def fingerprint(*parts: object) -> str:
    return sha256(repr(parts).encode()).hexdigest()[:16]


class Step(NamedTuple):
    op: LimbOp
    args: tuple[int, ...]
    reach: Reach | None = None
    raw: bool = False
    cut: int = 0
    """`Width.cut`, for the words that a lift reads."""
    run: int = 0
    """Of a spread."""


_step = lru_cache(maxsize=4096)(Step)
"""A long program has few distinct ones, and shapes that share them compare at once."""


@lru_cache(maxsize=8192)
def _lift(op: LimbOp, width: Width, source: int, prime: int) -> Step:
    cut = width.cut(source.bit_length()) if op is LimbOp.LIFT else 0
    return _step(op, (), reach(width, source, prime), False, cut)


def _run(op: LimbOp, scalar: Scalar | None) -> int:
    return run_and_place(scalar)[0] if op is LimbOp.SPREAD and isinstance(scalar, int) else 0


class Sum(NamedTuple):
    """The places of a sum's terms, by kind."""

    products: list[int]
    scaled: list[int]
    others: list[int]


class Shape(NamedTuple):
    width: Width
    n: int
    word: str
    code: tuple[Step, ...]
    stores: tuple[int, ...]
    raw_stores: frozenset[int] = frozenset()
    """Which of the stores, by number, are of raw limbs."""
    batched: bool = False
    """On a CPU its kernel runs several launches, which read the same limbs, in one pass."""

    @staticmethod
    def of(launch: Launch, vectors: Vectors, raw: Container[Limb] = ()) -> Shape:
        ring = launch.ring
        width = width_of(launch, vectors)
        if launch.only_lifts and width.element in ("i52", "f64"):  # One batch takes more primes.
            width = width._replace(bits=max(width.bits, DOUBLE_BITS))
        code = [
            _lift(op, width, limb.ring.q, ring.q)
            if limb and op in LIFTS
            else _step(op, args, None, limb in raw, 0, _run(op, scalar))
            for op, args, limb, scalar in launch.code
        ]
        stores, word = tuple(launch.stores.values()), f"i{ring.dtype.bits}"
        raw_stores = frozenset([i for i, limb in enumerate(launch.stores) if limb in raw])
        return Shape(width, ring.n, word, tuple(code), stores, raw_stores, launch.only_lifts)

    @property
    def name(self) -> str:
        """Of its kernel. It is the same in every program and process."""
        kind = "lift" if any(step.op in LIFTS for step in self.code) else "map"
        kind = kind if self.transform is None else self.code[self.transform].op.value
        return f"{kind}_{self.width}${fingerprint(self[:5], sorted(self.raw_stores), self.batched)}"

    @property
    def word_bytes(self) -> int:
        return int(self.word[1:]) // 8

    @property
    def transform(self) -> int | None:
        return next((i for i, step in enumerate(self.code) if step.op in TRANSFORMS), None)

    def sums(self) -> dict[int, Sum]:
        """The largest sums whose parts have no other use. A lone product is a sum too."""
        uses = Counter([*self.stores, *(arg for step in self.code for arg in step.args)])
        sums: dict[int, Sum] = {}
        for place, (op, args, *_) in enumerate(self.code):
            if op is LimbOp.MUL:
                sums[place] = Sum([place], [], [])
            elif op is LimbOp.SCALE:
                sums[place] = Sum([], [place], [])
            elif op is LimbOp.ADD:
                left, right = (
                    sums.pop(arg) if arg in sums and uses[arg] == 1 else Sum([], [], [arg])
                    for arg in args
                )
                sums[place] = Sum(*map(add, left, right))
        return sums
