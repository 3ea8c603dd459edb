"""The samplers pass statistical tests, and the same tests fail samplers with a planted bias."""

import os
import pickle
from concurrent.futures import ThreadPoolExecutor
from statistics import NormalDist

import numpy as np
import pytest

import ren
from ren import Poly, RingSpec, ckks, dtypes, ntt_primes
from ren.scheme import randomness
from ren.scheme.randomness import Stream

N = 1 << 17
RING = RingSpec(N, ntt_primes(N, [40]))
SMALL = RingSpec(64, ntt_primes(64, [40, 41]))
PARAMS = ckks.Params(2, slots=32, security=None)
LIMIT = NormalDist().inv_cdf(1 - 1e-6)


def fits(counts, weights):
    """Pearson's test, by the normal form of Wilson and Hilferty. Rare cells are pooled."""
    expected = np.asarray(weights) / np.sum(weights) * counts.sum()
    if (rare := expected < 10).any():
        counts, expected = (np.append(it[~rare], it[rare].sum()) for it in (counts, expected))
    freedom = len(counts) - 1
    mean_square = ((counts - expected) ** 2 / expected).sum() / freedom
    return abs(mean_square ** (1 / 3) - 1 + 2 / (9 * freedom)) < LIMIT * (2 / (9 * freedom)) ** 0.5


def is_unrelated(values):
    """At every lag at once."""
    spectrum = np.fft.rfft(values - values.mean())
    correlation = np.fft.irfft(np.abs(spectrum) ** 2)
    return np.abs(correlation[1:] / correlation[0]).max() < 7 / len(values) ** 0.5


