"""The noise model: each op's rounding and key-switching errors, carried to the results.

Bounds that take the worst of each op are useless after a few products. So random errors of the
right sizes are drawn instead, and pushed through the ops on the actual values. That is exact about
what cancels and what grows, as in a Chebyshev recurrence.

A decrypted value is the mean of its copies in the slots. Taking that mean commutes with every op,
so a value's error is followed only at its *reach*: the longest period of anything computed from it.
"""

from __future__ import annotations

from collections.abc import Sequence
from math import prod, sqrt
from typing import NamedTuple

import numpy as np
from numpy.polynomial.chebyshev import chebval

from ren.circuits.constants import Array, padded, repeated
from ren.circuits.evaluation import diagonal_sum, flow, slots_of
from ren.circuits.graph import Graph, Value
from ren.circuits.types import Kind, Vector
from ren.scheme.bootstrapping import MIN_BOUND, checked_bound, has_room_for_both
from ren.scheme.noise import (
    HIDING,
    SECRET_KEY_VARIANCE,
    bootstrap_noise,
    public_key_variance,
    rounding_variance,
    value_deviation,
)
from ren.scheme.params import Params
from ren.scheme.security import ERROR_DEVIATION

TRIALS = 16
_TAIL = 8.0
"""Deviations. A Gaussian passes 6 once in 10^9 draws, and the rest allows for the estimate."""
_LEEWAY = 1.125
"""A bootstrap keeps its precision this far past its bound."""
_RIPPLE = (0, 0, 0, 0, 0, -1)
"""The shape of its bias, as a Chebyshev series: it is exact up to the fifth order."""
_BLIND_SLOTS = 256
_HOPELESS = 2.0**600
"""In the place of a variance that overflowed."""
_EPSILON = 2.0**-52
_SIGNS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], 1) * 2.0 - 1
"""Eight for each byte."""


def worst_error(deviation: float) -> float:
    """Of a decrypted value, with the noise that `decrypt` adds."""
    return _TAIL * sqrt(1 + HIDING**2) * deviation


def scale_of(type_: Vector, params: Params) -> float:
    assert type_.level is not None
    scale = params.scales[type_.level]
    return scale * scale if type_.squared else scale


def constant_scale(value: Value, params: Params) -> float:
    """At which an op's constant is encoded."""
    scale = scale_of(value.type, params)
    return scale if value.kind is Kind.ADD_PLAIN else scale / scale_of(value.src[0].type, params)


def fresh_variance(params: Params) -> float:
    """Of a coefficient of a new ciphertext, over the square of its scale."""
    return max(public_key_variance(params), SECRET_KEY_VARIANCE) / params.scales[-1] ** 2


def _key_variance(params: Params, level: int) -> float:
    """Of the digits times the key's errors, over the special modulus."""
    moduli, special = params.rings[level].moduli, prod(params.special)
    digits = (prod(moduli[at : at + params.digit]) for at in range(0, len(moduli), params.digit))
    return sum((digit / special) ** 2 for digit in digits) / 12 * params.n * ERROR_DEVIATION**2


def _last_spread(params: Params) -> float:
    """What a bootstrap adds whatever its bound is: the rounding of its last ops."""
    return bootstrap_noise(params, MIN_BOUND)[0]


class _Noisy(NamedTuple):
    slots: Array
    """By case and slot."""
    errors: Array
    """By trial, case and slot."""


def _power(values: Array) -> Array:
    return np.asarray(values.real**2 + values.imag**2)


def simulated_variances(
    graph: Graph,
    params: Params,
    arguments: Sequence[Array],
    variances: Sequence[float],
    trials: int = TRIALS,
) -> list[Array]:
    """Of each result's errors, by case and value. `variances` are like `fresh_variance`."""
    return _variances(graph, _Simulation(graph, params, arguments, variances, trials))


def bootstraps_deviation(graph: Graph, params: Params, arguments: Sequence[Array]) -> float:
    """Of the worst result, if only its bootstraps erred. A larger scale does not lower that."""
    variances = _variances(graph, _BootstrapsAlone(graph, params, arguments, (), TRIALS))
    return sqrt(np.max([each.max() for each in variances]))


def inherited_noise(graph: Graph, params: Params, arguments: Sequence[Array]) -> tuple[float, ...]:
    """Of each result, if only its arguments erred, and as new ciphertexts do."""
    variances = _variances(graph, _ArgumentsAlone(graph, params, arguments, (), TRIALS))
    pairs = zip(graph.results, variances, strict=True)
    return tuple(deviation_of(result, each.max(), params) for result, each in pairs)


