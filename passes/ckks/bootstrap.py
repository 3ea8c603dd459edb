"""A bootstrap, as two functions of ordinary ops. The modulus is raised between them.

The first puts each value into a coefficient, as a fraction of the last prime. Raising adds whole
multiples of that prime. The second brings the coefficients back to the slots, and there a function
with period 1 removes those multiples.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from math import ceil, floor, gcd, isqrt, log2, pi, prod, sqrt

import numpy as np

from ren.circuits import expressions
from ren.circuits.constants import MAX_INTEGER, Array, Constant, Diagonals, repeated
from ren.circuits.graph import Graph, Value
from ren.circuits.keys import FROM_SPARSE, TO_SPARSE, Key, keys_of
from ren.circuits.types import Kind, Vector
from ren.passes.ckks.lower_linear import by_diagonals
from ren.passes.ckks.lower_polynomials import ckks_lower_polynomials
from ren.passes.ckks.manage_levels import with_levels
from ren.scheme import bootstrapping, fourier
from ren.scheme.approximation import interpolate
from ren.scheme.bootstrapping import DEGREE, LOW_LEVELS, RATIO, REACH, SQUARINGS
from ren.scheme.encoding import period_of
from ren.scheme.params import Params, Tier

_FEW_DIAGONALS, _FEW_LEVELS = 8, 2
_MOST_FOLDS = 3


def _multiplier(params: Params, bound: float) -> int:
    """The matrices divide by the largest bound, so that all bounds share their plaintexts."""
    return floor(params.largest_bound / bound)


def to_coefficients(params: Params, bound: float) -> Graph:
    """From level 0 down to its last prime, in the levels of `Tier.LOW`."""
    low, slots = params.tiers[Tier.LOW], params.bootstrap_slots
    layers = bootstrapping.split(slots, LOW_LEVELS)
    wanted = low.moduli[0] / RATIO / params.largest_bound * sqrt(slots) / low.scales[0]
    factor = wanted * low.scales[-1] / params.scales[0]
    x = Value.argument(0, Vector(slots, True))
    multiplier = _multiplier(params, bound)
    shift = (multiplier // MAX_INTEGER).bit_length()  # A larger constant would spend a level.
    y = x.times(multiplier >> shift).times(1 << shift)
    for matrix in _scaled(fourier.factors(layers), factor, low.scales[:0:-1]):
        y = _times(y, matrix, slots, saves_keys=True)
    return with_levels(Graph("to_coefficients", (x,), (y,), params=low), [LOW_LEVELS])


def to_values(params: Params, is_complex: bool, bound: float) -> Graph:
    """From the raised modulus down to the top level, in the levels of `Tier.HIGH`."""
    high, slots = params.tiers[Tier.HIGH], params.bootstrap_slots
    has_room = bootstrapping.has_room_for_both(params.n, slots)
    x = Value.argument(0, Vector(params.slots, True))
    halves = _to_slots(x, params, has_room)
    size = params.largest_bound / _multiplier(params, bound)
    first = _fraction(halves + _conjugate(halves), size)
    if has_room:
        rows = np.repeat([[1j, -1], [-1, 1j]], slots, axis=1)
        y = by_diagonals(first - _conjugate(first), rows, [0, slots])
    elif not is_complex:
        y = (first - _conjugate(first)).times(1j)
    else:
        second = _fraction((_conjugate(halves) - halves).times(1j), size)
        y = first.times(1j) - second + _conjugate(first.times(1j) + second)
    graph = ckks_lower_polynomials(Graph("to_values", (x,), (y,), params=high))
    return with_levels(graph, [high.depth])


def residual(params: Params) -> Graph:
    """A bootstrap's result less its operand. It is the very error, so `decrypt` can check that."""
    vector = Vector(params.bootstrap_slots, True)
    result, operand = (
        Value.argument(place, vector._replace(level=level))
        for place, level in enumerate((params.depth, 0))
    )
    lowered = Value(Kind.ADJUST, [result], level=1).apply(Kind.RESCALE)
    return Graph("residual", (result, operand), (lowered - operand,), params=params)


