import copy
import pickle

import numpy as np
import pytest

from ren.ring import RingSpec, ntt_primes
from ren.support.dtype import dtypes
from ren.support.modular import is_prime, smallest_root
from support.small_ring import BIG, RING


def test_equal_arguments_give_one_object():
    assert RingSpec(8, [17, 97]) is RING
    assert RingSpec(np.int64(8), np.array([17, 97]), dtypes.uint64) is RING
    assert pickle.loads(pickle.dumps(RING)) is copy.deepcopy(RING) is RING
    assert len({RING, RingSpec(8, (97, 17)), RingSpec(8, (17, 97), dtypes.uint32)}) == 3


def test_a_ring_cannot_be_changed():
    with pytest.raises(AttributeError):
        RING.n = 16
    with pytest.raises(AttributeError):
        del RING.n


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((1, [17]), "power of two"),
        ((6, [13]), "power of two"),
        ((-8, [17]), "power of two"),
        ((2**18, [786433]), "power of two"),
        ((8, []), "from 1 to 200 moduli"),
        ((8, [17, 17]), "repeated"),
        ((8, [33]), "not prime"),
        ((8, [1]), "not prime"),
        ((8, [-15]), "not prime"),
        ((8, [19]), "19 mod 16 = 3; the nearest primes that work are 17 and 97"),
        ((8, [2**62 + 1]), "below 2.62"),
        ((8, ntt_primes(8, [32]), dtypes.uint32), "below 2.31"),
        ((8, [17], dtypes.integer), "uint32 or"),
        ((8.0, [17]), "must be integers"),
        ((8, 17), "must be integers"),
    ],
)
def test_unsuitable_rings(arguments, message):
    with pytest.raises(ValueError, match=message):
        RingSpec(*arguments)


def test_the_limits_themselves_are_allowed():
    assert RingSpec(2, [5]).q == 5
    assert RingSpec(2**17, ntt_primes(2**17, [62, 23])).storage_size == 2**18
    assert RingSpec(8, ntt_primes(8, [31]), dtypes.uint32).nbytes == 32


def test_derived_values():
    assert (RING.q, RING.storage_size, RING.nbytes) == (1649, 16, 128)
    assert RING.key == (8, (17, 97), dtypes.uint64)
    assert BIG[:2] is RING
    assert BIG[::-2].moduli == (113, 17)


def test_quotients():
    assert RingSpec(8, (113, 17)).is_quotient_of(BIG)
    assert RING.is_quotient_of(RING)
    assert not BIG.is_quotient_of(RING)
    assert not RingSpec(4, (17,)).is_quotient_of(RING)
    assert not RingSpec(8, (17,), dtypes.uint32).is_quotient_of(RING)


def test_ntt_primes_are_the_largest_unused():
    suitable = [p for p in range(17, 4096, 16) if all(p % d for d in range(2, p))]
    ten_bits = [p for p in suitable if p < 1024]
    assert list(ntt_primes(8, [12, 10, 12, 10])) == [
        suitable[-1],
        ten_bits[-1],
        suitable[-2],
        ten_bits[-2],
    ]
    for bits in ([5, 5], [6], [63]):
        with pytest.raises(ValueError, match=r"not enough|from 2 to 62"):
            ntt_primes(8, bits)


def test_strong_pseudoprimes_are_not_prime():
    assert not any(map(is_prime, [2047, 3215031751, 3825123056546413051]))
    assert is_prime(2**61 - 1)


def test_the_root_is_the_smallest():
    assert [smallest_root(8, p) for p in BIG.moduli] == [3, 8, 35]
