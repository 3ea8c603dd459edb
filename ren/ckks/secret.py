"""The secret key: it makes the public keys, and decrypts."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from hashlib import sha256
from math import prod
from operator import index
from typing import NoReturn, Protocol, Self, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ren.circuits.keys import CONJUGATION, FROM_SPARSE, RELINEARIZATION, TO_SPARSE, Key
from ren.ckks import decryption, encryption, key_parts, sampling
from ren.ckks.ciphertext import Ciphertext
from ren.ckks.key_parts import ENCRYPTION, Pairs
from ren.ckks.public import PublicKeys
from ren.frontend.jitting import jit
from ren.passes.ckks.bootstrap import bootstrap_keys
from ren.poly import Poly, fresh_stream
from ren.ring import RingSpec
from ren.scheme import encoding, randomness
from ren.scheme.bootstrapping import SPARSE_WEIGHT
from ren.scheme.params import Params
from ren.scheme.security import describe_security
from ren.support.progress import progress, showing_progress


@runtime_checkable
class KeyNeeds(Protocol):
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
def _transformed(poly: Poly, ring: RingSpec) -> Poly:
    return poly.lift_to_ring(ring).ntt()


def _secret_in(ring: RingSpec, coefficients: NDArray[np.int8], device: str | None) -> Poly:
    return _transformed(sampling.small(coefficients, 1, ring, device), ring)


_encryption_half = jit(encryption.masked)


@jit
def _switching_halves(
    secret: Poly, uniforms: Sequence[Poly], errors: Sequence[Poly], target: Poly, params: Params
) -> list[Poly]:
    """Each digit's pair encrypts `P * target` on that digit's limbs, and zero on the others."""
    ring, halves = params.key_ring, []
    for digit, (a, error) in enumerate(zip(uniforms, errors, strict=True)):
        own = prod(params.moduli[digit * params.digit : (digit + 1) * params.digit])
        factor = ring.q // own * pow(ring.q // own, -1, own) * prod(params.special)
        halves.append(encryption.masked(secret, a, error, target.lift_to_ring(ring) * factor))
    return halves


class SecretKey:
    """A fresh uniform ternary secret. Only `save` and `poly` let it out."""

    __slots__ = ("_coefficients", "fingerprint", "params", "poly")

    def __init__(self, params: Params) -> None:
        if not isinstance(params, Params):
            found = type(params).__name__
            raise TypeError(f"a secret key needs Params, such as circuit.params, not {found}")
        self._become(params, randomness.ternary(fresh_stream(), params.n).astype(np.int8))

    def _become(self, params: Params, coefficients: NDArray[np.int8]) -> Self:
        self.params, self._coefficients = params, coefficients
        self.poly = _secret_in(params.key_ring, coefficients, None)
        named = b"ren.ckks key " + params.fingerprint.encode() + coefficients.tobytes()
        self.fingerprint = sha256(named).hexdigest()[:32]
        return self

    def __repr__(self) -> str:
        return f"<SecretKey {self.fingerprint[:8]}, {describe_security(self.params.security)}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("a secret key is never pickled, lest it travel by accident; use ckks.save")

    def encrypt(self, values: ArrayLike) -> Ciphertext:
        """A number or a vector, at the top level. It has less noise than the public key gives."""
        return encryption.with_secret_key(values, self.params, self.fingerprint, self.poly)

    def decrypt(self, ct: Ciphertext, *, exact: bool = False) -> encoding.Vector:
        """The values, with fresh noise in their low bits. Exact ones would give this key away to
        anyone who sees them and has the ciphertext."""
        if not isinstance(ct, Ciphertext):
            raise TypeError(f"decrypt takes one Ciphertext, not {type(ct).__name__}")
        ct.check_belongs_to(self.params, self.fingerprint)
        return decryption.decrypt(self.poly, ct, exact)

    def public_keys(
        self,
        circuit: KeyNeeds | None = None,
        *,
        rotations: Iterable[int] = (),
        conjugation: bool = False,
    ) -> PublicKeys:
        """Those that `circuit` needs, or with none those for products; any that are named; and
        those for bootstrapping, if the parameters have it."""
        keys = [*self._wanted(circuit, rotations, conjugation), *bootstrap_keys(self.params)]
        key_parts.require_room(keys, self.params)
        maker, pairs, seeds = _KeyMaker(self), {}, {key: randomness.fresh_seed() for key in keys}
        with showing_progress("making keys"):
            for done, key in enumerate(keys):
                progress(f"{done} of {len(keys)}")
                pairs[key] = maker.pairs(key, seeds[key])
        return key_parts.assemble(self.params, self.fingerprint, pairs, seeds)

    def _wanted(
        self, circuit: KeyNeeds | None, rotations: Iterable[int], conjugation: bool
    ) -> list[Key]:
        steps, multiplies = {index(step) % self.params.slots for step in rotations}, True
        if circuit is not None:
            if not isinstance(circuit, KeyNeeds):
                found = type(circuit).__name__
                raise TypeError(f"public_keys takes a circuit, or steps as rotations=, not {found}")
            if circuit.params != self.params:
                raise ValueError(
                    "this key has other parameters than the circuit; "
                    "make it with SecretKey(circuit.params)"
                )
            steps.update(circuit.rotations)
            conjugation, multiplies = conjugation or circuit.conjugation, circuit.relinearization
        wanted = {ENCRYPTION: True, RELINEARIZATION: multiplies, CONJUGATION: conjugation}
        keys = [key for key, is_wanted in wanted.items() if is_wanted]
        return keys + [key_parts.rotation(step) for step in sorted(steps - {0})]


class _KeyMaker:
    """For one set of keys. The sparse secret that two of them share goes with it."""

    def __init__(self, secret: SecretKey) -> None:
        self._params, self._device = secret.params, secret.poly.device
        self._secret = secret._coefficients
        self._polys = {secret.poly.ring: secret.poly}

    @cached_property
    def _sparse(self) -> NDArray[np.int8]:
        n = self._params.n
        return randomness.sparse_ternary(fresh_stream(), n, min(SPARSE_WEIGHT, n)).astype(np.int8)

    def pairs(self, key: Key, seed: bytes) -> Pairs:
        tier, device, stream = self._params.tiers[key.tier], self._device, fresh_stream()
        uniforms = key_parts.uniform_halves(key, seed, self._params, device)
        errors = [sampling.error(stream, a.ring, device) for a in uniforms]
        secret = self._under(key, tier.key_ring)
        if key == ENCRYPTION:
            halves = [_encryption_half(secret, *uniforms, *errors)]
        else:
            target = sampling.small(self._target(key), tier.n, tier.key_ring, device)
            halves = _switching_halves(secret, uniforms, errors, target, tier)
        return list(zip(halves, uniforms, strict=True))

    def _under(self, key: Key, ring: RingSpec) -> Poly:
        """The secret that the key switches to."""
        if key == TO_SPARSE:
            return _secret_in(ring, self._sparse, self._device)
        if ring not in self._polys:
            self._polys[ring] = _secret_in(ring, self._secret, self._device)
        return self._polys[ring]

    def _target(self, key: Key) -> NDArray[np.generic]:
        """What that key switches from. As data, it lets one compiled program make every key."""
        n, secret = self._params.n, self._secret
        if key == FROM_SPARSE:
            return self._sparse
        if key.name == RELINEARIZATION.name:  # The square is so small that floats give it exactly.
            return encoding.to_coefficients(encoding.to_slots(secret.astype(float), 1) ** 2, 1)
        unfolded = np.zeros(2 * n, np.int8)
        unfolded[np.arange(n) * key.element(self._params) & (2 * n - 1)] = secret
        return unfolded[:n] - unfolded[n:]
