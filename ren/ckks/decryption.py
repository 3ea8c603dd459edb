"""Decrypting: a result is checked for overflow and noise, and its low bits are hidden."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from math import sqrt

import numpy as np
from numpy.typing import NDArray

from ren.ckks.encrypted import Encrypted
from ren.ckks.residuals import Residual
from ren.frontend.program import Program
from ren.ir import Node, Op
from ren.ir.function import Function
from ren.ir.op import Label
from ren.ir.storage import argument, held_in
from ren.poly import Poly, fresh_stream
from ren.ring import Domain, RingSpec
from ren.scheme import encoding, noise, randomness
from ren.scheme.encoding import Floats, Vector

_AMPLE_SPARE_BITS = 40
_DROWNING = 2.0**-4
"""A result is lost if its noise passes this, and this part of its largest value too."""
_NOISE_SAMPLES = 1024
"""More are not independent."""
_LIKELY_DEVIATIONS, _WORST_DEVIATIONS = 3, 4


def _ring_to_read(ct: Encrypted) -> RingSpec:
    """More limbs than these would cost time, and show no more overflows."""
    ample = ct.scale * 2.0 ** (ct.params.value_bits + 1 + _AMPLE_SPARE_BITS)
    rings = ct.params.rings[: ct.level + 1]
    return next((ring for ring in rings if ring.q > ample), rings[-1])


@lru_cache(maxsize=64)
def _digits_program(key: RingSpec, given: RingSpec, ring: RingSpec, device: str | None) -> Program:
    """From the secret and both parts to the message's digits, with `ring`'s primes as radices.

    The most significant comes first, and each is to be read as balanced.
    """
    labels = enumerate(Label(each, Domain.NTT) for each in (key, given, given))
    args = tuple(argument(position, label, None) for position, label in labels)
    secret, c0, c1 = (arg.to_ring(ring) for arg in args)
    quotient, digits = held_in(c0 + c1 * secret, Domain.COEFF), []
    for limbs in range(len(ring.moduli), 0, -1):
        if limbs < len(ring.moduli):
            quotient = quotient.apply(Op.RESCALE, arg=ring[:limbs])
        digits.append(held_in(quotient.to_ring(ring[limbs - 1 : limbs]), Domain.COEFF))
    return Program(Function("decrypt", args, Node.sink(*reversed(digits))), device)


def _coefficients(secret: Poly, ct: Encrypted) -> Floats:
    program = _digits_program(secret.ring, ct.parts[0].ring, _ring_to_read(ct), secret.device)
    first, *rest = program(secret, *(part.to(program.device) for part in ct.parts))
    total = _balanced(first).astype(float)
    for digit in rest:
        total *= float(digit.ring.q)
        total += _balanced(digit)
    return total


def _balanced(digit: Poly) -> NDArray[np.int64]:
    words, prime = digit._storage()[0].filled().read().view(np.int64), digit.ring.q
    offsets = prime // 2 - words
    offsets >>= 63
    offsets &= prime
    return np.subtract(words, offsets, out=offsets)


def _zeros(ct: Encrypted, coefficients: Floats, slots: Vector) -> Iterator[Floats]:
    """What ought to be zero, and so is noise of the size of a value's real part's."""
    if not ct.is_complex:
        yield slots[: ct.length].imag
    if (copies := ct.params.slots // len(slots)) > 1:
        apart = encoding.to_slots(coefficients, ct.scale).reshape(copies, -1) - slots
        yield apart[:, : ct.length].real / sqrt(copies - 1)
    # A function that is steep at 0 makes the padding the noisiest, which must not cost a promise.
    if ct.tolerance is None and ct.length < len(slots):
        yield slots[ct.length :].real


def _measured_noise(ct: Encrypted, coefficients: Floats, slots: Vector) -> float:
    """What the deviation of a value's error is at least. A few samples may all be large."""
    deviations = (
        sqrt(np.square(samples).mean()) / (1 + 4 / sqrt(min(samples.size, _NOISE_SAMPLES)))
        for samples in _zeros(ct, coefficients, slots)
    )
    return max(deviations, default=0.0) * sqrt(2 if ct.is_complex else 1)


def _worst_seen(ct: Encrypted, slots: Vector) -> float:
    """A real value's error is about as large as its imaginary part, which shows one bad slot."""
    return 0.0 if ct.is_complex else float(np.abs(slots[: ct.length].imag).max())


def _check_bootstraps(secret: Poly, ct: Encrypted, residual: Residual) -> None:
    error = replace(ct, parts=residual.parts)
    spaced = _coefficients(secret, error)[:: ct.params.slots // ct.params.bootstrap_slots]
    slots = encoding.to_slots(spaced, error.scale)
    largest = np.abs(slots.view(float) if residual.is_complex else slots.real).max()
    if not largest <= noise.BOOTSTRAP_TAIL * residual.deviation:
        raise ValueError(
            "a value was out of range at a bootstrap, so the result is wrong; "
            "give bootstrap() a larger bound, or compile with samples like the data"
        )


def decrypt(secret: Poly, ct: Encrypted, exact: bool) -> Vector:
    """No message names a size: whoever sent the ciphertext may get to read it."""
    for residual in ct.residuals:
        _check_bootstraps(secret, ct, residual)
    coefficients, bits = _coefficients(secret, ct), ct.params.value_bits
    spaced = coefficients[:: ct.params.slots // encoding.period_of(ct.length)]
    slots = encoding.to_slots(spaced, ct.scale)
    largest = float(np.abs(slots).max())
    if not largest <= 2.0**bits * (1 + _DROWNING):
        raise ValueError(
            f"the result overflowed, or drowned in noise: it passes 2^{bits}, the largest size "
            "that these parameters hold; raise value_bits, or compile with samples like the data"
        )
    # The estimate came with the ciphertext, so it is not believed below what must be there.
    variance = min(noise.SECRET_KEY_VARIANCE, noise.rounding_variance(ct.params.n))
    least = noise.value_deviation(variance, ct.scale, ct.length, ct.is_complex)
    measured = _measured_noise(ct, coefficients, slots)
    deviation = max(ct.noise, least, measured, largest * 2.0**-52)
    worst = _worst_seen(ct, slots)
    if max(deviation, worst / _WORST_DEVIATIONS) > _DROWNING * max(largest, 1):
        raise ValueError(
            "the result drowned in noise: fewer than 4 of its bits are right; "
            "raise scale_bits, or compile with a higher precision"
        )
    likely = max(worst, _LIKELY_DEVIATIONS * sqrt(1 + noise.HIDING**2) * measured)
    if ct.tolerance is not None and likely > ct.tolerance:
        raise ValueError(
            "the result is less precise than its circuit promised: the arguments are unlike "
            "those that it was compiled for; compile with samples like the data"
        )
    values = np.array(slots[: ct.length] if ct.is_complex else slots[: ct.length].real)
    if not exact:
        reals = values.view(np.float64)
        each = noise.HIDING * deviation * sqrt(len(values) / len(reals))
        reals += randomness.smooth_gaussian(fresh_stream(), len(reals), each)
    return values
