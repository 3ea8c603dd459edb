"""Functions that `ckks.compile` has to bootstrap."""

import pickle
import runpy
from math import ceil
from pathlib import Path

import numpy as np
import pytest

from ren import Device, ckks
from ren.ckks.key_parts import take_apart
from support.numpy_programs import SHALLOW, keys_for

X = np.linspace(-1, 1, 8)
FEW_SLOTS = ckks.Params(3, slots=8, scale_bits=45, bootstrap=2, security=None)


@pytest.fixture(autouse=True)
def _native():
    """Bootstraps are long enough to be worth compiling."""
    with Device.scope("cpu"):
        yield


def wander(steps, size=1):
    """Two levels a step. Its slope is near 1, so the error of every bootstrap shows."""

    def wandered(x):
        for _ in range(steps):
            x = x - (x * x) * (x / (64 * size * size))
        return x

    return wandered


def squares(count, rotations=0):
    def squared(x):
        for _ in range(count):
            x = x * x
            for _ in range(rotations):
                x = x + np.roll(x, 1)
        return x

    return squared


def error_of(circuit, function, x):
    secret, keys = keys_for(circuit.params)
    return np.abs(secret.decrypt(circuit(keys, keys.encrypt(x))) - function(x)).max()


@pytest.mark.parametrize(("depth", "bootstraps"), [(13, False), (40, False), (200, True)])
def test_the_default_is_secure_at_any_depth(depth, bootstraps):
    """Forty primes of the 26 bits that would do are not to be had, but wider ones are."""
    circuit = ckks.compile(squares(depth), [(X / 4,)], precision=8)
    assert (circuit.params.security, circuit.params.bootstrap) == (128, bootstraps)
    assert circuit.bootstraps == ceil(depth / circuit.params.depth) - 1


def test_bootstraps_replace_a_larger_ring_when_levels_are_costly():
    circuit = ckks.compile(squares(52, rotations=7), [(X / 512,)], precision=8)
    whole = ckks.Params(52, scale_bits=circuit.params.scale_bits)
    assert circuit.bootstraps and circuit.params.n < whole.n
    # The first scale that is tried drowns it, which is no reason to take the largest.
    assert circuit.params.scale_bits < 45


@pytest.mark.parametrize(("size", "precision"), [(1e-3, 28), (1, 18), (3000, 6), (1 + 1j, 18)])
def test_the_samples_give_the_range(size, precision):
    function = wander(3, abs(size))
    circuit = ckks.compile(function, [(X * size,)], precision=precision, params=SHALLOW)
    assert circuit.bootstraps == 2
    assert circuit.error / 64 < error_of(circuit, function, -X * size) < circuit.error


def test_tiny_values_get_a_tight_bound_before_a_second_bootstrap():
    circuit = ckks.compile(lambda x: x.bootstrap(), [(X * 1e-6,)], precision=36, params=SHALLOW)
    assert circuit.bootstraps == 1 and error_of(circuit, np.array, X * 1e-6) < 2**-36


def test_values_far_past_the_samples_are_an_error_at_decryption():
    circuit = ckks.compile(function := wander(3, 30), [(X,)], params=SHALLOW)
    assert error_of(circuit, function, 1.9 * X) < circuit.error
    with pytest.raises(ValueError, match="out of range at a bootstrap"):
        error_of(circuit, function, 30 * X)


def test_a_bootstrap_is_repeated_for_more_precision():
    function = wander(2)
    once, twice = (ckks.compile(function, [(X,)], precision=p, params=SHALLOW) for p in (18, 32))
    assert (once.bootstraps, twice.bootstraps) == (1, 2)
    assert error_of(twice, function, X) < 2**-32 < 2**-31 < error_of(once, function, X)


def test_chosen_parameters_repeat_a_bootstrap_that_the_function_has():
    circuit = ckks.compile(lambda x: x.bootstrap() * x, [(X,)], precision=44, security=None)
    assert circuit.bootstraps > 1
    with Device.scope("python"):
        assert error_of(circuit, np.square, X) < circuit.error <= 2**-44


def test_chosen_parameters_bring_large_values_into_range():
    circuit = ckks.compile(
        lambda x: (x * 10**9).bootstrap() * 2.0**-30, [(X,)], precision=18, security=None
    )
    assert circuit.bootstraps == 1 and "for values up to 2^31" in str(circuit)
    with Device.scope("python"):
        assert error_of(circuit, lambda x: x * 1e9 / 2**30, X) < circuit.error <= 2**-18


def test_a_circuit_takes_its_own_results_and_survives_a_pickle():
    circuit = ckks.compile(lambda x: wander(1)(x.bootstrap()), [(X,)], params=SHALLOW)
    again, (secret, keys) = pickle.loads(pickle.dumps(circuit)), keys_for(SHALLOW)
    assert again.ir == circuit.ir == ckks.compile(circuit.ir).ir
    ct = keys.encrypt(X)
    for _ in range(20):
        ct = again(keys, ct)
    assert np.abs(secret.decrypt(ct) - wander(20)(X)).max() < 20 * circuit.error


def test_the_report_counts_the_keys_of_bootstraps():
    circuit = ckks.compile(wander(2), [(X,)], params=SHALLOW)
    pairs = take_apart(keys_for(SHALLOW)[0].public_keys(circuit))
    size = sum(poly.ring.nbytes for key in pairs.values() for pair in key for poly in pair)
    assert f"{len(pairs) - 2} for bootstraps: {size / 1e3:.0f} kB in memory" in str(circuit)
    assert "bootstraps 1, of 32 slots, for values up to 2^" in str(circuit)


def test_the_estimate_counts_a_bootstrap_of_zeros():
    """Its bias is zero there only on average."""
    circuit = ckks.compile(lambda x: (x - x).bootstrap(2), [(X,)], params=SHALLOW)
    assert error_of(circuit, np.zeros_like, X) < circuit.error


@pytest.mark.parametrize(
    ("function", "sample", "options", "words"),
    [
        (
            wander(2),
            X,
            {"params": SHALLOW, "precision": 44},
            "cannot have 44 bits.*raise scale_bits",
        ),
        (wander(2), X, {"params": FEW_SLOTS}, "bootstrap 2 values; make them with bootstrap=8"),
        (
            wander(2),
            X[:2],
            {"params": FEW_SLOTS, "precision": 30},
            "bootstrap=8, so that .* repeated",
        ),
        (lambda x: x.bootstrap(), 1e14 * X, {}, r"reach 1e\+14; keep them below 3.52e\+13"),
        (lambda x: (x * 1e7).bootstrap() / 1e7, X, {"params": SHALLOW}, "with value_bits=25"),
        (wander(2), X, {"params": ckks.Params(3, security=None)}, "needs 4 levels.*bootstrap=True"),
    ],
)
def test_what_cannot_be_bootstrapped_is_refused_before_it_runs(function, sample, options, words):
    with pytest.raises(ValueError, match=words):
        ckks.compile(function, [(sample,)], **options)


def test_training_on_a_small_table():
    from sklearn import datasets

    example = runpy.run_path(str(Path(__file__).parents[2] / "examples/training.py"))
    features, labels = datasets.load_breast_cancer(return_X_y=True)
    table = example["signed_table"](features[:, [20, 21, 27]], labels, 4)
    encrypted, clear = example["compare"](table, rows=8, params=SHALLOW)
    assert abs(encrypted - clear) <= 0.01 and clear > 0.85
