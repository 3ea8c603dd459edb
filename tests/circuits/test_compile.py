"""`ckks.compile` and its circuits."""

import pickle
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest

import ren
from ren import Device, RenError, ckks
from support.numpy_programs import GIVEN

RNG = np.random.default_rng(0)
W1, W2, B = RNG.normal(0, 0.3, (13, 12)), RNG.normal(0, 0.3, (3, 13)), RNG.normal(0, 0.3, 13)
SAMPLES = [(x,) for x in RNG.uniform(-1, 1, (4, 12))]
X = RNG.uniform(-1, 1, 12)
SMALL = X[:4]
WIDE = ckks.Params(1, slots=32, scale_bits=30, value_bits=14, security=None)
TEXT = """func.func @f(%x: !ckks.ct<4> {ckks.range = [-1, 1]}) -> !ckks.ct<4>
    attributes {ckks.precision = 20, ckks.security = "none"} {
  %y = ckks.mul %x, %x : !ckks.ct<4>
  func.return %y : !ckks.ct<4>
}"""


def model(x):
    h = W1 @ x + B
    return W2 @ (h * h) + 1


def error_of(circuit, function, *arguments):
    secret = ckks.SecretKey(circuit.params)
    keys = secret.public_keys(circuit)
    result = circuit(keys, *map(keys.encrypt, arguments))
    return np.abs(secret.decrypt(result) - function(*arguments)).max()


def test_a_circuit_runs_natively_with_the_keys_of_one_client_after_another():
    def function(x):
        return np.eye(4, k=1) @ x + SMALL

    circuit = ckks.compile(function, [(SMALL,)], params=GIVEN)
    assert (circuit.rotations, circuit.relinearization) == ((1,), False)
    with Device.scope("cpu"):
        assert max(error_of(circuit, function, SMALL) for _ in range(2)) < 2**-12


@pytest.mark.parametrize("precision", [0, 12, 40])
def test_the_precision_is_met_and_not_far_passed(precision):
    circuit = ckks.compile(model, SAMPLES, precision=precision, security=None)
    assert error_of(circuit, model, X) < circuit.error <= 2.0**-precision
    assert circuit.params.scale_bits <= max(32, precision + 14)
    assert (circuit.params.depth, circuit.bootstraps, circuit.conjugation) == (3, 0, False)


def test_depth_0_and_several_results():
    circuit = ckks.compile(lambda x, y: (x + y, y, x * 2j), [(1, [2, 3])], security=None)
    secret = ckks.SecretKey(circuit.params)
    results = circuit(secret.public_keys(circuit), secret.encrypt(1), secret.encrypt([2, 1]))
    assert circuit.params.depth == 0
    for result, expected in zip(results, ([3, 2], [2, 1], [2j]), strict=True):
        np.testing.assert_allclose(secret.decrypt(result), expected, 0, 2**-16)


def test_what_the_function_captures_is_copied():
    weights = np.array([1.5, 2.5])
    circuit = ckks.compile(lambda x: weights * x, [([1, 1],)], security=None)
    weights[:] = 0
    assert error_of(circuit, lambda x: [1.5, 2.5] * np.array(x), [1, -1]) < 2**-16


def test_circuits_chain_while_levels_last(client):
    def function(x):
        return (x * x) * SMALL + x

    circuit = ckks.compile(function, [(SMALL,)], params=client.keys.params)
    twice = circuit(client.keys, once := circuit(client.keys, client.keys.encrypt(SMALL)))
    assert (once.level, twice.level, twice.noise > once.noise) == (3, 1, True)
    client.agrees(twice, function(function(SMALL)))
    with pytest.raises(ValueError, match=r"no level is left.* needs 2, and argument 0 has 1"):
        circuit(client.keys, twice)
    product = ckks.compile(np.multiply, [(SMALL, SMALL)], params=client.keys.params)
    client.agrees(product(client.keys, client.keys.encrypt(SMALL), once), SMALL * function(SMALL))


