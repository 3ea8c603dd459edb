"""The errors of the bootstraps behind a ciphertext, which travel with it for `decrypt` to check.

A value out of a bootstrap's range comes back as another, and nothing in the result shows that. But
the operand and the result can be subtracted at level 0, and so the secret key can see it.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import reduce
from math import hypot
from secrets import randbelow, randbits
from typing import NamedTuple

from ren.passes.ckks.combinations import Combination
from ren.poly import Poly, realize
from ren.ring import Domain
from ren.scheme.noise import bootstrap_deviation
from ren.scheme.params import Params

NAME_BITS = 63
MOST_APART = 16
"""So many are summed into one, which is never summed again."""
_LEAST_WEIGHT = 1 << 20


class Residual(NamedTuple):
    parts: tuple[Poly, ...]
    """A ciphertext at level 0."""
    is_complex: bool
    """If not, its imaginary parts are the operand's noise, and say nothing."""
    deviation: float
    """Of a real part, if the values were in range."""
    names: frozenset[int]
    """A random number for each bootstrap that it covers."""

    @staticmethod
    def of(
        parts: Sequence[Poly], params: Params, is_complex: bool, bound: float | None
    ) -> Residual:
        deviation = bootstrap_deviation(params, bound, params.bootstrap_slots)
        return Residual(tuple(parts), is_complex, deviation, frozenset([randbits(NAME_BITS)]))


def is_deviation(size: float) -> bool:
    """Of a residual that came from outside."""
    return 2.0**-200 < size < 2.0**200


def merged(given: Iterable[Residual]) -> tuple[Residual, ...]:
    """Few that cover the same bootstraps."""
    kept: list[Residual] = []
    covered: set[int] = set()
    for each in sorted(given, key=lambda each: -len(each.names)):
        if not each.names <= covered:
            kept.append(each)
            covered |= each.names
    found = [each for each in kept if len(each.names) > 1]
    for is_complex in (False, True):
        single = [each for each in kept if len(each.names) == 1 and each.is_complex == is_complex]
        while len(single) >= MOST_APART:
            found.append(_sum(single[:MOST_APART]))
            del single[:MOST_APART]
        found += single
    return tuple(found)


def _sum(terms: Sequence[Residual]) -> Residual:
    """The weights give each term about the same say. They are random, lest two errors cancel."""
    unit = _LEAST_WEIGHT * max(each.deviation for each in terms)
    weights = [least + randbelow(least) for least in (round(unit / it.deviation) for it in terms)]
    nodes = ([part._held_in(Domain.NTT)._graph for part in each.parts] for each in terms)
    weighted = map(Combination.times, map(Combination.of, nodes), weights)
    realize(polys := tuple(map(Poly, reduce(Combination.plus, weighted).parts())))
    deviation = hypot(*(weight * it.deviation for weight, it in zip(weights, terms, strict=True)))
    names = frozenset().union(*(each.names for each in terms))
    return Residual(polys, terms[0].is_complex, deviation, names)
