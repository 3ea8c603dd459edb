"""What a ciphertext holds. Nothing here depends on the values that it hides."""

from __future__ import annotations

from dataclasses import dataclass

from ren.ckks.residuals import Residual
from ren.poly import Poly
from ren.scheme.params import Params
from ren.scheme.security import describe_security


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Encrypted:
    params: Params
    fingerprint: str
    """Of the secret key and its parameters."""
    parts: tuple[Poly, ...]
    """`(c0, c1)`, with `c0 + c1*s = m`."""
    length: int
    is_complex: bool
    noise: float
    """The estimated deviation of the error of a decrypted value."""
    tolerance: float | None = None
    """The largest error that a circuit promised, if this is its result."""
    residuals: tuple[Residual, ...] = ()
    """Of the bootstraps that it depends on."""

    def __len__(self) -> int:
        return self.length

    @property
    def level(self) -> int:
        """How many products are left."""
        return len(self.parts[0].ring.moduli) - len(self.params.rings[0].moduli)

    @property
    def scale(self) -> float:
        return self.params.scales[self.level]

    def __repr__(self) -> str:
        values = f"{'complex' if self.is_complex else 'real'} value{'s' * (self.length > 1)}"
        return (
            f"<Ciphertext of {self.length} {values}, level {self.level}, "
            f"key {self.fingerprint[:8]}, {describe_security(self.params.security)}>"
        )

    def check_belongs_to(self, params: Params, fingerprint: str) -> None:
        if self.params != params:
            raise ValueError(
                f"the ciphertext has other parameters: {self.params}, with fingerprint "
                f"{self.params.fingerprint}, and not {params}, with {params.fingerprint}"
            )
        if self.fingerprint != fingerprint:
            raise ValueError(
                f"the ciphertext is of another secret key: {self.fingerprint[:8]}, "
                f"and not {fingerprint[:8]}"
            )
