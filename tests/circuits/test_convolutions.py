"""Convolutions are sparse matrices, and hidden layers lie where that keeps them sparse."""

from itertools import product

import numpy as np
import pytest

from ren import ckks
from ren.circuits.evaluation import evaluate
from ren.circuits.keys import switches
from ren.circuits.types import Kind
from ren.ckks.tracing import stacked, traced
from ren.passes.ckks.lower_linear import ckks_lower_linear
from ren.passes.ckks.lower_polynomials import ckks_lower_polynomials
from ren.passes.ckks.simplify import ckks_simplify

RNG = np.random.default_rng(0)


def uniform(*shape):
    return RNG.uniform(-1, 1, shape)


def transforms(function, x):
    """Of the lowered graph, once its values are known to be the function's."""
    graph = traced(function, stacked([(x,)]))
    graph = ckks_lower_linear(ckks_lower_polynomials(ckks_simplify(graph)))
    expected = function(x)
    for found, wanted in zip(
        evaluate(graph, [x]), expected if isinstance(expected, tuple) else [expected], strict=True
    ):
        np.testing.assert_allclose(found, np.atleast_1d(wanted), 1e-9, 1e-9, strict=True)
    return [value for value in graph.values if value.kind is Kind.DIAGONALS]


def diagonals(function, x):
    return [len(value.arg.offsets) for value in transforms(function, x)]


@pytest.mark.parametrize("mode", ["full", "same", "valid"])
def test_convolve_is_numpy_s_for_all_lengths_and_either_side(mode):
    for length, taps in product([1, 2, 3, 4, 7, 8], repeat=2):
        x, kernel = uniform(length), uniform(taps)
        assert sum(diagonals(lambda x, k=kernel: np.convolve(x, k, mode), x)) <= taps
        transforms(lambda x, k=kernel: np.convolve(k, x, mode=mode), x)


def test_a_long_signal_needs_no_dense_matrix():
    assert diagonals(lambda x: np.convolve(x, [1, -2, 0, 1], "same"), uniform(65536)) == [3]
    with pytest.raises(ValueError, match="has 131,072,000 entries, but the limit is"):
        transforms(lambda x: np.convolve(x, np.ones(2000), "same"), uniform(65536))
    with pytest.raises(ValueError, match=r"diagonals have .* entries, but the limit is"):
        transforms(lambda x: ckks.conv2d(x, np.ones((2, 2)), 256, stride=2), uniform(65536))
    with pytest.raises(ValueError, match="values; the limit is 65,536"):
        transforms(lambda x: ckks.conv2d(x, [[0]], 2, padding=10**9), uniform(4))


def test_conv2d_by_hand():
    image, kernel = np.arange(12.0), [[1, 10], [100, 1000]]  # Three rows of four.
    assert ckks.conv2d(image, kernel, (3, 4), stride=(1, 2)).tolist() == [5410, 7632, 9854, 12076]
    padded = ckks.conv2d(image, kernel, (3, 4), stride=3, padding=1)
    assert padded.tolist() == [0, 3200, 80, 120]
    assert ckks.conv2d(np.ones((0, 12)), kernel, (3, 4)).shape == (0, 6)


@pytest.mark.parametrize(
    ("weights", "size", "stride", "padding"),
    [
        ((1, 1, 1, 1), (1, 1), 1, 0),
        ((1, 1, 3, 3), (4, 4), 1, 1),
        ((3, 2, 2, 3), (5, 7), 1, 0),
        ((2, 3, 3, 2), (6, 5), (2, 3), (2, 0)),
        ((2, 1, 5, 5), (3, 3), 2, 4),
    ],
)
def test_conv2d_on_ciphertexts_is_that_on_arrays(weights, size, stride, padding):
    filters, xs = uniform(*weights), uniform(3, weights[1] * size[0] * size[1])

    def layer(x):
        return ckks.conv2d(x, filters, size, stride=stride, padding=padding)

    transforms(layer, xs[0])
    np.testing.assert_allclose(layer(xs), [layer(x) for x in xs], 0, 1e-12)


