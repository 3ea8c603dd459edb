"""What a client hands to a server."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from numpy.typing import ArrayLike

from ren.circuits.keys import Key
from ren.ckks import encryption
from ren.ckks.ciphertext import Ciphertext
from ren.ckks.evaluation import EvaluationKeys
from ren.poly import Poly
from ren.scheme.security import describe_security


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class PublicKeys(EvaluationKeys):
    """The keys that encrypt and compute. Inside `with keys:` ciphertexts can be used directly."""

    encryption: tuple[Poly, Poly]
    seeds: Mapping[Key, bytes]
    """Of the uniform half of each key."""

    def encrypt(self, values: ArrayLike) -> Ciphertext:
        """A number or a vector, at the top level."""
        return encryption.with_public_key(values, self.params, self.fingerprint, self.encryption)

    def __repr__(self) -> str:
        return (
            f"<PublicKeys of key {self.fingerprint[:8]}, rotations {sorted(self.rotations)}, "
            f"{describe_security(self.params.security)}>"
        )