def _variances(graph: Graph, simulation: _Simulation) -> list[Array]:
    found, wanted = {}, set(graph.results)
    with np.errstate(all="ignore"):
        for value, (_, errors) in flow(graph, simulation.step):
            if value in wanted:
                errors = _at_reach(errors, value.type.period)[..., : value.type.length]
                found[value] = _power(errors if value.type.is_complex else errors.real).mean(0)
    return [found[result] for result in graph.results]


def blind_noise(graph: Graph, params: Params, noises: Sequence[float], is_deep: bool) -> float:
    """Of a graph's one result, given its arguments' noise, if their values are from -1 to 1.

    In a deep computation the gains of many products multiply, and no value stays large in them all.
    So there the values get the size of their geometric mean, which is 1/2.
    """
    rng, types = np.random.default_rng(0), [arg.type for arg in graph.args]
    cases = -(-_BLIND_SLOTS // graph.period)
    arguments = [np.sin(rng.uniform(-np.pi, np.pi, (cases, each.length))) for each in types]
    if is_deep:
        arguments = [each / (2 * sqrt(np.square(each).mean())) for each in arguments]
    variances = [
        (noise / value_deviation(1, 1, each.length, each.is_complex)) ** 2
        for noise, each in zip(noises, types, strict=True)
    ]
    (found,) = simulated_variances(graph, params, arguments, variances, trials=1)
    return deviation_of(graph.results[0], found.mean(), params)


def deviation_of(result: Value, variance: float, params: Params) -> float:
    """`decrypt` believes no result to be less noisy than a new ciphertext, though `x - x` is."""
    vector = result.type
    least = value_deviation(SECRET_KEY_VARIANCE, scale_of(vector, params), *vector[:2])
    return max(sqrt(variance if variance < _HOPELESS else _HOPELESS), least)


def _at_reach(errors: Array, reach: int) -> Array:
    if errors.shape[-1] <= reach:
        return repeated(errors, reach)
    return np.asarray(errors.reshape(*errors.shape[:-1], -1, reach).mean(-2))


class _Simulation:
    def __init__(
        self,
        graph: Graph,
        params: Params,
        arguments: Sequence[Array],
        variances: Sequence[float],
        trials: int,
    ) -> None:
        self._params, self._arguments, self._variances = params, arguments, variances
        self._shape = trials, len(arguments[0])
        self._rng = np.random.default_rng(0)
        self._reach = {value: value.type.period for value in graph.values}
        for value in reversed(graph.values):
            for source in value.src:
                self._reach[source] = max(self._reach[source], self._reach[value])

    def _drawn(self, variance: Array | float, period: int) -> Array:
        """Complex errors. Only their variance matters, so they are the cheapest to draw."""
        size = prod(self._shape) * period
        octets = np.frombuffer(self._rng.bytes(-(-size // 4)), np.uint8)
        signs = _SIGNS.take(octets, 0).reshape(-1)[: 2 * size].reshape(*self._shape, -1)
        errors = signs.view(complex)
        errors *= np.sqrt(variance / 2)
        return errors

    def step(self, value: Value, operands: list[_Noisy]) -> _Noisy:
        reach = self._reach[value]
        if value.kind is Kind.ARG:
            slots = padded(self._arguments[value.arg[0]], value.type.length)
            errors: Array = np.zeros((*self._shape, reach), complex)
        else:
            slots = slots_of(value, [each.slots for each in operands])
            near = [each._replace(errors=_at_reach(each.errors, reach)) for each in operands]
            errors = self._carried(value, near)
        if spread := self._spread(value):
            doubles = _EPSILON**2 * _power(slots).mean(-1, keepdims=True)
            errors = errors + self._drawn(2 * reach * spread + doubles, reach)
        if (encoded := self._encoded(value, operands, slots)) is not None:
            errors = errors + repeated(self._drawn(encoded, value.type.period), reach)
        return _Noisy(slots, errors)

    def _carried(self, value: Value, operands: list[_Noisy]) -> Array:
        """What becomes of the operands' errors."""
        errors, reach = operands[0].errors, self._reach[value]
        match value.kind:
            case Kind.MUL:
                (x, dx), (y, dy) = operands
                # The errors' own product need not average out over the copies.
                copies = self._params.slots / reach
                squares = _power(dx).mean(0) * _power(dy).mean(0) * copies**2
                linear = repeated(x, reach) * dy + repeated(y, reach) * dx
                return np.asarray(linear + self._drawn(squares, reach))
            case Kind.ADD_PLAIN | Kind.CAST:
                return errors
            case Kind.BOOTSTRAP:
                return self._bootstrapped(value, operands[0])
            case Kind.DIAGONALS:
                rows = padded(value.arg.rows.array, value.type.length)
                rotated = np.array(value.arg.offsets) % value.arg.baby > 0
                gain = repeated(_power(rows[rotated]).sum(0), reach)
                scale = scale_of(value.src[0].type, self._params)
                switch = 2 * reach * _key_variance(self._params, value.level) / scale**2
                own = self._drawn(gain * switch, reach)
                return np.asarray(diagonal_sum(rows, value.arg.offsets, errors) + own)
        return slots_of(value, [each.errors for each in operands])

    def _bootstrapped(self, value: Value, operand: _Noisy) -> Array:
        """It takes the mean of the copies that it has no slots for."""
        reach = self._reach[value]
        errors = repeated(
            _at_reach(operand.errors, min(reach, self._params.bootstrap_slots)), reach
        )
        noisy = (repeated(operand.slots, reach) + errors) / checked_bound(value.arg)
        errors = errors + self._sine_errors(value, noisy)
        has_room = has_room_for_both(self._params.n, self._params.bootstrap_slots)
        if not (value.type.is_complex or has_room):
            noisy, errors = noisy.real, errors.real + 0j
        # Noise can take a value out of range, even in the padding. That is the end of it.
        return np.where(np.maximum(abs(noisy.real), abs(noisy.imag)) > _LEEWAY, np.inf, errors)

    def _sine_errors(self, value: Value, fractions: Array) -> Array | float:
        """The part of a bootstrap's error that grows with its bound, for these fractions of it.

        Its bias has two parts. One is a function of the value, so it adds up over equal ones where
        noise would not. The other is a function of the random multiple of the modulus.
        """
        spread, bias = bootstrap_noise(self._params, value.arg)
        reach, spread = self._reach[value], spread - _last_spread(self._params)
        ripple = chebval(fractions.real, _RIPPLE) + 1j * chebval(fractions.imag, _RIPPLE)
        random = repeated(self._drawn(bias / 2, min(reach, self._params.bootstrap_slots)), reach)
        return np.asarray(self._drawn(2 * reach * spread, reach) + sqrt(bias) * ripple + random)

    def _spread(self, value: Value) -> float:
        """The variance that the op adds to every coefficient, over the square of the scale."""
        params = self._params
        if value.kind is Kind.ARG:
            return float(self._variances[value.arg[0]])
        if value.kind is Kind.BOOTSTRAP:
            return _last_spread(params)
        variance = rounding_variance(params.n)
        if value.kind in (Kind.ROTATE, Kind.CONJUGATE, Kind.RELINEARIZE):
            variance += _key_variance(params, value.level)
        elif value.kind is not Kind.RESCALE:
            return 0.0
        return variance / scale_of(value.type, params) ** 2

    def _encoded(self, value: Value, operands: list[_Noisy], slots: Array) -> Array | None:
        """The variance in each slot that comes of rounding the op's constant."""
        kind, period = value.kind, value.type.period
        is_product = kind in (Kind.ADJUST, Kind.DIAGONALS) or (
            kind is Kind.MUL_PLAIN and not value.arg.is_integer
        )
        if not is_product and kind is not Kind.ADD_PLAIN:
            return None
        is_number = kind is Kind.ADJUST or (kind is Kind.MUL_PLAIN and value.arg.is_number)
        # The rounding of a number is no average, so it counts as the most that it can be.
        rounding = (0.5 if is_number else period / 6) / constant_scale(value, self._params) ** 2
        if not is_product:
            return np.asarray(rounding + _EPSILON**2 * _power(slots).mean(-1, keepdims=True))
        power = repeated(_power(operands[0].slots), period)
        if kind is Kind.DIAGONALS:
            power = diagonal_sum(np.ones((len(value.arg.offsets), 1)), value.arg.offsets, power)
        return rounding * power


class _BootstrapsAlone(_Simulation):
    def _spread(self, value: Value) -> float:
        return 0.0

    def _encoded(self, value: Value, operands: list[_Noisy], slots: Array) -> Array | None:
        return None


class _ArgumentsAlone(_BootstrapsAlone):
    def _spread(self, value: Value) -> float:
        return fresh_variance(self._params) if value.kind is Kind.ARG else 0.0

    def _sine_errors(self, value: Value, fractions: Array) -> Array | float:
        return 0.0
