"""How large a modulus a ring may have.

The bounds are those of Security Guidelines for Implementing Homomorphic Encryption (2024), for a
uniform ternary secret, errors of deviation 3.19 and classical attacks.
"""

from __future__ import annotations

ERROR_DEVIATION = 3.19

_MODULUS_BITS = {
    128: {10: 26, 11: 53, 12: 106, 13: 214, 14: 430, 15: 868, 16: 1747, 17: 3523},
    192: {11: 36, 12: 73, 13: 147, 14: 297, 15: 597, 16: 1199, 17: 2411},
    256: {11: 27, 12: 56, 13: 114, 14: 230, 15: 462, 16: 929},
}


def check_security(security: object) -> None:
    if security is not None and (type(security) is not int or security not in _MODULUS_BITS):
        raise ValueError(f"security is 128, 192 or 256 bits, or None for tests, not {security!r}")


def most_modulus_bits(n: int, security: int | None) -> float:
    """The bound on `log2(Q*P)`. A degree that the table lacks allows nothing."""
    if security is None:
        return float("inf")
    return _MODULUS_BITS[security].get(n.bit_length() - 1, 0)


def describe_security(security: int | None) -> str:
    return f"{security}-bit security" if security else "NO SECURITY"
