"""The noise of fresh ciphertexts, as the variance of a coefficient."""

from __future__ import annotations

from math import pi, sqrt

from ren.scheme import bootstrapping
from ren.scheme.encoding import period_of
from ren.scheme.params import Params
from ren.scheme.security import ERROR_DEVIATION

HIDING = 2
"""The deviation of the fresh noise that `decrypt` adds, over that of the noise that it hides."""
SECRET_KEY_VARIANCE = ERROR_DEVIATION**2 + 1 / 12
"""Of an encryption with the secret key: its error, and the rounding of the message."""
BOOTSTRAP_TAIL = 32
"""Deviations, past which `decrypt` takes a bootstrap's error for a value out of range. That error
is a product of two Gaussians, so its tail is long."""
_SINE_GAIN = 400
"""The error of a bootstrap's angle, over that of one rescale. Its argument alone is multiplied by
100, and has the rounding of two ciphertexts."""
_LAST_ROUNDINGS = 8
_BIAS = 2.0**-26


def rounding_variance(n: int) -> float:
    """Of dividing both parts by a prime: `r0 + r1*s`, with `r` uniform and `s` ternary."""
    return (1 + 2 * n / 3) / 12


def public_key_variance(params: Params) -> float:
    """Of an encryption with the public key, which is made under one more prime and divided."""
    before_division = (4 * params.n / 3 + 1) * ERROR_DEVIATION**2
    return rounding_variance(params.n) + 1 / 12 + before_division / params.special[0] ** 2


def bootstrap_noise(params: Params, bound: float | None) -> tuple[float, float]:
    """Two variances: of a coefficient, over the square of the scale; and of each value's own error,
    which its copies share."""
    size = bootstrapping.checked_bound(bound)
    sine = _SINE_GAIN * bootstrapping.RATIO / (2 * pi) * size / 2.0**bootstrapping.UPPER_BITS
    spread = rounding_variance(params.n) * (sine**2 + _LAST_ROUNDINGS / params.scales[-1] ** 2)
    return spread, (_BIAS * size) ** 2


def bootstrap_deviation(params: Params, bound: float | None, length: int) -> float:
    """Of what a bootstrap adds to a real part of a decrypted value."""
    spread, bias = bootstrap_noise(params, bound)
    # Going down to level 0 multiplies the values by a rounded number, which shows at a small scale.
    lowering = bootstrapping.checked_bound(bound) / (2 * params.scales[0])
    return sqrt(spread * period_of(length) + bias + lowering**2)


def value_deviation(variance: float, scale: float, length: int, is_complex: bool) -> float:
    """Of the error of one decrypted value, given the variance of a coefficient."""
    return sqrt(variance * period_of(length) * (2 if is_complex else 1)) / scale
