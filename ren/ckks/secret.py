"""The secret key: it makes the public keys, and decrypts."""

from __future__ import annotations

from collections.abc import Iterable
from hashlib import sha256
from math import prod
from operator import index
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from ren.ckks.ciphertext import Ciphertext
from ren.ckks.public import PublicKeys, checked_vector
from ren.ckks.sampling import error, poly_of, seeded
from ren.frontend.jitting import jit
from ren.poly import Poly
from ren.ring import Residue
from ren.rlwe import KeySwitchKey
from ren.scheme import encoding, noise, randomness
from ren.scheme.params import Params


class Needs(Protocol):
    """A circuit, as far as its keys go."""

    @property
    def params(self) -> Params: ...
    @property
    def rotations(self) -> tuple[int, ...]: ...
    @property
    def conjugation(self) -> bool: ...
    @property
    def relinearization(self) -> bool: ...


@jit
def _masked(secret: Poly, a: Poly, noisy: Poly, target: Poly, factor: int) -> Poly:
    return (noisy - a * secret.to_quotient_ring(a.ring) + target * factor).ntt()


class SecretKey:
    def __init__(self, params: Params) -> None:
        self.params = params
        coefficients = randomness.ternary(randomness.Stream(), params.n)
        self.poly = poly_of(coefficients, params.key_ring).ntt().realize()
        self.fingerprint = sha256(params.fingerprint.encode() + coefficients.tobytes()).hexdigest()

    def _switching_key(self, target: Poly, seed: bytes) -> KeySwitchKey:
        params, ring, pairs = self.params, self.params.key_ring, []
        for digit in range(params.digits):
            own = prod(params.moduli[digit * params.digit : (digit + 1) * params.digit])
            factor = ring.q // own * pow(ring.q // own, -1, own) * prod(params.special) % ring.q
            a, e = seeded(seed, digit, ring), error(randomness.Stream(), ring)
            pairs.append((_masked(self.poly, a, e, target, factor), a))
        return KeySwitchKey(pairs, len(params.special), params.digit, Residue.BALANCED)

    def public_keys(
        self,
        circuit: Needs | None = None,
        *,
        rotations: Iterable[int] = (),
        conjugation: bool = False,
    ) -> PublicKeys:
        params, seeds = self.params, {}
        steps = {index(step) % params.slots for step in rotations} - {0}
        if circuit:
            steps, conjugation = steps | {*circuit.rotations}, conjugation or circuit.conjugation

        def key(name: str, target: Poly) -> KeySwitchKey:
            seeds[name] = randomness.fresh_seed()
            return self._switching_key(target.ntt().realize(), seeds[name])

        ring = params.key_ring[: len(params.moduli) + 1]
        seeds["encryption"] = randomness.fresh_seed()
        a, e = seeded(seeds["encryption"], 0, ring), error(randomness.Stream(), ring)
        multiplies = circuit is None or circuit.relinearization
        return PublicKeys(
            params=params,
            fingerprint=self.fingerprint,
            encryption=(_masked(self.poly, a, e, a, 0), a),
            relinearization=key("relinearization", self.poly * self.poly) if multiplies else None,
            conjugation=key("conjugation", self.poly.automorphism(-1)) if conjugation else None,
            rotations={
                step: key(f"rotation {step}", self.poly.automorphism(params.galois_element(step)))
                for step in sorted(steps)
            },
            seeds=seeds,
        )

    def encrypt(self, values: ArrayLike) -> Ciphertext:
        params, ring = self.params, self.params.rings[-1]
        vector, scale = checked_vector(values, params), params.scales[-1]
        message = poly_of(encoding.to_coefficients(vector, scale), ring)
        a, e = seeded(randomness.fresh_seed(), 0, ring), error(randomness.Stream(), ring)
        is_complex = vector.dtype.kind == "c"
        return Ciphertext(
            params=params,
            fingerprint=self.fingerprint,
            parts=(_masked(self.poly, a, e, message, 1), a),
            length=len(vector),
            is_complex=is_complex,
            noise=noise.value_deviation(noise.SECRET_KEY_VARIANCE, scale, len(vector), is_complex),
        )

    def decrypt(self, ct: Ciphertext, *, exact: bool = False) -> encoding.Vector:
        ct.check_belongs_to(self.params, self.fingerprint)
        ring = self.params.rings[0]
        c0, c1, secret = (poly.to_quotient_ring(ring) for poly in (*ct.parts, self.poly))
        values = encoding.decode((c0 + c1 * secret).intt().residues(), ct.scale, ring, ct.length)
        return values if ct.is_complex else np.ascontiguousarray(values.real)
