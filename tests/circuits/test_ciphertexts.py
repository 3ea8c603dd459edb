"""NumPy's operators and protocols, on ciphertexts and in traces alike."""

from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from math import factorial

import numpy as np
import pytest
from numpy import polynomial

from ren import ckks

RNG = np.random.default_rng(0)
X, Y = RNG.uniform(-1, 1, (2, 5))
Z = X + 1j * Y
WIDE, TALL = RNG.uniform(-1, 1, (2, 5)), RNG.uniform(-1, 1, (7, 5))


def in_place(x):
    x = x.copy()
    alias, view, total = x, x.ravel().T.real, np.sum(x)
    copies, number = [+x, x.flatten(), x * 1, x + 0, x**1, np.roll(x, 0), np.conj(x)], total
    alias += 1
    view *= 2
    view -= Y
    alias /= 4
    alias **= 2
    alias @= TALL[:5]
    number += 1
    return x + sum(copies) * total


# Each with its argument, and the levels that it spends when it is applied directly.
CASES = {
    "padding in a sum": (lambda x: np.sum(x + 1), X, 0),
    "padding in a roll": (lambda x: np.roll(x, 1), X, 1),
    "free roll": (lambda x: np.roll(x, -3), X[:4], 0),
    "one slot": (lambda x: np.roll(x * x, 1) + np.sum(x), X[:1], 1),
    "two slots": (lambda x: np.roll(x, 1) - x, X[:2], 0),
    "one value to many": (lambda x: np.sum(x - np.sum(x)), X, 1),
    "one value to a clear vector": (lambda x: np.sum(x + Y), X[:1], 1),
    "three scales in a sum": (lambda x: x**4 + 0.3 * x + x, X, 2),
    "whole factors": (lambda x: -(2 + 3j) * x * 1j, X, 0),
    "zero": (lambda x: x * 0 + (x - x), X, 0),
    "clear on the left": (lambda x: Y - np.float32(0.5) * (Y * x) + [1, 2, 3, 4, 5], X, 2),
    "division": (lambda x: x / Y[0] / np.arange(1, 6), X, 2),
    "powers": (lambda x: x**0 + x**1 + x**7 + np.square(x) + np.power(x, 2.0), X, 3),
    "dots": (lambda x: x @ x + np.dot(Y, x) + x.dot(Y) + np.dot(2, np.mean(x)), X, 1),
    "dots with a sum": (lambda x: np.dot(np.sum(x), x) + np.dot(Y, x.sum()), X, 1),
    "wide": (lambda x: WIDE @ x, X, 1),
    "tall": (lambda x: np.dot(TALL, x) + x @ TALL.T, X, 1),
    "zero matrix": (lambda x: np.zeros((3, 5)) @ x + 1, X, 0),
    "one entry": (lambda x: np.eye(5, k=4) @ x, X, 1),
    "complex parts": (lambda z: np.real(z) * np.imag(z), Z, 2),
    "conjugate": (lambda z: z * np.conj(z), Z, 1),
    "parts of a real": (lambda x: x.real + x.imag + x.conj(), X, 0),
    "in place": (in_place, X, 3),
    "np.convolve": (lambda x: np.convolve(x, [1, 2j], "valid"), X, 1),
    "degree 0": (polynomial.Polynomial([2.5]), X, 0),
    "degree 1": (polynomial.Chebyshev([1, 0.5], domain=(0, 3)), X, 1),
    "degree 2": (polynomial.Polynomial([0, 0, 1.5]), X, 2),
    "missing terms": (polynomial.Chebyshev([0] * 15 + [0.5, 0, 0]), X, 4),
    "another basis": (polynomial.Laguerre([1, 2, 3, 4], domain=(-2, 2)), Z, 3),
    "np.polyval": (np.poly1d([1, 0, -2, 0.5]), X, 2),
    "approximate": (lambda x: ckks.approximate(np.log, x + 101, (99, 104), 7), X, 4),
    "relu": (lambda x: ckks.relu(x, 1.5, 15), X, 5),
    "relu with a small bound": (lambda x: ckks.relu(x, 0.03, 15), X / 100, 5),
    "relu with a bound for each": (lambda x: ckks.relu(x, np.abs(X) + 0.1, 6), X, 5),
}


