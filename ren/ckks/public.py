"""What a client hands to a server."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ren.ckks.ciphertext import Ciphertext
from ren.ckks.evaluation import EvaluationKeys
from ren.ckks.sampling import error, poly_of
from ren.frontend.jitting import jit
from ren.poly import Poly
from ren.scheme import encoding, noise, randomness
from ren.scheme.params import Params
from ren.scheme.security import describe_security


def checked_vector(values: ArrayLike, params: Params) -> encoding.Vector:
    vector = encoding.as_vector(values, params.slots)
    if (sizes := np.abs(vector)).max() > 2.0**params.value_bits:
        raise ValueError(
            f"value {sizes.argmax()} is out of range: these parameters hold sizes up to "
            f"2^{params.value_bits}; raise value_bits, or compile with larger samples"
        )
    return vector


@jit
def _encrypt(b: Poly, a: Poly, u: Poly, e0: Poly, e1: Poly, message: Poly) -> tuple[Poly, Poly]:
    """Dividing by the key's extra prime leaves only the noise of rounding."""
    moduli = message.ring.moduli
    return ((b * u + e0).rescale(moduli) + message).ntt(), (a * u + e1).rescale(moduli).ntt()


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class PublicKeys(EvaluationKeys):
    """The keys that encrypt and compute. They cannot decrypt."""

    encryption: tuple[Poly, Poly]
    seeds: Mapping[str, bytes]
    """Of the uniform half of each key."""

    def encrypt(self, values: ArrayLike) -> Ciphertext:
        params, stream, ring = self.params, randomness.Stream(), self.encryption[0].ring
        vector, scale = checked_vector(values, params), params.scales[-1]
        message = poly_of(encoding.to_coefficients(vector, scale), params.rings[-1])
        mask = poly_of(randomness.ternary(stream, params.n), ring)
        is_complex, variance = vector.dtype.kind == "c", noise.public_key_variance(params)
        return Ciphertext(
            params=params,
            fingerprint=self.fingerprint,
            parts=_encrypt(
                *self.encryption, mask, error(stream, ring), error(stream, ring), message
            ),
            length=len(vector),
            is_complex=is_complex,
            noise=noise.value_deviation(variance, scale, len(vector), is_complex),
        )

    def __repr__(self) -> str:
        return (
            f"<PublicKeys of key {self.fingerprint[:8]}, rotations {sorted(self.rotations)}, "
            f"{describe_security(self.params.security)}>"
        )
