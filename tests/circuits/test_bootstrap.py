"""`ct.bootstrap()`: every slot count and split on a small ring, and the large ones in the clear."""

import pickle
from dataclasses import replace
from functools import cache
from math import log2

import numpy as np
import pytest

from ren import Device, RenError, ckks
from ren.circuits.evaluation import evaluate
from ren.circuits.graph import Graph, Value
from ren.circuits.keys import TO_SPARSE
from ren.circuits.types import Vector
from ren.ckks import key_parts, linked
from ren.ckks.residuals import MOST_APART
from ren.ir import Op
from ren.passes.ckks import bootstrap, to_ring
from ren.ring import MAX_DEGREE, Domain
from ren.runtime import memory
from ren.scheme import bootstrapping, encoding, fourier
from ren.scheme.bootstrapping import RATIO, REACH, SECURE_DEGREE, SPARSE_WEIGHT, high_levels
from ren.scheme.noise import BOOTSTRAP_TAIL, bootstrap_deviation
from ren.scheme.params import Params
from ren.support.modular import bit_reversal

N, BITS = 256, 24
OUT_OF_RANGE = "out of range at a bootstrap"


@pytest.fixture(autouse=True)
def _native():
    with Device.scope("cpu"):
        yield


def powers_of_two(most):
    return [1 << bits for bits in range(most.bit_length())]


def values(length, is_complex=False):
    """Both ends of the range are among them."""
    parts = np.random.default_rng(length).uniform(-1, 1, 2 * length)
    parts[:2] = 1, -1
    return parts.view(complex) if is_complex else parts[:length]


