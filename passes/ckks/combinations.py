"""Sums of scaled products, which wait until they are needed and are then one pass over memory."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

from ren.ir import Node, Op, formulas
from ren.ir.formulas import Parts
from ren.passes.ckks import routines
from ren.ring import RingSpec

MOST_TERMS = 8
"""All of their operands are live at once."""


class Term(NamedTuple):
    factors: tuple[Parts, ...]
    """None for a number, a ciphertext or a plaintext alone, or a ciphertext times either."""
    real: int = 1
    imaginary: int = 0


class Combination(NamedTuple):
    terms: tuple[Term, ...]

    @staticmethod
    def of(*factors: Parts) -> Combination:
        return Combination((Term(factors),))

    def plus(self, other: Combination) -> Combination:
        if len(self.terms) + len(other.terms) <= MOST_TERMS:
            return Combination(self.terms + other.terms)
        shorter, longer = sorted((self, other), key=lambda each: len(each.terms))
        return Combination.of(longer.parts()).plus(shorter)

    def times(self, real: int, imaginary: int = 0) -> Combination:
        scaled = (
            Term(factors, a * real - b * imaginary, a * imaginary + b * real)
            for factors, a, b in self.terms
        )
        return Combination(tuple(scaled))

    def within(self, ring: RingSpec) -> Combination:
        """Without its other limbs."""

        def cut(term: Term) -> Term:
            factors = ([poly.to_ring(ring) for poly in each] for each in term.factors)
            return term._replace(factors=tuple(factors))

        return Combination(tuple(map(cut, self.terms)))

    def parts(self) -> Parts:
        first, *rest = self.terms
        if len(first.factors) == 1 and first[1:] == (1, 0):
            if not rest:
                return first.factors[0]
            # A clear term leaves the other parts where they are.
            if len(first.factors[0]) > 1 and all(len(p) == 1 for it in rest for p in it.factors):
                head = Combination((Term((first.factors[0][:1],)), *rest))
                return [*head.parts(), *first.factors[0][1:]]
        slots: list[_Slot] = []
        arguments: list[Parts | int] = []
        for factors, real, imaginary in self.terms:
            weights = [(real, False)] if real or not imaginary else []
            for weight, is_imaginary in weights + [(imaginary, True)] * bool(imaginary):
                sign = weight if abs(weight) == 1 else 0
                slots.append(_Slot(len(factors), sign, is_imaginary))
                arguments += [*factors] if sign else [*factors, weight]
        return routines.call(combine, _Shape(tuple(slots)), *arguments)


class _Slot(NamedTuple):
    factors: int
    sign: int
    """Its weight, or 0 if that is an operand."""
    is_imaginary: bool


@dataclass(frozen=True)
class _Shape(routines.Static):
    slots: tuple[_Slot, ...]


def combine(shape: _Shape, *arguments: Any) -> Parts:
    """The arguments are each slot's factors and then its weight. `X^(n/2)` is `i` in every slot."""
    given, like = iter(arguments), next(each for each in arguments if isinstance(each, list))[0]
    sums: dict[bool, Parts] = {False: (), True: ()}
    for count, sign, is_imaginary in shape.slots:
        factors = [next(given) for _ in range(count)]
        term = reduce(_product, factors) if factors else [like.constant_like(1)]
        term = term if sign else routines.scale(term, next(given))
        join = routines.subtract if sign < 0 else routines.add
        sums[is_imaginary] = join(sums[is_imaginary], term)
    turned = [part.apply(Op.ROTATE, arg=like.known_ring.n // 2) for part in sums[True]]
    return routines.add(sums[False], turned)


def _product(x: Parts, y: Sequence[Node]) -> Parts:
    return formulas.tensor(*x, *y) if len(y) > 1 else [part * y[0] for part in x]