@lru_cache(maxsize=8)
def bootstrap_keys(params: Params) -> tuple[Key, ...]:
    """For complex values. Real ones need no others."""
    if not params.bootstrap:
        return ()
    graphs = [(Tier.LOW, to_coefficients(params, 1)), (Tier.HIGH, to_values(params, True, 1))]
    found = {key.whole._replace(tier=tier) for tier, graph in graphs for key in keys_of(graph)}
    return TO_SPARSE, FROM_SPARSE, *sorted(found)


def _conjugate(x: Value) -> Value:
    return x.apply(Kind.CONJUGATE)


def _sum_of_periods(x: Value, slots: int) -> Value:
    """It leaves only the coefficients that hold values. Rotations of one operand share most of
    their work, so a few at a time are faster than one, for the price of more keys."""
    copies = x.type.length // slots
    rounds = ceil(log2(copies) / _MOST_FOLDS)
    for bits in bootstrapping.split(copies, rounds):
        period = x.type.length >> bits
        turned = (x.apply(Kind.ROTATE, period * each) for each in range(1, 1 << bits))
        x = sum(turned, x).cast(period, True)
    return x


def _to_slots(x: Value, params: Params, spreads: bool) -> Value:
    """Each coefficient over twice the reach, in a real or an imaginary part. With `spreads`, the
    imaginary parts are also the real parts of a second period."""
    slots, scales = params.bootstrap_slots, params.tiers[Tier.HIGH].scales[::-1]
    x = _sum_of_periods(x, slots)
    layers = bootstrapping.split(slots, bootstrapping.high_levels(params.n, slots))
    found = params.moduli[0] * params.slots / sqrt(slots) / scales[0]
    inverses = [fourier.inverse(each) for each in reversed(fourier.factors(layers))]
    *first, last = _scaled(inverses, 1 / (2 * REACH * found), scales[: len(layers)])
    saves_keys = len(layers) > _FEW_LEVELS
    for matrix in first:
        x = _times(x, matrix, slots, saves_keys)
    if spreads:
        last = {at: np.kron([1, -1j], repeated(row, slots)) for at, row in last.items()}
    return _times(x, last, slots * (1 + spreads), saves_keys)


def _scaled(
    matrices: Sequence[fourier.Matrix], factor: float, scales: Sequence[float]
) -> list[fourier.Matrix]:
    """With their product times `factor`. One with a longer period has more coefficients to be
    rounded, so it is encoded larger."""
    shares = [len(each[0]) ** 0.25 / scale for each, scale in zip(matrices, scales, strict=True)]
    common = (factor / prod(shares)) ** (1 / len(shares))
    return [
        {offset: row * (share * common) for offset, row in matrix.items()}
        for matrix, share in zip(matrices, shares, strict=True)
    ]


def _times(x: Value, matrix: fourier.Matrix, length: int, saves_keys: bool) -> Value:
    rows: dict[int, Array] = {}
    for offset, row in matrix.items():
        rows[offset % x.type.length] = rows.get(offset % x.type.length, 0) + row
    whole = repeated(np.array([*rows.values()]), length)
    if len(rows) <= _FEW_DIAGONALS or not saves_keys:
        return by_diagonals(x, whole, [*rows])
    # More baby steps would be a little faster, but each has a key, and keys fill most memory.
    baby = gcd(*rows) * period_of(isqrt(len(rows)))
    return x.apply(Kind.DIAGONALS, Diagonals(Constant(whole), tuple(rows), baby))


def _fraction(x: Value, size: float) -> Value:
    """For `x = (whole + value / RATIO) / REACH`, a number with `-size * value / 2` as its imaginary
    part. With `z = exp(1j*t)`, that of `(z - shift)^2` is `sin(2t) - 2*shift*sin(t)`, and the right
    shift makes this a multiple of `t` up to the fifth order."""
    nodes = 2 * pi / RATIO * np.cos(np.array([1, 3]) * pi / 10)
    once, twice = np.linalg.solve(np.sin(np.outer(nodes, [1, 2])), nodes)
    radius = sqrt(-twice * size * RATIO / (4 * pi))
    speed = 2 * pi * REACH / 2**SQUARINGS
    cosine, sine = (interpolate(f, (-speed, speed), DEGREE) for f in (np.cos, np.sin))
    z = expressions.chebyshev(x, (cosine + 1j * sine) * radius**2**-SQUARINGS)
    shifted = expressions.power(z, 2**SQUARINGS).plus(radius * once / (2 * twice))
    return shifted * shifted
