"""The noise model against measured errors: never below them, and within 4 bits."""

import numpy as np
import pytest

from ren import Device, ckks
from support.numpy_programs import GIVEN, keys_for

RNG = np.random.default_rng(0)
M, WIDE = RNG.uniform(-1, 1, (12, 12)), RNG.uniform(-1, 1, (2, 12))
INPUTS = RNG.uniform(-1, 1, (24, 12))
LOUD = ckks.Params.from_fields(
    **GIVEN.fields()
    | {"special": GIVEN.moduli[-1:], "moduli": GIVEN.moduli[:3], "depth": 1, "digit": 1}
)
"""Its special prime is no larger than a digit, so the noise of key switches rules."""

FUNCTIONS = {
    "fresh": lambda x: x,
    "errors that add up": lambda x: 1000 * (x + x) / 1024,
    "errors that cancel": lambda x: 1000 * (x + 1 - x) + x - 999,
    "sum": np.sum,
    "roll": lambda x: np.roll(x, 5),
    "conjugate": lambda x: np.conj(x * 1j),
    "matrix": lambda x: 30 * M @ x,
    "wide matrix": lambda x: WIDE @ x,
    "large values": lambda x: (30 * x) * (30 * x),
    "centred": lambda x: (x - np.mean(x)) ** 2,
    "squares": lambda x: (1 - x * x / 64) ** 256,
    "steep series": np.polynomial.Chebyshev([0] * 31 + [1], domain=(-1.01, 1.01)),
    "network": lambda x: WIDE @ ckks.approximate(np.tanh, M @ x, (-8, 8), 15),
    "relu": lambda x: ckks.relu(x, 1),
}


@pytest.mark.parametrize(
    ("name", "params"),
    [*((name, GIVEN) for name in FUNCTIONS), *((n, LOUD) for n in ("sum", "roll", "matrix"))],
    ids=lambda each: {GIVEN: "quiet", LOUD: "loud"}.get(each),
)
def test_the_estimate(name, params):
    function = FUNCTIONS[name]
    circuit = ckks.compile(function, [(x,) for x in INPUTS[:8]], precision=8, params=params)
    with Device.scope("cpu"):
        secret, keys = keys_for(params)
        results = [circuit(keys, keys.encrypt(x)) for x in INPUTS]
        found = np.array([secret.decrypt(result) for result in results])
        exact = np.array([secret.decrypt(result, exact=True) for result in results])
    expected = np.array([np.atleast_1d(function(x)) for x in INPUTS])
    assert circuit.error / 16 < np.abs(found - expected).max() < circuit.error
    # The noise that hides the low bits follows the estimate, so here is the error without it.
    assert 1 / 4 < np.abs(exact - expected).max() / results[0].noise < 8