@pytest.mark.parametrize("unit", [1, 1j])
def test_arguments_that_cost_the_precision_are_an_error_even_after_a_pickle(unit):
    x, y = X[:8] * unit, X[4:]
    circuit = ckks.compile(lambda x, y: 1000 * (x * y), [(x, y)], params=WIDE, precision=8)
    secret = ckks.SecretKey(circuit.params)
    keys = secret.public_keys(circuit)
    usual, lopsided = (circuit(keys, keys.encrypt(x * k), keys.encrypt(y / k)) for k in (1, 8000))
    assert np.abs(secret.decrypt(usual) - 1000 * x * y).max() < 2**-8
    with pytest.raises(ValueError, match="less precise than its circuit promised"):
        secret.decrypt(pickle.loads(pickle.dumps(lopsided)))
    assert (usual * 2).tolerance is None


@pytest.mark.parametrize("unit", [1, 1j])
def test_noise_that_grows_only_in_the_padding_costs_no_precision(unit):
    def newton(y):
        y = y + 0.5
        for _ in range(8):
            y = 2 * y - y * y  # It is flat at 1, where the values go, and steep at 0.
        return y * unit

    x, params = abs(X[:5]) / 2, ckks.Params(8, slots=16, security=None)
    circuit = ckks.compile(newton, [(x,)], precision=30, params=params)
    secret = ckks.SecretKey(params)
    keys = secret.public_keys(circuit)
    assert np.abs(secret.decrypt(circuit(keys, keys.encrypt(x))) - newton(x)).max() < circuit.error


def test_samples_of_zeros_hide_nothing():
    def doubled_under_another_name(x):
        y = x * 1j + x
        part = y.real
        part *= 2
        return y

    zeros = (np.zeros(12),)
    with pytest.raises(ValueError, match="in place"):
        ckks.compile(doubled_under_another_name, [zeros] * 4 + SAMPLES[:1], security=None)
    with pytest.raises(ValueError, match="argument 1 are all zero"):
        ckks.compile(np.multiply, [(X, *zeros)], security=None)


def test_methods_that_leave_a_vector_as_it_is():
    circuit = ckks.compile(lambda x: x.T.copy().ravel().flatten() + x.ndim, SAMPLES, security=None)
    np.testing.assert_allclose(circuit.evaluate(X), X + 1)


def test_a_wrong_call_is_refused(client):
    keys, params = client.keys, client.keys.params
    circuit, x = ckks.compile(np.sum, [(SMALL,)], params=params), keys.encrypt(SMALL)
    stranger, other = ckks.SecretKey(params), ckks.SecretKey(ckks.Params(0, security=None))
    for arguments, error, words in [
        ((client.secret, x), TypeError, "public keys first"),
        ((keys,), TypeError, "has 1 arguments, not 0"),
        ((keys, SMALL), TypeError, "use keys.encrypt"),
        ((keys, keys.encrypt(X[:3])), ValueError, "has 4 values, not 3"),
        ((keys, keys.encrypt(SMALL * 1j)), ValueError, "is real"),
        ((keys, stranger.encrypt(SMALL)), ValueError, "another secret key"),
        ((other.public_keys(), x), ValueError, "other parameters"),
        ((client.secret.public_keys(rotations=[1]), x), ValueError, "no key for rotation by 2;"),
    ]:
        with pytest.raises(error, match=words):
            circuit(*arguments)


def too_deep(x):
    for _ in range(200):
        x = x * x
    return x


def aliased(x):
    y = x
    y += 1
    return x * y


