"""`ren.rlwe` against its definition on big integers, with digits that SEAL does not have."""

from random import Random

import pytest

import ren
from ren import Poly, Residue, RingSpec, ntt_primes, rlwe
from ren.driver.entry import read_entry
from support.exact import Exact
from support.ring_programs import edge_coefficients
from support.ring_text import run_plan, values
from support.small_ring import X, poly

TOP = RingSpec(4, ntt_primes(4, [62, 20, 50, 31, 45, 60]))
SPECIAL = TOP.moduli[-2:]


def switched(d, pairs, digit, residue):
    extended = d.ring.with_moduli(d.ring.moduli + SPECIAL)
    totals = [Exact.of([0] * TOP.n, extended)] * 2
    for first, pair in zip(range(0, len(d.ring.moduli), digit), pairs, strict=False):
        lifted = d.to_quotient_ring(d.ring[first : first + digit]).lift_to_ring(extended, residue)
        totals = [
            t + lifted * k.to_quotient_ring(extended) for t, k in zip(totals, pair, strict=True)
        ]
    return [total.rescale(d.ring.moduli) for total in totals]


@pytest.mark.parametrize("residue", Residue)
@pytest.mark.parametrize(("limbs", "digit"), [(4, 3), (3, 2)])
def test_a_product_and_two_rotations(limbs, digit, residue):
    rng, ring = Random(limbs), TOP[:limbs]
    exact = [Exact.of(edge_coefficients(rng, r), r) for r in [ring] * 2 + [TOP] * 4]
    polys = [Poly(each.values, each.ring, "python") for each in exact]

    def function(c0, c1, *parts):
        ct, key = (c0, c1), rlwe.KeySwitchKey([parts[:2], parts[2:]], 2, digit, residue)
        return rlwe.multiply(ct, ct, key), [rlwe.apply_galois(ct, g, key) for g in (3, -1)]

    (c0, c1), pairs = exact[:2], [exact[2:4], exact[4:]]
    k0, k1 = switched(c1 * c1, pairs, digit, residue)
    expected = [part.rescale(ring.moduli[:-1]) for part in (c0 * c0 + k0, c0 * c1 * 2 + k1)]
    for g in (3, -1):
        k0, k1 = switched(c1.automorphism(g), pairs, digit, residue)
        expected += [c0.automorphism(g) + k0, k1]
    source = read_entry(ren.parse(ren.export(function, *polys)), None)
    assert run_plan(source, polys) == values(expected)


def test_what_is_not_a_ciphertext_or_a_key_is_refused():
    x = poly(X)
    with pytest.raises(TypeError, match="a ciphertext is a tuple of polys, not <Poly"):
        rlwe.rescale(x)
    with pytest.raises(TypeError, match="a ciphertext is a tuple of polys"):
        rlwe.tensor((x, x), (X, X))
    with pytest.raises(ValueError, match="one pair of polys"):
        rlwe.KeySwitchKey([(X, X)])
    with pytest.raises(ValueError, match="not a valid Residue"):
        rlwe.KeySwitchKey([(x, x)], residue="centred")
