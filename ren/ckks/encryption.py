"""Encrypting, with the secret key or the public one."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ren.ckks import sampling
from ren.ckks.ciphertext import Ciphertext
from ren.frontend.jitting import jit
from ren.poly import Poly, fresh_stream
from ren.ring import RingSpec
from ren.scheme import encoding, noise, randomness
from ren.scheme.params import Params


class Message(NamedTuple):
    """Values that are encoded for the top level."""

    params: Params
    poly: Poly
    length: int
    is_complex: bool

    @staticmethod
    def of(values: ArrayLike, params: Params, device: str | None) -> Message:
        if isinstance(values, Ciphertext):
            raise TypeError("these values are already encrypted")
        vector, limit = encoding.as_vector(values, params.slots), 2.0**params.value_bits
        if (sizes := np.abs(vector)).max() > limit:
            raise ValueError(
                f"value {sizes.argmax()} is out of range: these parameters hold sizes up to "
                f"2^{params.value_bits}; raise value_bits, or compile with larger samples"
            )
        scale = params.scales[-1]
        coefficients = encoding.to_coefficients(vector, scale)
        poly = sampling.small(coefficients, 2 * scale * limit, params.rings[-1], device)
        return Message(params, poly, len(vector), vector.dtype.kind == "c")

    def encrypted_as(
        self, parts: tuple[Poly, Poly], fingerprint: str, variance: float
    ) -> Ciphertext:
        params, _, length, is_complex = self
        return Ciphertext(
            params=params,
            fingerprint=fingerprint,
            parts=parts,
            length=length,
            is_complex=is_complex,
            noise=noise.value_deviation(variance, params.scales[-1], length, is_complex),
        )


def masked(secret: Poly, a: Poly, error: Poly, message: Poly | int = 0) -> Poly:
    """The `b` for which `b + a*s` is the message and the error."""
    return ((error.lift_to_ring(a.ring) + message) - a * secret.to_quotient_ring(a.ring)).ntt()


@jit
def _under_secret(secret: Poly, a: Poly, error: Poly, message: Poly) -> Poly:
    return masked(secret, a, error, message.lift_to_ring(a.ring))


@jit
def under_public(
    key: tuple[Poly, Poly], mask: Poly, e0: Poly, e1: Poly, message: Poly, ring: RingSpec
) -> tuple[Poly, Poly]:
    """Dividing by the key's one more prime leaves only the noise of rounding."""
    mask, e0, e1 = (poly.lift_to_ring(key[0].ring) for poly in (mask, e0, e1))
    c0 = (key[0] * mask + e0).rescale(ring.moduli) + message.lift_to_ring(ring)
    return c0.ntt(), (key[1] * mask + e1).rescale(ring.moduli).ntt()


def with_secret_key(values: ArrayLike, params: Params, fingerprint: str, key: Poly) -> Ciphertext:
    message, ring = Message.of(values, params, key.device), params.rings[-1]
    a = sampling.uniform(fresh_stream(), ring, key.device)
    b = _under_secret(key, a, sampling.error(fresh_stream(), ring, key.device), message.poly)
    return message.encrypted_as((b, a), fingerprint, noise.SECRET_KEY_VARIANCE)


def with_public_key(
    values: ArrayLike, params: Params, fingerprint: str, key: tuple[Poly, Poly]
) -> Ciphertext:
    stream, ring, device = fresh_stream(), params.rings[-1], key[0].device
    message = Message.of(values, params, device)
    mask = sampling.small(randomness.ternary(stream, ring.n), 1, ring, device)
    e0, e1 = (sampling.error(stream, ring, device) for _ in range(2))
    parts = under_public(key, mask, e0, e1, message.poly, ring)
    return message.encrypted_as(parts, fingerprint, noise.public_key_variance(params))
