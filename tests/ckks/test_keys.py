"""Encrypting and decrypting, what each key does, and that the secret stays secret."""

import copy
import io
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

import ren
from ren import Domain, Poly, ckks, ntt_primes, rlwe
from ren.ckks import key_parts
from ren.ckks.evaluation import current_keys
from ren.errors import RenError
from ren.runtime import memory
from ren.scheme import encoding
from ren.support import progress

PARAMS = ckks.Params(2, slots=32, security=None)
RNG = np.random.default_rng(0)


@pytest.fixture(scope="module")
def secret():
    return ckks.SecretKey(PARAMS)


@pytest.fixture(scope="module")
def keys(secret):
    return secret.public_keys(rotations=[3, -1, 0, 35], conjugation=True)


def vector(length, is_complex=False):
    return RNG.uniform(-1, 1, (length, 2)) @ [1, 1j if is_complex else 0]


def with_parts(ct, change):
    return replace(ct, parts=tuple(map(change, ct.parts)))


@pytest.mark.parametrize("is_complex", [False, True])
@pytest.mark.parametrize("length", [1, 2, 5, 32])
def test_values_come_back_with_the_noise_that_is_stated(secret, keys, length, is_complex):
    for key in (secret, keys):
        exact, hidden = [], []
        for _ in range(8 + 160 // length):
            ct = key.encrypt(x := vector(length, is_complex))
            exact.append((y := secret.decrypt(ct, exact=True)) - x)
            hidden.append(secret.decrypt(ct) - y)
        assert (len(ct), ct.level, y.shape, y.dtype) == (length, 2, x.shape, x.dtype)
        # A slot's noise follows the secret's value there, so only the mean of many is pinned.
        assert 0.5 < np.std(exact) / ct.noise < 1.6
        assert 1.4 < np.std(hidden) / ct.noise < 2.8


@pytest.mark.parametrize("values", [7, [True, False], range(3), np.float32([1024, -1024]), 1j])
def test_what_users_pass(secret, keys, values):
    assert np.abs(secret.decrypt(keys.encrypt(values)) - np.atleast_1d(values)).max() < 1e-8


@pytest.mark.parametrize(
    "options", [{}, {"scale_bits": 60, "value_bits": 70}, {"scale_bits": 25, "value_bits": 0}]
)
def test_depth_0_and_the_largest_values(options, monkeypatch):
    monkeypatch.setenv("REN_DEVICE", "python")
    secret = ckks.SecretKey(params := ckks.Params(0, slots=1, security=None, **options))
    x = 2.0**params.value_bits * np.array([1, -1, 1 / 3])
    assert secret.decrypt(secret.public_keys().encrypt(x)) == pytest.approx(x, rel=1e-5)


@pytest.mark.parametrize(
    ("values", "error", "message"),
    [
        ([1, np.nan], ValueError, "value 1 is nan"),
        ([np.inf], ValueError, "value 0 is inf"),
        ([0, 0, 1025], ValueError, r"value 2 is out of range.*2\^10"),
        ([800 + 800j], ValueError, "out of range"),
        ([], ValueError, "from 1 to 32 values here, not 0"),
        (np.zeros(33), ValueError, "from 1 to 32 values here, not 33"),
        (np.eye(2), ValueError, r"not of shape \(2, 2\)"),
        (np.ma.array([1, 2], mask=[0, 1]), ValueError, "masked"),
        (["1"], TypeError, "real or complex numbers"),
        (None, TypeError, "real or complex numbers"),
    ],
)
def test_bad_values_are_refused(keys, values, error, message):
    with pytest.raises(error, match=message):
        keys.encrypt(values)


def test_a_ciphertext_shows_nothing_of_its_values(keys):
    small, large = (vars(keys.encrypt(x)) | {"parts": ()} for x in ([0j, 0], [1000j, 5]))
    assert small == large


@pytest.mark.parametrize("special", [[55], [50, 50], [60, 60, 60]])
def test_each_key_does_its_job_at_every_level_with_any_digits(special, monkeypatch):
    monkeypatch.setenv("REN_DEVICE", "python")
    primes = ntt_primes(16, [55, 40, 40, *special])
    params = ckks.Params.from_moduli(16, primes[:3], primes[3:], 40, security=None)
    assert params.digit == len(special)
    secret = ckks.SecretKey(params)
    keys, x = secret.public_keys(rotations=[3], conjugation=True), vector(8, True)
    ct = keys.encrypt(x)
    for _ in range(2):
        ct, x = replace(ct, parts=rlwe.multiply(ct.parts, ct.parts, keys.relinearization)), x * x
        ct = replace(ct, parts=rlwe.apply_galois(ct.parts, 5**3, keys.rotations[3]))
        ct = replace(ct, parts=rlwe.apply_galois(ct.parts, -1, keys.conjugation))
        x = np.roll(x, -3).conj()
        assert np.abs(secret.decrypt(ct) - x).max() < 1e-7


def test_steps_are_taken_modulo_the_slots(keys):
    assert list(keys.rotations) == [3, 31]


def test_other_keys_and_parameters_are_refused(secret, keys):
    with pytest.raises(ValueError, match="of another secret key"):
        ckks.SecretKey(PARAMS).decrypt(keys.encrypt(1))
    with pytest.raises(ValueError, match="has other parameters"):
        ckks.SecretKey(ckks.Params(0, slots=1, security=None)).decrypt(keys.encrypt(1))
    for call in (
        lambda: secret.decrypt([keys.encrypt(1)]),
        lambda: secret.public_keys([1, 2]),
        lambda: ckks.SecretKey(3),
        lambda: keys.encrypt(keys.encrypt(1)),
    ):
        with pytest.raises(TypeError):
            call()


@pytest.mark.parametrize("level", [0, 2])
@pytest.mark.parametrize("length", [1, 32])
def test_overflow_is_an_error_however_often_it_wraps(secret, length, level):
    ct = secret.encrypt(np.ones(length, complex))
    ct = with_parts(ct, lambda part: part.to_quotient_ring(PARAMS.rings[level]))
    assert secret.decrypt(with_parts(ct, lambda part: part * 1000)) == pytest.approx(
        [1000] * length, rel=1e-4
    )
    for factor in (1200, 3**13, 3**17, 3**30, 3**90):
        with pytest.raises(ValueError, match=r"overflowed.*2\^10"):
            secret.decrypt(with_parts(ct, lambda part, factor=factor: part * factor))


@pytest.mark.parametrize(("length", "is_complex"), [(1, True), (32, False), (17, True)])
def test_noise_that_the_estimate_missed_is_measured(secret, length, is_complex):
    ct = secret.encrypt(np.zeros(length, complex if is_complex else float))
    with pytest.raises(ValueError, match="drowned in noise: fewer than 4"):
        secret.decrypt(with_parts(ct, lambda part: part * 2**37))
    noisy = with_parts(ct, lambda part: part * 2**20)
    hiding = np.std([secret.decrypt(noisy) for _ in range(50)], axis=0).mean()
    assert hiding > 2**18 * ct.noise


def test_a_large_estimate_is_an_error_and_a_false_one_still_hides(secret):
    ct = secret.encrypt(vector(32, True))
    with pytest.raises(ValueError, match="drowned in noise"):
        secret.decrypt(replace(ct, noise=0.5))
    forged = replace(ct, noise=0.0)
    assert np.std(secret.decrypt(forged) - secret.decrypt(forged, exact=True)) > ct.noise


def guessed_secret(ct, values):
    """Li and Micciancio's attack: encode the values again, and solve `c0 + c1*s = m` for `s`."""
    ring = ct.params.rings[0][:1]
    c0, c1 = (part.to_quotient_ring(ring) for part in ct.parts)
    message = Poly.from_residues(encoding.encode(values, ct.scale, ring), ring)
    above, below = ((poly.residues(Domain.NTT)[0].tolist()) for poly in (message - c0, c1))
    words = [a * pow(b, -1, ring.q) % ring.q for a, b in zip(above, below, strict=True)]
    return Poly.from_residues([words], ring, Domain.NTT).to_centered_list()


@pytest.mark.parametrize("params", [PARAMS, ckks.Params(0)], ids=["small", "secure"])
def test_an_exact_decryption_gives_the_key_away_and_the_usual_one_does_not(params):
    secret = ckks.SecretKey(params)
    for key in (secret, secret.public_keys()) if params is PARAMS else [secret]:
        ct = key.encrypt(vector(params.slots, True))
        assert guessed_secret(ct, secret.decrypt(ct, exact=True)) == secret.poly.to_centered_list()
        guess = guessed_secret(ct, secret.decrypt(ct))
        assert np.median(np.abs(guess)) > params.moduli[0] / 16


def test_a_secret_is_not_shown_pickled_or_exported(secret, keys):
    for shown in (secret, keys, keys.encrypt(1)):
        assert "NO SECURITY" in repr(shown)
    assert repr(secret) == f"<SecretKey {secret.fingerprint[:8]}, NO SECURITY>"
    for let_out in (pickle.dumps, copy.deepcopy):
        with pytest.raises(TypeError, match="never pickled"):
            let_out({"key": secret})
    x, other = Poly.uniform(PARAMS.key_ring), ckks.SecretKey(PARAMS)
    assert str(ren.export(lambda x: x * secret.poly, x)) == str(
        ren.export(lambda x: x * other.poly, x)
    )


def test_the_code_cache_is_the_same_whatever_the_secret_and_the_values(tmp_path):
    script = """
import os
from ren import ckks
secret = ckks.SecretKey(ckks.Params(0, slots=8, scale_bits=25, value_bits=8, security=None))
for key in (secret, secret.public_keys(rotations=[1])):
    secret.decrypt(key.encrypt(list(os.urandom(8))))
"""
    contents = []
    for _ in range(2):
        environment = os.environ | {"REN_CACHE_DIR": str(tmp_path)}
        subprocess.run([sys.executable, "-c", script], env=environment, check=True)
        contents.append({it: it.read_bytes() for it in tmp_path.rglob("*") if it.is_file()})
    # Every entry is named by a hash of its source, and the second secret needed no new one.
    assert len(contents[0]) > 5
    assert contents[0] == contents[1]


def test_keys_in_use_nest_and_belong_to_their_thread(secret, keys):
    with keys, ThreadPoolExecutor(1) as pool:
        with secret.public_keys() as inner:
            assert current_keys() is inner
        assert current_keys() is keys
        assert pool.submit(current_keys).result() is None
    assert current_keys() is None


@pytest.mark.parametrize("is_terminal", [True, False])
def test_long_key_generation_shows_progress_on_a_terminal(secret, keys, monkeypatch, is_terminal):
    monkeypatch.setattr(progress, "PATIENCE", 0)
    monkeypatch.setattr(sys, "stderr", stream := io.StringIO())
    stream.isatty = lambda: is_terminal
    secret.public_keys(rotations=[1, 2])
    assert ("making keys: 3 of 4" in stream.getvalue()) == is_terminal
    assert stream.getvalue().endswith("\r\x1b[K") == is_terminal


def test_keys_that_cannot_fit_are_refused_before_any_is_made(secret, monkeypatch):
    monkeypatch.setattr(memory, "_usable_memory", lambda: (100_000, "this machine has"))
    monkeypatch.delattr(key_parts, "uniform_halves")
    with pytest.raises(RenError, match="of memory"):
        secret.public_keys(rotations=range(32))