@pytest.mark.parametrize(
    ("arguments", "options", "error", "words"),
    [
        ((np.ones(3), 4), {}, ValueError, r"weights have the shape .* not \(3,\)"),
        ((np.ones((5, 2)), 4), {}, ValueError, r"kernel of \(5, 2\) does not fit"),
        ((np.ones((1, 2, 2, 2)), 4), {}, ValueError, "2 x 4 x 4 = 32 values"),
        ((np.ones((2, 2)), (1, 4, 4)), {}, ValueError, "the size is one or two"),
        ((np.ones((2, 2)), 4), {"stride": 0}, ValueError, "the stride .* from 1 up"),
        ((np.ones((2, 2)), 4), {"padding": -1}, ValueError, "the padding .* from 0 up"),
        ((np.ones((2, 2)), 4), {"padding": "same"}, ValueError, "the padding .* not 'same'"),
        ((np.ones((2, 2)), 4), {"stride": 1.5}, ValueError, "whole numbers"),
    ],
)
def test_bad_filters_are_refused_alike(client, arguments, options, error, words):
    for x in np.ones(16), client.keys.encrypt(np.ones(16)):
        with pytest.raises(error, match=words):
            ckks.conv2d(x, *arguments, **options)


def test_an_image_s_rows_are_the_giant_steps():
    kernel, dense = uniform(5, 5), uniform(2, 576)
    value, _ = transforms(lambda x: dense @ ckks.conv2d(x, kernel, 28) ** 2, uniform(784))
    assert (len(value.arg.offsets), value.arg.baby, len(switches(value))) == (25, 28, 4 + 4)


FILTERS, BIAS, DENSE = uniform(3, 1, 3, 3), uniform(147), uniform(4, 147)


def strided(x):
    return ckks.conv2d(x, FILTERS, 15, stride=2)


@pytest.mark.parametrize(
    "activation",
    [
        np.square,
        lambda h: ckks.relu(h + BIAS, 10 + BIAS, 6),
        lambda h: ckks.approximate(np.log, h + 101, (90, 112), 15),
        lambda h: np.real(np.conj(h * 1j + 1) ** 2) * BIAS - h,
    ],
)
def test_a_hidden_layer_lies_beside_its_inputs(activation):
    x = uniform(225)
    assert diagonals(strided, x)[0] > 200
    assert diagonals(lambda x: DENSE @ activation(strided(x)), x) == [12, 4]


@pytest.mark.parametrize(
    "function",
    [
        lambda x: (DENSE @ strided(x) ** 2, strided(x) + 1),
        lambda x: DENSE @ np.roll(strided(x) ** 2, 1) ** 2,
        lambda x: DENSE @ (strided(x) * np.sum(x)),
        lambda x: DENSE @ (strided(x) ** 2 + np.mean(strided(x))),
    ],
)
def test_a_layer_whose_order_shows_stays_packed(function):
    assert max(diagonals(function, uniform(225))) > 200


@pytest.mark.parametrize("seed", range(12))
def test_random_networks_keep_their_values(seed):
    rng, channels, side, layers = np.random.default_rng(seed), 1, 12, []
    for _ in range(2):
        filters, span, stride, padding = rng.integers([1, 1, 1, 0], [5, 4, 3, 2]).tolist()
        weights = rng.uniform(-0.4, 0.4, (2, filters, channels, span, span))
        layers.append((weights, side, {"stride": stride, "padding": padding}))
        channels, side = filters, (side + 2 * padding - span) // stride + 1
    dense = rng.uniform(-1, 1, (3, channels * side * side))

    def network(x):
        for weights, side, options in layers:
            first, second = (ckks.conv2d(x, each, side, **options) for each in weights)
            x = first * first + (second if seed % 2 else 0.5)
        return dense @ x

    transforms(network, uniform(144))


def test_a_network_with_gaps_runs_on_ciphertexts():
    filters, dense, xs = uniform(2, 1, 2, 2), uniform(2, 18), uniform(4, 36)

    def network(x):
        return dense @ (ckks.conv2d(x, filters, 6, stride=2) + 1) ** 2

    assert diagonals(network, xs[0])[0] <= 6
    circuit = ckks.compile(network, [(x,) for x in xs], security=None)
    secret = ckks.SecretKey(circuit.params)
    y = circuit(secret.public_keys(circuit), secret.encrypt(xs[0]))
    assert np.abs(secret.decrypt(y) - network(xs[0])).max() < 2**-16
