"""Seeded random ring programs, with inputs that sit at the edges."""

import operator
from dataclasses import dataclass
from math import prod
from random import Random

from ren import Poly, Residue, RingSpec, dtypes, ntt_primes
from support.exact import Exact

EDGE_BITS = (30, 31, 32, 45, 46, 49, 50, 51, 60, 61, 62)


def edge_coefficients(rng, ring):
    """Residues of all 0 or all p-1, and integers where a lift or a rescale changes its mind."""
    q = ring.q
    divisor = prod(rng.sample(ring.moduli, rng.randint(1, len(ring.moduli))))
    kinds = [
        lambda: -1,
        lambda: rng.choice([0, 1, -1]),
        lambda: rng.randrange(q),
        lambda: q // 2 + rng.randint(-1, 2),
        lambda: rng.randrange(q // divisor) * divisor + divisor // 2 + rng.randint(-1, 2),
    ]
    chosen = rng.sample(kinds, rng.choice([1, 1, 3, 5]))
    return [rng.choice(chosen)() for _ in range(ring.n)]


@dataclass
class RandomProgram:
    seed: int
    ring: RingSpec
    spare: tuple
    length: int
    inputs: list

    @staticmethod
    def make(seed, n=None, bits=None, length=None):
        rng = Random(seed)
        n = n or rng.choice([2, 4, 8, 16, 32, 64])
        narrow = max(bits) <= 31 if bits else rng.random() < 0.15
        least = 14 if n <= 512 else 17  # There must be three such primes.
        widths = (least, 20, 30, 31) if narrow else (least, *EDGE_BITS)
        bits = bits or [rng.choice(widths) for _ in range(rng.randint(1, 3))]
        *moduli, first, second = ntt_primes(n, [*bits, *rng.choices(widths[1:], k=2)])
        ring = RingSpec(n, moduli, dtypes.uint32 if narrow else dtypes.uint64)
        inputs = [edge_coefficients(rng, ring) for _ in range(3)]
        return RandomProgram(seed, ring, (first, second), length or rng.randint(2, 16), inputs)

    def polys(self, device):
        """Some in the NTT domain."""
        rng = Random(self.seed)
        polys = [Poly(values, self.ring, "python") for values in self.inputs]
        return [(p.ntt() if rng.random() < 0.5 else p).clone(device) for p in polys]

    def expected(self):
        results = self.function(*(Exact.of(values, self.ring) for values in self.inputs))
        return [result.tolist() for result in results]

    def function(self, *values):
        rng, values = Random(self.seed), list(values)
        for _ in range(self.length):
            values.append(self._step(rng, values))
        return [values[-1], *rng.choices(values, k=rng.randint(0, 2))]

    def _step(self, rng, values):
        x = rng.choice(values[-3:] if rng.random() < 0.7 else values)
        ring, n = x.ring, self.ring.n
        y = self._converted(rng, rng.choice(values), ring)
        c = rng.choice([0, 1, -1, 2, -3, ring.q - 1, ring.q, ring.q // 2, -rng.getrandbits(200)])
        primes = [*self.ring.moduli, *self.spare]
        other = ring.with_moduli(rng.sample(primes, rng.randint(1, min(4, len(primes)))))
        first = rng.randrange(len(ring.moduli))
        binary = rng.choice([operator.add, operator.sub, operator.mul])
        k = rng.randint(-3 * n, 3 * n)
        return rng.choice(
            [
                *[lambda: binary(x, y)] * 5,
                *[lambda: binary(x, c)] * 2,
                lambda: x * y + y * y + x * x,
                lambda: c - x,
                lambda: -x,
                x.ntt,
                x.intt,
                x.contiguous,
                lambda: x.rotate(k),
                lambda: x.automorphism(k | 1),
                lambda: x.to_quotient_ring(ring[first : rng.randint(first + 1, len(ring.moduli))]),
                *[lambda: self._converted(rng, x, other)] * 2,
                lambda: self._two_rotations(x, k, ring.with_moduli({*primes} | {*ring.moduli})),
            ]
        )()

    @staticmethod
    def _two_rotations(x, k, ring):
        one, other = (x.automorphism(g).lift_to_ring(ring, Residue.BALANCED) for g in (3, k | 1))
        return one - other

    @staticmethod
    def _converted(rng, x, ring):
        if x.ring.is_quotient_of(ring):
            return x.lift_to_ring(ring, rng.choice(list(Residue)))
        if ring.is_quotient_of(x.ring) and rng.random() < 0.5:
            return x.to_quotient_ring(ring)
        return x.rescale(ring.moduli)