def centered(sampler, *args):
    words = np.concatenate([sampler(RING, *args, rng=seed).residues()[0] for seed in range(8)])
    return np.where(words > RING.q // 2, words.astype(np.int64) - RING.q, words.astype(np.int64))


def is_ternary(values):
    return fits(np.bincount(values + 1), [1, 1, 1]) and is_unrelated(values)


def is_gaussian(values, deviation):
    support = np.arange(-(reach := int(10 * deviation) + 1), reach + 1)
    counts = np.bincount(values + reach, minlength=len(support))
    return fits(counts, np.exp(-0.5 * (support / deviation) ** 2)) and is_unrelated(values)


def is_uniform(values, prime):
    high, low = (values / prime * 256).astype(int), (values % 16).astype(int)
    return fits(np.bincount(high), [1] * 256) and fits(np.bincount(low), [1] * 16)


def test_ternary():
    values = centered(Poly.ternary)
    assert is_ternary(values)
    octets = Stream.of(0).words(len(values), "u1").astype(int)
    assert not is_ternary(octets % 3 - 1)  # 256 is no multiple of 3.
    assert not is_ternary(np.tile(values[: len(values) // 2], 2))


@pytest.mark.parametrize("deviation", [0.6, 3.19, 300.0])
def test_gaussian(deviation):
    assert is_gaussian(centered(Poly.gaussian, deviation), deviation)
    assert not is_gaussian(centered(Poly.gaussian, deviation * 1.02), deviation)


def test_gaussians_that_are_cut_short_or_truncated_fail():
    values = centered(Poly.gaussian)
    assert is_gaussian(values, 3.19)
    assert not is_gaussian(values.clip(-11, 11), 3.19)
    assert not is_gaussian(np.random.default_rng(0).normal(0, 3.19, N).astype(int), 3.19)


def test_the_gaussians_far_tails_are_drawn_from_the_right_words():
    class Fixed(Stream):
        def fill(self, array):
            array.view(np.uint8)[:] = self.octet

    for octet, sign in [(0, -1), (255, 1)]:
        Fixed.octet = octet
        assert 28 <= sign * randomness.gaussian(Fixed(), 1, 3.19)[0] <= 30


@pytest.mark.parametrize(("least", "dtype"), [(3 << 28, dtypes.uint32), (5 << 59, dtypes.uint64)])
def test_uniform_under_a_prime_far_from_a_power_of_two(least, dtype):
    prime = next(filter(ren.support.modular.is_prime, range(least + 1, 2 * least, 2 * N)))
    (values,) = Poly.uniform(RingSpec(N, [prime], dtype), rng=1).residues()
    assert is_uniform(values, prime)
    assert is_unrelated(values.astype(float))
    words = Stream.of(1).words(N) >> (64 - prime.bit_length())
    assert not is_uniform(words % prime, prime)


def test_the_limbs_of_a_uniform_poly_are_unrelated():
    limbs = Poly.uniform(RingSpec(N, ntt_primes(N, [40, 40])), rng=2).residues()
    assert is_unrelated(limbs.reshape(-1).astype(float))


def test_sparse_ternary():
    draws = np.array([randomness.sparse_ternary(Stream.of(seed), 64, 8) for seed in range(2000)])
    assert (np.abs(draws).sum(axis=1) == 8).all()

    def is_even(draws):
        return fits(np.concatenate([(draws == 1).sum(0), (draws == -1).sum(0)]), [1] * 128)

    assert is_even(draws)
    assert not is_even(np.where(np.arange(64) == 63, 0, draws))
    assert (
        sorted(map(abs, Poly.sparse_ternary(SMALL, h=5).to_centered_list())) == [0] * 59 + [1] * 5
    )


def test_the_noise_that_hides_low_bits_is_normal_and_on_no_grid():
    values = randomness.smooth_gaussian(Stream.of(3), 1 << 20, 1e-9) / 1e-9
    edges = [NormalDist().inv_cdf(share / 32) for share in range(1, 32)]
    assert fits(np.bincount(np.searchsorted(edges, values)), [1] * 32)
    assert fits(np.bincount((values * 8 % 1 * 64).astype(int)), [1] * 64)


def test_a_stream_is_aes_256_in_counter_mode():
    """The first block is AES-256 of zeros under a key of zeros, a published test vector."""
    assert Stream(bytes(32)).words(16, "u1").tobytes().hex() == "dc95c078a2408989ad48a21492842087"


@pytest.mark.parametrize("sampler", [Poly.uniform, Poly.ternary, Poly.gaussian])
def test_only_rng_repeats_a_draw(sampler):
    assert sampler(SMALL, rng=7) == sampler(SMALL, rng=7) != sampler(SMALL, rng=8)
    generator = np.random.default_rng(7)
    assert sampler(SMALL, rng=generator) != sampler(SMALL, rng=generator)
    np.random.seed(0)
    first = sampler(SMALL)
    np.random.seed(0)
    assert first != sampler(SMALL)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Poly.sparse_ternary(SMALL, h=65), "h must be from 0 to the degree, 64"),
        (lambda: Poly.gaussian(SMALL, 0), "the deviation must be above 0"),
        (lambda: Poly.gaussian(SMALL, float("nan")), "the deviation must be above 0"),
        (lambda: Poly.gaussian(SMALL, 1e9), "at most 4096"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def draws(secret, keys):
    """From every source of randomness."""
    ct = keys.encrypt(0)
    polys = [Poly.ternary(SMALL), ckks.SecretKey(PARAMS).poly, ct.parts[1]]
    polys += [secret.encrypt(0).parts[1], secret.public_keys().encryption[1]]
    return [poly.tobytes() for poly in polys]


@pytest.fixture(scope="module")
def pair():
    secret = ckks.SecretKey(PARAMS)
    draws(secret, keys := secret.public_keys())
    return secret, keys


def assert_all_differ(*lists):
    every = [item for each in lists for item in each]
    assert len(set(every)) == len(every)


def test_threads_share_no_randomness(pair):
    with ThreadPoolExecutor(4) as pool:
        assert_all_differ(*pool.map(lambda _: draws(*pair), range(12)))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_forked_children_share_no_randomness(pair, tmp_path):
    for name in "ab":
        if (child := os.fork()) == 0:
            try:
                (tmp_path / name).write_bytes(pickle.dumps(draws(*pair)))
            finally:
                os._exit(0)
        os.waitpid(child, 0)
    assert_all_differ(draws(*pair), *(pickle.loads((tmp_path / it).read_bytes()) for it in "ab"))


def test_unpickled_keys_share_no_randomness(pair):
    secret, pickled = pair[0], pickle.dumps(pair[1])
    assert_all_differ(*(draws(secret, pickle.loads(pickled)) for _ in range(2)))


def test_no_two_keys_or_digits_share_a_mask_or_an_error(monkeypatch):
    monkeypatch.setenv("REN_DEVICE", "python")
    secret = ckks.SecretKey(
        ckks.Params.from_moduli(64, *np.split(ntt_primes(64, [50] * 4), [3]), 40, security=None)
    )
    keys = secret.public_keys(rotations=[1, 2], conjugation=True)
    pairs = [
        pair
        for key in (keys.relinearization, keys.conjugation, *keys.rotations.values())
        for pair in key.pairs
    ]
    special = secret.poly.ring[-1:]
    errors = [(b + a * secret.poly).to_quotient_ring(special) for b, a in pairs]
    assert len(pairs) == len({a for _, a in pairs}) == len(set(errors)) == 12
    assert np.std([error.to_centered_list() for error in errors]) == pytest.approx(3.19, rel=0.15)


def test_a_jitted_function_draws_afresh_at_every_call(pair):
    noisy = ren.jit(lambda x: x + Poly.uniform(SMALL))
    encrypt = ren.jit(lambda: pair[1].encrypt(1).parts[1])
    x = Poly.ternary(SMALL)
    assert len({noisy(x) for _ in range(4)}) == len({encrypt() for _ in range(4)}) == 4


def test_export_does_not_freeze_randomness(pair):
    for function in (lambda x: x + Poly.gaussian(SMALL), lambda x: pair[1].encrypt(1).parts):
        with pytest.raises(RuntimeError, match="would make this randomness a constant"):
            ren.export(function, Poly.ternary(SMALL))
