"""The ring on lists of big integers, from its definition. It shares no code with Ren."""

from dataclasses import dataclass
from fractions import Fraction
from math import prod


@dataclass(frozen=True)
class Exact:
    """Has the methods of `Poly`, so that one function can be run on both."""

    values: tuple
    ring: object

    @staticmethod
    def of(values, ring):
        q = prod(ring.moduli)
        return Exact(tuple(value % q for value in values), ring)

    def _other(self, other):
        return other.values if isinstance(other, Exact) else (other, *[0] * (self.ring.n - 1))

    def __add__(self, other):
        return self.of(map(sum, zip(self.values, self._other(other), strict=True)), self.ring)

    def __neg__(self):
        return self.of((-value for value in self.values), self.ring)

    def __sub__(self, other):
        return self + -other

    def __rsub__(self, other):
        return -self + other

    def __mul__(self, other):
        """One long multiplication, with the coefficients as wide digits."""
        n, q = self.ring.n, self.ring.q
        size = (n * q * q).bit_length() // 8 + 1
        a, b = (
            int.from_bytes(b"".join((v % q).to_bytes(size, "little") for v in values), "little")
            for values in (self.values, self._other(other))
        )
        digits = (a * b).to_bytes(2 * n * size, "little")
        full = [int.from_bytes(digits[i * size :][:size], "little") for i in range(2 * n)]
        return self.of((full[i] - full[i + n] for i in range(n)), self.ring)

    def _moved(self, exponent_of):
        n = self.ring.n
        result = [0] * n
        for i, value in enumerate(self.values):
            wraps, place = divmod(exponent_of(i), n)
            result[place] = -value if wraps % 2 else value
        return self.of(result, self.ring)

    def rotate(self, k):
        return self._moved(lambda i: i + k)

    def automorphism(self, k):
        return self._moved(lambda i: i * k)

    def to_quotient_ring(self, ring):
        return self.of(self.values, ring)

    def lift_to_ring(self, ring, residue):
        q, balanced = self.ring.q, residue.name == "BALANCED"
        return self.of((v - q if balanced and 2 * v > q else v for v in self.values), ring)

    def rescale(self, moduli):
        ring = self.ring.with_moduli(moduli)
        return self.of((round(Fraction(v * ring.q, self.ring.q)) for v in self.values), ring)

    def ntt(self):
        return self

    intt = contiguous = ntt

    def tolist(self):
        return list(self.values)
