from typing import NamedTuple

import numpy as np
import pytest

from ren import Device, ckks


@pytest.fixture(autouse=True)
def _interpreted():
    """On rings this small, interpreting is quicker than compiling."""
    with Device.scope("python"):
        yield


class Client(NamedTuple):
    secret: ckks.SecretKey
    keys: ckks.PublicKeys

    def agrees(self, ct, expected, bits=20):
        expected = np.atleast_1d(expected)
        np.testing.assert_allclose(self.secret.decrypt(ct), expected, 0, 2.0**-bits, strict=True)


@pytest.fixture(scope="session")
def client():
    with Device.scope("python"):
        secret = ckks.SecretKey(ckks.Params(5, slots=16, security=None))
        return Client(secret, secret.public_keys(rotations=range(8), conjugation=True))