@pytest.mark.parametrize(
    ("function", "samples", "options", "error", "words"),
    [
        (np.square, None, {}, TypeError, "needs samples"),
        (np.square, [X], {}, TypeError, "tuples of arguments"),
        (np.square, [(X,), (SMALL,)], {}, ValueError, "differ in length"),
        (np.square, [([np.inf],)], {}, ValueError, "not finite"),
        (lambda x: 1.0, SAMPLES, {}, TypeError, "not float"),
        (too_deep, SAMPLES, {"security": 192}, ValueError, "too deep.* 200 levels.*128-bit"),
        (lambda x: x * x + 1e13 - 1e13, SAMPLES, {}, ValueError, "even in floats"),
        (aliased, [([0.5],)], {}, ValueError, "in place"),
        (lambda x: x * RNG.random(), SAMPLES, {}, ValueError, "random numbers"),
        (np.square, SAMPLES, {"precision": 50}, ValueError, "cannot have 50 bits"),
        (np.square, SAMPLES, {"precision": -1}, ValueError, "from 0 to 52"),
        (np.square, SAMPLES, {"security": 100}, ValueError, "128, 192 or 256"),
        (lambda x: x**64, [([1e3],)], {}, ValueError, "values reach"),
        (lambda x: x**1024, [([1e3],)], {}, ValueError, "infinity"),
        (lambda x: x**2**90, [([0.5],)], {}, TypeError, "whole number"),
    ],
)
def test_what_cannot_be_compiled_is_refused(function, samples, options, error, words):
    with pytest.raises(error, match=words):
        ckks.compile(function, samples, **options)


def test_given_parameters_are_checked(client):
    params = client.keys.params
    with pytest.raises(ValueError, match=r"reach 1e\+04.*raise value_bits"):
        ckks.compile(np.square, [(100,)], params=params)
    with pytest.raises(ValueError, match="these parameters give 3"):
        ckks.compile(np.square, [(1,)], precision=45, params=params)
    with pytest.raises(ValueError, match="do not have the 128-bit security"):
        ckks.compile(np.square, [(1,)], security=128, params=params)
    captured = client.keys.encrypt(1)
    for function in (lambda x: x + captured, lambda x: captured + x):
        with pytest.raises(TypeError, match="make it an argument"):
            ckks.compile(function, [(1,)], params=params)


def test_the_text_is_the_whole_circuit_and_holds_no_sample():
    circuit = ckks.compile(model, SAMPLES, security=None)
    assert "dense_resource" in circuit.ir and "samples" not in circuit.ir
    for again in (ckks.compile(circuit.ir), pickle.loads(pickle.dumps(circuit))):
        assert (again.ir, str(again), again.params) == (circuit.ir, str(circuit), circuit.params)
    assert error_of(again, model, X) < 2**-16
    with pytest.raises(RenError, match="cannot have 40 bits"):
        ckks.compile(circuit.ir, precision=40)


def test_text_a_path_and_a_module(tmp_path):
    (path := tmp_path / "f.mlir").write_text(TEXT)
    circuits = [ckks.compile(source) for source in (TEXT, path, ren.parse(TEXT))]
    assert len({circuit.ir for circuit in circuits}) == 1
    assert error_of(circuits[0], np.square, SMALL) < 2**-20
    assert ckks.compile(TEXT, precision=30, security=192).params.security == 192
    assert ckks.compile(TEXT, [(SMALL * 100,)]).params.value_bits > 10
    with pytest.raises(RenError, match=r"f.mlir:1:1: .*rows of 4 values"):
        ckks.compile(path, [(X,)])


def test_the_report_and_the_picture():
    circuit = ckks.compile(model, SAMPLES, precision=12)
    params, report = circuit.params, str(circuit)
    assert report.startswith("@model(12 real) -> 3 real")
    for words in (f"n = {params.n}", "128 bits", "3 of 3", "12 asked for", "1 product"):
        assert words in report
    assert f"relinearization, {len(circuit.rotations)} rotations" in report
    drawn = ElementTree.fromstring(circuit.picture())
    assert sum(text.startswith("level") for text in drawn.itertext()) == 4
    insecure = ckks.compile(np.square, [(1,)], security=None)
    assert all(
        "NO SECURITY" in each for each in (str(insecure), repr(insecure), insecure.picture())
    )


def test_compiling_a_function_needs_no_xdsl():
    script = "import sys; from ren import ckks; print(ckks.compile(lambda x: x * x, [(1,)]))"
    script += "; sys.exit('xdsl' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