@pytest.mark.parametrize("name", CASES)
def test_directly(client, name):
    function, x, levels = CASES[name]
    with client.keys as keys:
        result = function(keys.encrypt(x))
    client.agrees(result, function(x))
    assert (type(result), result.level) == (ckks.Ciphertext, 5 - levels)
    assert result.scale == keys.params.scales[result.level]


@pytest.mark.parametrize("name", CASES)
def test_compiled(client, name):
    function, x, _ = CASES[name]
    circuit = ckks.compile(function, [(x,)], precision=20, params=client.keys.params)
    client.agrees(circuit(client.keys, client.keys.encrypt(x)), function(x))


def test_approximations_are_near_their_functions_and_the_same_on_arrays():
    x = np.linspace(-3, 3, 601)
    assert np.abs(ckks.relu(x, 3) - np.maximum(x, 0)).max() < 3 / 400
    assert np.abs(ckks.approximate(np.sin, x, (-3, 3), 15) - np.sin(x)).max() < 1e-9
    circuit = ckks.compile(lambda x: ckks.relu(x, 3), [(3 * X,)], security=None)
    secret = ckks.SecretKey(circuit.params)
    y = circuit(secret.public_keys(circuit), secret.encrypt(3 * X))
    assert np.abs(secret.decrypt(y) - ckks.relu(3 * X, 3)).max() < 2**-16


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda x: ckks.relu(2 * x, 3.96), r"ckks.relu the value -4, outside \[-3.96, 3.96\]"),
        (lambda x: ckks.relu(x, [3, 1.5]), r"ckks.relu the value -2, outside \[-1.5, 1.5\]"),
        (lambda x: ckks.approximate(np.exp, x * x, (0, 3), 7), r"approximate the value 4, outside"),
    ],
)
def test_a_sample_outside_the_interval_of_an_approximation_is_refused(function, words):
    samples = [([1, 1],), ([0.5, -2],), ([0, 1],)]
    with pytest.raises(ValueError, match=f"sample 1 gives .*{words}"):
        ckks.compile(function, samples, security=None)


def test_a_sample_at_the_edge_of_the_interval_is_taken():
    circuit = ckks.compile(lambda x: ckks.relu(3 * x, 0.3, 6), [([0.1, -0.1],)], security=None)
    secret = ckks.SecretKey(circuit.params)
    y = circuit(secret.public_keys(circuit), secret.encrypt([0.1, -0.1]))
    assert np.abs(secret.decrypt(y) - [0.3, 0]).max() < 0.3 / 40


def added_in_place(x):
    total = np.zeros(5)
    total += x


