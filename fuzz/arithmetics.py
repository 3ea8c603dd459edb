"""Short ring programs on each of the CPU's arithmetics, with primes at the edges of its classes."""

import os
from functools import cache
from itertools import count, islice
from random import Random
from unittest.mock import patch

import ren
from fuzz.programs import RingCase, RingPrograms, plan_of
from ren.backends.cpu.backend import vectors_of
from ren.backends.llvm.target import Target
from ren.passes.lowering.arithmetics import width_of
from ren.runtime.widths import IFMA_WIDTHS, WIDTHS
from ren.support.modular import is_prime
from support.ring_programs import edge_coefficients

DEGREE = 64
"""The least that fills AVX-512's vectors. With one degree, programs share many kernels."""
_TOPS = sorted({width.bits for width in (*WIDTHS, *IFMA_WIDTHS) if width.bits >= 31})


@cache
def edge_primes():
    """The two greatest primes of each class, and the two least of the next."""

    def nearest(bits, step):
        candidates = count((1 << bits) + 1 + min(step, 0), step)
        return islice(filter(is_prime, candidates), 2)

    sides = [(bits, sign * 2 * DEGREE) for bits in _TOPS for sign in (-1, 1)][1:-1]
    return [prime for side in sides for prime in nearest(*side)]


def _cpus():
    """This one, and where that has IFMA also one that has doubles and plain integers instead."""
    return ["native", "x86-64-v3"] if Target.host().has_ifma else ["native"]


class EdgePrograms(RingPrograms):
    """Each has a prime that a double holds, and one that is too wide for one IFMA product."""

    def __init__(self):
        super().__init__("cpu")

    def make(self, seed):
        rng, primes = Random(f"edges {seed}"), edge_primes()
        moduli = [rng.choice([p for p in primes if p < 1 << 50])]
        moduli.insert(rng.randrange(2), rng.choice([p for p in primes if p > 1 << 51]))
        ring, length = ren.RingSpec(DEGREE, moduli), rng.randint(1, 3)
        spare = rng.choice([p for p in primes if p not in moduli])
        inputs = [edge_coefficients(rng, ring) for _ in range(3)]
        steps, outputs = tuple(range(length)), tuple(range(-length, 0))
        return RingCase(rng.getrandbits(48), ring, (spare,), length, inputs, steps, outputs)

    def check(self, case):
        expected, used = case.expected(), set()
        plan, inputs = plan_of(case, case.polys("python"))
        for cpu in _cpus():
            with patch.dict(os.environ, REN_CPU=cpu):
                found = ren.Program(plan, "cpu")(*inputs)
                vectors = vectors_of(Target.default())
            assert [poly.clone("python").tolist() for poly in found] == expected, "wrong result"
            used |= {width_of(launch, vectors).arithmetic for launch in plan.launches}
        return f"right in {' + '.join(sorted(used))}"
