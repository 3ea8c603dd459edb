"""Arithmetic modulo a prime on vectors, with a range analysis that places the reductions.

Every value carries a bound that holds for each prime of its width class. An operation first
reduces whichever operand it could not otherwise handle exactly, and then bounds its result.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import reduce
from typing import Any, NamedTuple

from xdsl.ir import SSAValue

from ren.passes.lowering.columns import WordTerm
from ren.passes.lowering.emitter import Emitter, Lanes
from ren.runtime.widths import PrimeWords, Reach, Width

Factor = Sequence[SSAValue]
"""The vectors of `Width.factor`."""


class Lazy(NamedTuple):
    """Lanes that are congruent to the residues, and no larger than `bound`."""

    lanes: SSAValue
    bound: Any


class Field(ABC):
    def __init__(
        self, emitter: Emitter, width: Width, lanes: int, word: str, record: SSAValue
    ) -> None:
        """`record` points to the launch's words, which start with its `PrimeWords`."""
        self.width = width
        self.lanes = Lanes(emitter, width.lane, lanes)
        self.words = self.lanes.of(word)
        self._record = record

    def record_word(self, position: int, lanes: Lanes | None = None) -> SSAValue:
        """One of the launch's words, in every lane."""
        lanes = lanes or self.lanes
        wide = lanes.of("i64", 1)
        return lanes.splat(
            lanes.of(lanes.element, 1).cast(wide.table(self._record, position), wide)
        )

    def prime_word(self, name: str) -> SSAValue:
        return self.record_word(PrimeWords._fields.index(name))

    def claim(self, lanes: SSAValue, bound: Any) -> Lazy:
        """Every bound is stated through here."""
        emitter = self.lanes.emitter
        if emitter.checked:
            emitter.perform(f"assert.{self.lanes.of('i1').suffix}", self._is_within(lanes, bound))
        return Lazy(lanes, bound)

    @abstractmethod
    def _is_within(self, lanes: SSAValue, bound: Any) -> SSAValue: ...

    @abstractmethod
    def residue(self, lanes: SSAValue) -> Lazy:
        """Lanes that hold a `Width.residue`."""

    @abstractmethod
    def from_words(self, words: SSAValue) -> Lazy: ...

    @abstractmethod
    def lift(self, words: SSAValue, reach: Reach) -> Lazy: ...

    @abstractmethod
    def to_words(self, value: Lazy) -> SSAValue: ...

    @abstractmethod
    def add(self, a: Lazy, b: Lazy) -> Lazy: ...

    @abstractmethod
    def sub(self, a: Lazy, b: Lazy) -> Lazy: ...

    @abstractmethod
    def scale(self, a: Lazy, factor: Factor) -> Lazy: ...

    @abstractmethod
    def dot(self, pairs: Sequence[tuple[Lazy, Lazy]]) -> Lazy:
        """The sum of the products, reduced as few times as the lanes allow."""

    @abstractmethod
    def sum_of_words(self, terms: Sequence[WordTerm], others: Sequence[Lazy]) -> Lazy:
        """Plus the others. For the classes to which `Width.cut` gives a cut."""

    @abstractmethod
    def make_room(self, a: Lazy, b: Lazy) -> tuple[Lazy, Lazy]:
        """Such that `scale` can take their sum and their difference as they are."""

    @abstractmethod
    def settle(self, value: Lazy) -> Lazy:
        """Small enough that two more doublings need no reduction, if a reduction can do that."""

    @abstractmethod
    def widest(self, bounds: Sequence[Any]) -> Any: ...

    def combine(self, terms: Sequence[tuple[Lazy, Factor]]) -> Lazy:
        """The sum of the values times their factors."""
        return reduce(self.add, (self.scale(*term) for term in terms))

    def neg(self, a: Lazy) -> Lazy:
        return self.sub(self.residue(self.lanes.const(0)), a)

    def select(self, mask: SSAValue, a: Lazy, b: Lazy) -> Lazy:
        return self.claim(
            self.lanes("select", mask, a.lanes, b.lanes), self.widest([a.bound, b.bound])
        )

    def butterfly(self, x: Lazy, y: Lazy, factor: Factor) -> tuple[Lazy, Lazy]:
        x, y = self.make_room(x, self.scale(y, factor))
        return self.add(x, y), self.sub(x, y)

    def last_butterfly(self, x: Lazy, y: Lazy, factor: Factor) -> tuple[Lazy, Lazy]:
        """For results that will be made canonical."""
        return self.butterfly(x, y, factor)

    def twisted_butterfly(
        self, x: Lazy, for_x: Factor, y: Lazy, for_y: Factor
    ) -> tuple[Lazy, Lazy]:
        """With a factor for each."""
        return self.butterfly(self.scale(x, for_x), y, for_y)

    def inverse_butterfly(self, x: Lazy, y: Lazy, factor: Factor) -> tuple[Lazy, Lazy]:
        x, y = self.make_room(x, y)
        return self.add(x, y), self.scale(self.sub(x, y), factor)
