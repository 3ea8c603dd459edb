"""Encoding against its definition, and the polynomials that stand for other functions."""

import math

import numpy as np
import pytest
from numpy.polynomial.chebyshev import chebval

from ren import Poly, RingSpec, ntt_primes
from ren.scheme import approximation, encoding

RING = RingSpec(32, ntt_primes(32, [50, 60, 40]))


@pytest.mark.parametrize("length", [1, 2, 3, 5, 8, 15, 16])
@pytest.mark.parametrize("scale", [2.0**40 - 12345.6, 2.0**63, 2.0**120])
def test_slot_j_is_the_value_at_zeta_to_the_5_to_the_j(length, scale):
    vector = np.random.default_rng(length).uniform(-9, 9, (length, 2)) @ [1, 1j]
    words = encoding.encode(vector, scale, RING)
    coefficients = [c / scale for c in Poly.from_residues(words, RING).to_centered_list()]
    roots = [np.exp(1j * np.pi / 32 * pow(5, j, 64)) for j in range(16)]
    padded = np.pad(vector, (0, encoding.period_of(length) - length))
    slots = np.polynomial.polynomial.polyval(roots, coefficients)
    assert np.abs(slots - np.resize(padded, 16)).max() < 1e-10
    assert np.abs(encoding.decode(words, scale, RING, length) - vector).max() < 1e-10


@pytest.mark.parametrize("size", [2.0**63 - 1024, 2.0**63, 2.0**64, 2.0**200])
def test_coefficients_around_the_end_of_a_word(size):
    words = encoding.to_residues(np.array([size, -size]), RING)
    assert words[:, ::16].tolist() == [[int(size) % p, -int(size) % p] for p in RING.moduli]


@pytest.mark.parametrize(
    ("f", "interval", "degree", "error"),
    [(np.exp, (-1, 3), 12, 1e-8), (math.erf, (-2, 2), 21, 1e-9), (lambda x: 3, (0, 1), 0, 1e-15)],
)
def test_interpolation(f, interval, degree, error):
    coefficients = approximation.interpolate(f, interval, degree)
    exact = [f(x) for x in np.linspace(*interval, 99)]
    assert np.abs(chebval(np.linspace(-1, 1, 99), coefficients) - exact).max() < error


def test_terms_that_a_function_lacks_are_exactly_zero():
    assert not approximation.interpolate(np.tanh, (-4, 4), 31)[::2].any()
    assert np.flatnonzero(approximation.interpolate(np.square, (-1, 1), 9)).tolist() == [0, 2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.exp, (1, 1), 3), "low < high"),
        ((np.exp, (0, np.inf), 3), "finite"),
        ((np.exp, (0, 1), -1), "the degree must be from 0"),
        ((np.log, (-1, 1), 3), "not finite at -0.92"),
    ],
)
def test_interpolation_refusals(arguments, message):
    with pytest.raises(ValueError, match=message):
        approximation.interpolate(*arguments)


@pytest.mark.parametrize("degree", [2, 14, 62, 254])
def test_relu_is_minimax(degree):
    x = np.sin(np.linspace(-np.pi / 2, np.pi / 2, 20_001))
    errors = np.abs(chebval(x, approximation.minimax_relu(degree)) - np.maximum(x, 0))
    assert errors.max() < 1 / (7 * degree)
    # Best means that the error is as large at each of its turns as at both ends.
    turns = errors[1:-1][(errors[1:-1] > errors[:-2]) & (errors[1:-1] > errors[2:])]
    assert [*turns, errors[-1]] == pytest.approx([errors[0]] * (degree + 2), rel=1e-2)
