"""Automorphisms of slots, which move a whole vector at a time."""

from random import Random

import pytest

import ren
from ren import Domain, Poly, RingSpec, dtypes, ntt_primes


def substituted(coefficients, exponent, q):
    n, result = len(coefficients), [0] * len(coefficients)
    for power, coefficient in enumerate(coefficients):
        wraps, place = divmod(power * exponent, n)
        result[place] = (-1) ** wraps * coefficient % q
    return result


@pytest.mark.parametrize("vector_bits", [128, 256, 512])
@pytest.mark.parametrize(("bits", "dtype"), [(30, dtypes.uint32), (50, dtypes.uint64)])
def test_every_exponent_at_every_width(vector_bits, bits, dtype):
    ring = RingSpec(32, ntt_primes(32, [bits]), dtype)
    rng, exponents = Random(0), range(3, 2 * ring.n, 2)
    coefficients = [rng.randrange(ring.q) for _ in range(ring.n)]
    x = Poly(coefficients, ring, "cpu").ntt().realize()
    module = ren.parse(ren.export(lambda x: [x.automorphism(k) for k in exponents], x))
    ren.run_pipeline(module, f"ren-optimize,ring-to-low{{vector-bits={vector_bits} fma=true}}")
    results = ren.compile(module, device="cpu")(x)
    assert all(result.domain is Domain.NTT for result in results)
    assert [result.residues(Domain.COEFF).tolist() for result in results] == [
        [substituted(coefficients, k, ring.q)] for k in exponents
    ]