@pytest.mark.parametrize(
    ("function", "error", "words"),
    [
        (np.exp, TypeError, "np.exp does not work.*ckks.approximate"),
        (np.cumsum, TypeError, "np.cumsum does not work"),
        (np.add.reduce, TypeError, "np.add.reduce does not work"),
        (lambda x: np.maximum(x, 0), TypeError, "ckks.relu"),
        (np.asarray, TypeError, "no array until it is decrypted"),
        (lambda x: x > 0, TypeError, "cannot be compared"),
        (lambda x: x == x, TypeError, "cannot be compared"),
        (lambda x: x if x else -x, TypeError, "neither true nor false"),
        (lambda x: x[0], TypeError, "a mask or a matrix"),
        (sum, TypeError, "a mask or a matrix"),
        (lambda x: x.max(axis=0), TypeError, r"x.max\(\) does not work.*ckks.relu"),
        (round, TypeError, "round does not work"),
        (np.ones((2, 5)).dot, TypeError, "write W @ x"),
        (lambda x: np.polyval(x, 2), TypeError, "encrypted coefficients"),
        (lambda x: np.sum(x, axis=()), ValueError, "names no axis"),
        (abs, TypeError, "ckks.relu"),
        (lambda x: Y / x, TypeError, "no dividing"),
        (lambda x: x / x, TypeError, "no dividing"),
        (lambda x: x**-1, TypeError, "whole number"),
        (lambda x: x**0.5, TypeError, "whole number"),
        (lambda x: 2**x, TypeError, "exponent"),
        (lambda x: x + "1", TypeError, "must hold numbers"),
        (added_in_place, TypeError, "takes no out="),
        (lambda x: ckks.relu(x * 1j, 1), TypeError, "real values"),
        (lambda x: ckks.relu(x, [1, 1, 0, 1, 1]), ValueError, "above 0, not 0"),
        (lambda x: ckks.relu(x, [1, 2]), ValueError, "broadcast"),
        (lambda x: ckks.relu(x, 1, 1), ValueError, "from 2 to 1023"),
        (lambda x: np.convolve(x, x), TypeError, "one clear operand"),
        (lambda x: np.convolve(x, WIDE), ValueError, r"not shape \(2, 5\); see ckks.conv2d"),
        (lambda x: np.convolve(x, []), ValueError, "needs a vector"),
        (lambda x: np.convolve(x, Y, "wrap"), ValueError, "mode must be"),
        (lambda x: x.__imatmul__(WIDE.T), ValueError, "5 values cannot become 2"),
        (lambda x: x / 0, ZeroDivisionError, "zero"),
        (lambda x: x + np.nan, ValueError, "NaN"),
        (lambda x: x + np.ones(4), ValueError, r"broadcast together with shapes \(5,\) \(4,\)"),
        (lambda x: x * np.ones((5, 5)), ValueError, r"shape \(5, 5\)"),
        (lambda x: np.ones((2, 8)) @ x, ValueError, "size 8 is different from 5"),
        (lambda x: np.ones((17, 5)) @ x, ValueError, "slots=17"),
        (lambda x: np.sum(x, axis=1), ValueError, "axis 1"),
        (lambda x: x**33, ValueError, "needs 6"),
    ],
)
def test_what_cannot_be_done_is_refused_alike(client, function, error, words):
    with client.keys as keys, pytest.raises(error, match=words):
        function(keys.encrypt(X))
    with pytest.raises(error, match=words):
        ckks.compile(function, [(X,)], params=keys.params)


def test_python_s_large_integers_and_fractions_are_numbers(client):
    x = client.keys.encrypt(X)
    client.agrees(x * Fraction(1, 4) + x / factorial(25), X / 4)


def test_a_missing_key_is_named(client):
    keys = client.secret.public_keys(rotations=[-1])
    x = keys.encrypt(Z[:4])
    with pytest.raises(ValueError, match=r"relinearization; do it inside `with keys:`"):
        x * x
    with keys:
        client.agrees(x.rotate(3), np.roll(Z[:4], 1))
        with pytest.raises(ValueError, match=r"rotation by 1, 2;.*\(rotations=\[1, 2\]\)"):
            np.sum(x)
        with pytest.raises(ValueError, match=r"no key for conjugation;.*\(conjugation=True\)"):
            np.conj(x)


def test_ciphertexts_and_keys_of_others_are_refused(client):
    ours = client.keys.encrypt(X)
    stranger = ckks.SecretKey(client.keys.params)
    with pytest.raises(ValueError, match="another secret key"):
        ours + stranger.encrypt(X)
    with stranger.public_keys(), pytest.raises(ValueError, match="another secret key"):
        ours * ours
    with pytest.raises(ValueError, match="other parameters"):
        ours + ckks.SecretKey(ckks.Params(0, slots=8, security=None)).encrypt(X)


def test_keys_in_use_belong_to_their_thread(client):
    x = client.keys.encrypt(X)
    with client.keys, ThreadPoolExecutor(1) as pool, pytest.raises(ValueError, match="with keys"):
        pool.submit(np.square, x).result()


def test_a_result_that_outgrows_the_modulus_is_an_error_but_a_step_on_the_way_is_not(client):
    with client.keys as keys:
        x = keys.encrypt(X)
        huge = x * 2**50 * 2**50 * 2**50 * 2**50 * 2**50 * 2**50
        with pytest.raises(ValueError, match="overflowed"):
            client.secret.decrypt(huge)
        client.agrees(x + 1e6 - 1e6, X)