def make_keys(slots, **options):
    secret = ckks.SecretKey(Params(1, slots=N // 2, bootstrap=slots, security=None, **options))
    return secret, secret.public_keys()


keys_for = cache(make_keys)


def error(secret, ct, expected):
    return np.abs((secret.decrypt(ct, exact=True) - expected).view(float)).max()


SPLITS = {(s, high_levels(n, s)) for n in (N, SECURE_DEGREE) for s in powers_of_two(N // 2)}


@pytest.mark.parametrize(("slots", "levels"), sorted(SPLITS))
def test_every_slot_count_as_this_ring_and_a_secure_one_split_it(slots, levels, monkeypatch):
    monkeypatch.setattr(bootstrapping, "high_levels", lambda *_: levels)
    secret, keys = (keys_for if levels == high_levels(N, slots) else make_keys)(slots)
    for x in values(slots), values(slots, True):
        with keys:
            ct = (keys.encrypt(x) * np.ones(slots)).bootstrap()
        assert (ct.level, len(ct), ct.is_complex) == (1, slots, np.iscomplexobj(x))
        assert error(secret, ct, x) < min(2.0**-BITS, 5 * ct.noise)


@pytest.mark.parametrize("slots", powers_of_two(MAX_DEGREE // 2))
def test_every_split_of_any_ring_is_the_encoding(slots):
    degrees = [n for n in powers_of_two(MAX_DEGREE) if n >= max(2 * slots, 16)]
    x = values(slots, True)
    ordered = x[list(bit_reversal(slots))] if slots > 1 else x
    expected = encoding.to_slots(np.concatenate([ordered.real, ordered.imag]), slots**0.5)

    def applied(matrices, y):
        for matrix in matrices:
            y = sum(np.resize(row, slots) * np.roll(y, -at) for at, row in matrix.items())
        return y

    for levels in {bootstrapping.LOW_LEVELS, *(high_levels(n, slots) for n in degrees)}:
        factors = fourier.factors(bootstrapping.split(slots, levels))
        np.testing.assert_allclose(applied(factors, x), expected, 0, 1e-10)
        undone = applied(map(fourier.inverse, reversed(factors)), expected)
        np.testing.assert_allclose(undone, x, 0, 1e-10)


def test_a_compiled_function_bootstraps_a_full_ring_of_real_values():
    """They need only one sine."""
    (secret, keys), x = keys_for(N // 2), values(N // 2)
    circuit = ckks.compile(lambda x: x.bootstrap(1), [(x,)], params=secret.params)
    assert circuit.bootstraps == 1
    assert error(secret, circuit(keys, keys.encrypt(x)), x) < 2.0**-BITS


def test_the_sine_holds_at_every_multiple_that_a_raise_can_add():
    """So the chance of failure is zero."""
    most = int((SPARSE_WEIGHT + 1) / 2 + 1 / RATIO)
    whole, value = (each.ravel() for each in np.mgrid[-most : most + 1, -1:1:65j])
    x = Value.argument(0, Vector(len(whole), True))
    graph = Graph("sine", (x,), (bootstrap._fraction(x, 1.0),))
    (found,) = evaluate(graph, [(whole + value / RATIO) / REACH + 0j])
    assert np.abs(-2 * found.imag - value).max() < 2**-25


@pytest.mark.parametrize("length", [1, 3, 100])
def test_a_short_vector_keeps_its_length_and_its_padding(length):
    (secret, keys), x = keys_for(N // 2), values(length)
    with keys:
        ct = keys.encrypt(x).bootstrap()
        assert error(secret, ct, x) < 2.0**-BITS
        assert error(secret, ct + 1, x + 1) < 2.0**-BITS
    slots = secret.decrypt(replace(ct, length=encoding.period_of(length)))
    assert np.abs(slots[length:]).max(initial=0) < 2**-20


@pytest.mark.parametrize("bound", [0.01, 3, 1000])
def test_the_error_follows_the_bound(bound):
    (secret, keys), x = keys_for(N // 2), bound * values(N // 2)
    with keys:
        assert error(secret, secret.encrypt(x).bootstrap(bound), x) < bound * 2.0**-BITS


def test_a_hundred_rounds_of_a_squaring_map():
    """This map neither damps an error nor lets it grow, so those of all rounds add up."""
    secret, keys = keys_for(N // 2)
    x = np.linspace(0.3, 0.7, N // 2)
    ct = keys.encrypt(x)
    with keys:
        for _ in range(100):
            x, ct = x * x - 0.75, (ct * ct - 0.75).bootstrap()
    assert error(secret, ct, x) < min(2**-19, 4 * ct.noise)
    assert np.abs(secret.decrypt(ct) - x).max() < 2**-18
    assert len(ct.residuals) == sum(divmod(100, MOST_APART))


def test_a_chaotic_map_is_refused_once_it_has_drowned():
    secret, keys = keys_for(N // 2)
    ct = keys.encrypt(np.linspace(0.3, 0.7, N // 2))
    with keys:
        for _ in range(24):
            ct = (2 * (ct * ct) - 1).bootstrap(2)
    with pytest.raises(ValueError, match=f"drowned in noise|{OUT_OF_RANGE}"):
        secret.decrypt(ct)


@pytest.mark.parametrize("slots", [8, N // 2])
def test_real_values_keep_the_imaginary_noise_that_shows_them_drowned(slots):
    """The estimate takes them to be smaller, and the bootstrap makes all their copies agree."""
    secret, keys = keys_for(slots)
    x, errors = np.linspace(0.3, 1.7, slots), []
    ct = keys.encrypt(x)
    with keys, pytest.raises(ValueError, match=f"drowned in noise|{OUT_OF_RANGE}"):
        for _ in range(60):
            x, ct = x * x - 1.9, (ct * ct - 1.9).bootstrap(2)
            errors.append(error(secret, ct, x))
    assert errors[12] < 2**-6


def test_one_drowned_value_among_many_is_refused():
    secret, x = keys_for(8)[0], values(N // 2) + 0j
    x[77] = 0.5 + 0.4j
    with pytest.raises(ValueError, match="drowned in noise"):
        secret.decrypt(replace(secret.encrypt(x), is_complex=False))


@pytest.mark.parametrize(
    ("scale_bits", "value_bits", "bound"), [(16, 16, 2**16), (60, 46, 2**46), (60, 46, 2**-20)]
)
def test_the_ends_of_scales_and_bounds(scale_bits, value_bits, bound):
    params = Params(1, scale_bits=scale_bits, value_bits=value_bits, bootstrap=True, security=None)
    with Device.scope("python"):
        secret, x = ckks.SecretKey(params), bound * values(params.slots)
        with secret.public_keys():
            ct = secret.encrypt(x).bootstrap(bound)
        assert error(secret, ct, x) < min(5 * ct.noise, bound * 2.0 ** -min(BITS, scale_bits - 1))


@pytest.mark.parametrize("wrong", [3, -10, RATIO / 2, RATIO, RATIO + 0.5, 1000, 5j])
def test_one_value_out_of_range_is_an_error_at_decryption(wrong):
    """A multiple of `RATIO` comes back as zero, and nothing in the result shows it."""
    secret, keys = keys_for(N // 2)
    x = values(N // 2, isinstance(wrong, complex))
    x[77] = wrong
    with keys, pytest.raises(ValueError, match=OUT_OF_RANGE):
        secret.decrypt(keys.encrypt(x).bootstrap())


def test_a_value_is_either_refused_or_right():
    (secret, keys), refused = keys_for(N // 2), []
    allowed = BOOTSTRAP_TAIL * bootstrap_deviation(secret.params, 1, N // 2)
    for size in np.arange(1, 3, 0.25):
        with keys:
            ct = secret.encrypt(size).bootstrap()
        try:
            assert error(secret, ct, size) <= allowed
        except ValueError:
            refused.append(size)
    assert refused[0] in (1.5, 1.75) and refused == [*np.arange(refused[0], 3, 0.25)]


def test_the_error_survives_later_work_sums_of_residuals_and_files(tmp_path):
    secret, keys = keys_for(N // 2)
    with keys:
        ct = keys.encrypt([0.5]) + 0 * keys.encrypt([RATIO]).bootstrap()
        for _ in range(MOST_APART + 1):
            ct = (ct * ct).bootstrap()
    assert len(ct.residuals) < MOST_APART
    ckks.save(ct, tmp_path / "ct")
    for each in ct, ckks.load(tmp_path / "ct"), pickle.loads(pickle.dumps(ct)):
        with pytest.raises(ValueError, match=OUT_OF_RANGE):
            secret.decrypt(each)


def test_keys_from_a_file_bootstrap(tmp_path):
    (secret, keys), x = keys_for(8), values(8)
    ckks.save(keys, tmp_path / "keys")
    with ckks.load(tmp_path / "keys") as loaded:
        assert error(secret, loaded.encrypt(x).bootstrap(), x) < 2.0**-BITS


def test_what_cannot_be_bootstrapped_is_refused():
    _, keys = keys_for(8)
    with pytest.raises(ValueError, match="inside `with keys:`"):
        keys.encrypt([1]).bootstrap()
    with pytest.raises(ValueError, match="make them with bootstrap=True"):
        ckks.SecretKey(Params(1, security=None)).encrypt([1]).bootstrap()
    with keys:
        with pytest.raises(ValueError, match="up to 8 values, not 9; make them with bootstrap=9"):
            keys.encrypt(values(9)).bootstrap()
        with pytest.raises(ValueError, match="other parameters"):
            keys_for(N // 2)[1].encrypt([1]).bootstrap()
        for bound in 0, -1, 2**47, np.nan:
            with pytest.raises(ValueError, match="needs a bound above 0"):
                keys.encrypt([1]).bootstrap(bound)
        with pytest.raises(ValueError, match=r"up to 65536, not 100000; .* value_bits=17"):
            keys.encrypt([1]).bootstrap(1e5)
        with pytest.raises(TypeError, match="one real number, not ndarray"):
            keys.encrypt([1]).bootstrap(np.ones(2))
    with pytest.raises(ValueError, match="128-bit security, not 192"):
        Params(1, bootstrap=True, security=192)
    with pytest.raises(ValueError, match="no room for values of 155 bits"):
        Params(1, bootstrap=True, value_bits=155)
    with pytest.raises(ValueError, match="a depth of 1 or more"):
        Params(0, bootstrap=True)


@pytest.mark.parametrize("slots", [1, 256, 2**15])
@pytest.mark.parametrize("depth", [1, 10, 20])
def test_secure_parameters(depth, slots):
    params = Params(depth, bootstrap=slots)
    assert params.n == (2**16 if depth < 20 else 2**17)
    assert params.modulus_bits <= {2**16: 1747, 2**17: 3523}[params.n]
    assert log2(key_parts.rings_of(TO_SPARSE, params)[0].q) < 121


def test_a_sparse_secret_in_a_smaller_ring_is_not_called_secure():
    fields = Params(1, slots=2**14, bootstrap=1, security=None).fields()
    fields["upper_special"], fields["special"] = (
        (),
        (fields["special"] + fields["upper_special"])[:2],
    )
    assert Params.from_fields(**fields).modulus_bits < 868
    with pytest.raises(ValueError, match="not the primes that a bootstrap"):
        Params.from_fields(**fields | {"security": 128})


def test_each_key_has_only_the_limbs_that_it_is_used_on():
    params = Params(10, bootstrap=256)
    limbs = {
        key.tier: len(key_parts.rings_of(key, params)[0].moduli)
        for key in (key_parts.rotation(1), *bootstrap.bootstrap_keys(params))
    }
    assert limbs == {"sparse": 2, "low": 6, "": 20, "raised": 27, "high": 35}


def test_too_little_memory_is_refused_before_anything_is_made(monkeypatch):
    secret, keys = make_keys(8)
    ct = keys.encrypt([1])._at_level(0)
    monkeypatch.setattr(memory, "_usable_memory", lambda: (1 << 19, "this machine has"))
    monkeypatch.delattr(key_parts, "uniform_halves")
    monkeypatch.delattr(linked, "encoded")
    with pytest.raises(RenError, match=r"making these keys needs . MiB of memory"):
        secret.public_keys()
    with keys, pytest.raises(RenError, match=r"a call needs . MiB of memory"):
        ct.bootstrap()


def test_diagonals_kept_as_coefficients_give_the_same_words(monkeypatch):
    _, keys = keys_for(N // 2)
    ct = keys.encrypt(values(N // 2))

    def run():
        to_ring._bootstrap.cache_clear()
        with pickle.loads(pickle.dumps(keys)):
            words = [part.tolist() for part in ct.bootstrap().parts]
        _, constants = to_ring._bootstrap(keys.params, False, 1.0)
        plain = [each for each in constants if hasattr(each, "domain")]
        return words, {len(it.ring.moduli) for it in plain if it.domain is Domain.COEFF}

    whole = run()
    monkeypatch.setattr(to_ring, "WHOLE_BYTES", 0)
    assert whole[1] == set() and run() == (whole[0], {1, 2})
    to_ring._bootstrap.cache_clear()


def test_a_sum_of_rotations_is_divided_once(client):
    def function(x, y):
        shared = np.roll(y, -4)
        return x + np.roll(x, -1) + (np.roll(x, -2) + np.roll(y, -3)) + shared, shared

    x, y = values(8), values(8)[::-1]
    circuit = ckks.compile(function, [(x, y)], params=client.secret.params)
    calls = [
        n.arg
        for n in to_ring.ckks_to_ring(circuit._graph).function.root.toposort()
        if n.op is Op.CALL
    ]
    assert sorted(each.routine.body.name for each in calls) == ["combine", "rotate", "rotation_sum"]
    with Device.scope("python"):
        results = circuit(client.keys, client.keys.encrypt(x), client.keys.encrypt(y))
        for result, expected in zip(results, function(x, y), strict=True):
            client.agrees(result, expected)
