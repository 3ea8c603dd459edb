"""Parameters: the security table, the choice of primes, and the scales."""

import pickle
from fractions import Fraction
from math import log2, prod

import pytest

from ren import ntt_primes
from ren.ckks import Params

GUIDELINES = {
    128: [26, 53, 106, 214, 430, 868, 1747, 3523],
    192: [0, 36, 73, 147, 297, 597, 1199, 2411],
    256: [0, 27, 56, 114, 230, 462, 929, 0],
}


def allowed(n, security):
    return GUIDELINES[security][n.bit_length() - 11]


@pytest.mark.parametrize("security", GUIDELINES)
@pytest.mark.parametrize("scale_bits", [30, 40, 50, 60])
@pytest.mark.parametrize("depth", [0, 1, 2, 5, 12])
def test_the_ring_is_the_smallest_that_is_secure(depth, scale_bits, security):
    params = Params(depth, scale_bits=scale_bits, security=security)
    assert (params.depth, params.security, params.slots) == (depth, security, params.n // 2)
    assert log2(prod(params.moduli + params.special)) <= allowed(params.n, security)
    widths = [prime.bit_length() for prime in params.moduli]
    assert sum(widths) + max(widths) > allowed(params.n // 2, security)
    assert params.spare_bits(0) >= 16
    assert (
        scale_bits > 50 or max(params.moduli + params.special) < 2**50 or len(params.special) == 1
    )


@pytest.mark.parametrize("security", GUIDELINES)
@pytest.mark.parametrize("n", [1 << bits for bits in range(13, 17)])
def test_given_primes_may_reach_the_bound_and_not_pass_it(n, security):
    def with_bits(bits):
        count = -(-bits // 55)
        *moduli, special = ntt_primes(n, [(bits + part) // count for part in range(count)])
        return Params.from_moduli(n, moduli, [special], 20, security=security)

    assert with_bits(allowed(n, security)).n == n
    with pytest.raises(ValueError, match=f"{security}-bit security allows {allowed(n, security)}"):
        with_bits(allowed(n, security) + 1)


def test_slots_can_ask_for_a_larger_ring():
    assert [Params(1, slots=slots).n for slots in (1, 4096, 4097)] == [8192, 8192, 16384]


def test_only_none_lifts_the_bound_and_it_shows():
    assert "NO SECURITY" in repr(Params(9, slots=4, security=None))
    assert "128-bit security" in repr(Params(0))
    for security in (0, False, 80, "128"):
        with pytest.raises(ValueError, match="security is 128, 192 or 256"):
            Params(1, security=security)
    with pytest.raises(ValueError, match="allows 0 at n = 64"):
        Params.from_moduli(64, ntt_primes(64, [50]), ntt_primes(64, [51]), 30)


@pytest.mark.parametrize("scale_bits", [28, 40])
def test_scales_follow_the_primes_and_do_not_drift(scale_bits):
    params = Params(30, scale_bits=scale_bits)
    for level in range(1, 31):
        rescaled = Fraction(params.scales[level]) ** 2 / params.rings[level].moduli[-1]
        assert abs(rescaled / Fraction(params.scales[level - 1]) - 1) < 2**-50
        assert params.moduli[-1] <= params.scales[level] < 2**scale_bits


def test_seals_usual_primes():
    *moduli, special = ntt_primes(8192, [60, 40, 40, 60])
    params = Params.from_moduli(8192, moduli, [special], 40)
    assert (params.depth, params.value_bits, params.digit) == (2, 10, 1)
    assert (params.moduli, params.special) == (tuple(moduli), (special,))


def test_equality_and_fingerprints_cover_every_field():
    params = Params(3)
    assert pickle.loads(pickle.dumps(params)) == Params.from_fields(**params.fields()) == Params(3)
    changes = {"depth": 2, "digit": 1, "scale_bits": 39, "value_bits": 9, "security": None}
    others = [Params.from_fields(**params.fields() | {k: v}) for k, v in changes.items()]
    assert len({params, *others}) == len({each.fingerprint for each in (params, *others)}) == 6


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: Params(-1), ValueError, "depth must be from 0"),
        (lambda: Params(1.5), TypeError, "depth must be an integer"),
        (lambda: Params(100), ValueError, "no ring with 128-bit security holds 100 levels"),
        (lambda: Params(1, slots=1 << 17), ValueError, "slots must be from 1 to 65536"),
        (lambda: Params(1, scale_bits=61), ValueError, "scale_bits must be from 16 to 60"),
        (lambda: Params(12, scale_bits=16), ValueError, "not enough 16-bit primes.*raise scale"),
        (lambda: Params.from_moduli(8, [17], [], 20), ValueError, "special needs at least one"),
        (lambda: Params.from_moduli(8, [17], 97, 20), TypeError, "special must be a list"),
        (lambda: Params.from_moduli(8, [17], [17], 20), ValueError, "17 is repeated"),
        (lambda: Params.from_moduli(8, [17], [97], 20), ValueError, "no room for values"),
    ],
)
def test_refusals(call, error, message):
    with pytest.raises(error, match=message):
        call()
