"""Number theory on Python integers."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate, count, repeat
from math import prod

# Miller-Rabin with these bases is a proof for every number below 2^64.
_WITNESSES = (2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37)


@lru_cache(maxsize=4096)
def is_prime(number: int) -> bool:
    if number < 2 or any(number % small == 0 for small in _WITNESSES):
        return number in _WITNESSES
    twos = ((number - 1) & (1 - number)).bit_length() - 1
    odd = (number - 1) >> twos
    return all(
        pow(base, odd, number) == 1
        or any(pow(base, odd << i, number) == number - 1 for i in range(twos))
        for base in _WITNESSES
    )


def balanced(value: int, modulus: int) -> int:
    """The representative nearest zero, for an odd modulus."""
    return (value + modulus // 2) % modulus - modulus // 2


def crt_basis(moduli: Sequence[int]) -> list[int]:
    """For each modulus, the integer that is 1 modulo it and 0 modulo the others."""
    product = prod(moduli)
    return [product // p * pow(product // p, -1, p) for p in moduli]


def powers(base: int, length: int, modulus: int, first: int = 1) -> list[int]:
    return list(accumulate(repeat(base, length - 1), lambda a, b: a * b % modulus, initial=first))


@lru_cache(maxsize=1024)
def smallest_root(n: int, prime: int) -> int:
    """The least `psi` with `psi^n = -1`. The others are its odd powers."""
    candidates = (pow(base, (prime - 1) // (2 * n), prime) for base in count(2))
    root = next(c for c in candidates if pow(c, n, prime) == prime - 1)
    return min(powers(root * root % prime, n, prime, first=root))


@lru_cache(maxsize=1024)
def root_exponent(root: int, n: int, prime: int) -> int:
    """The odd `k` for which `smallest_root(n, prime)^k` is `root`."""
    psi = smallest_root(n, prime)
    return 2 * powers(psi * psi % prime, n, prime, first=psi).index(root % prime) + 1


@lru_cache(maxsize=32)
def bit_reversal(n: int) -> tuple[int, ...]:
    order = [0]
    while len(order) < n:
        order = [2 * j for j in order] + [2 * j + 1 for j in order]
    return tuple(order)
