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


def any_root(n: int, prime: int) -> int:
    """Some `psi` with `psi^n = -1`."""
    candidates = (pow(base, (prime - 1) // (2 * n), prime) for base in count(2))
    return next(c for c in candidates if pow(c, n, prime) == prime - 1)


@lru_cache(maxsize=1024)
def smallest_root(n: int, prime: int) -> int:
    """The least `psi` with `psi^n = -1`. The others are its odd powers.

    Up to sign, each is a row's number times a column's. Wrapping words estimate every such product
    as a fraction of the prime, to within `2^-32`, and only the nearest to zero are made exactly.
    """
    import numpy as np

    root, width = any_root(n, prime), 1 << n.bit_length() // 2
    rows = powers(root * root % prime, width, prime, first=root)
    columns = powers(pow(root, 2 * width, prime), max(n // (2 * width), 1), prime)
    halves = np.array(np.divmod(np.array(rows, np.uint64), 1 << 31)).T
    fractions = [[((c << shift) % prime << 64) // prime for c in columns] for shift in (31, 0)]
    estimates = (halves @ np.array(fractions, np.uint64)).view(np.int64)
    distances = np.abs(estimates, out=estimates).view(np.uint64)
    nearest = np.flatnonzero(distances <= distances.min() + (1 << 33)).tolist()
    places = (divmod(place, len(columns)) for place in nearest)
    return min(abs(balanced(rows[row] * columns[column], prime)) for row, column in places)


@lru_cache(maxsize=1024)
def root_exponent(root: int, n: int, prime: int) -> int:
    """The odd `k` for which `smallest_root(n, prime)^k` is `root`, found bit by bit."""
    if pow(root, n, prime) != prime - 1:
        raise ValueError(f"{root} is not a root of X^{n} + 1 modulo {prime}")
    exponent, inverse = 0, pow(smallest_root(n, prime), -1, prime)
    for bit in range(n.bit_length()):
        if pow(root, n >> bit, prime) != 1:
            exponent, root = exponent | 1 << bit, root * inverse % prime
        inverse = inverse * inverse % prime
    return exponent


@lru_cache(maxsize=32)
def bit_reversal(n: int) -> tuple[int, ...]:
    order = [0]
    while len(order) < n:
        order = [2 * j for j in order] + [2 * j + 1 for j in order]
    return tuple(order)
