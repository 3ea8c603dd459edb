import numpy as np
import pytest

from ren import Device, ckks


@pytest.mark.parametrize("gpu", ["vulkan"], indirect=True)
def test_a_bootstrap_gives_the_words_that_the_interpreter_does(gpu, tmp_path):
    x = np.array([1, -0.25])
    with Device.scope("python"):
        secret = ckks.SecretKey(ckks.Params(1, slots=8, bootstrap=2, security=None))
        with secret.public_keys() as keys:
            ckks.save(keys, tmp_path / "keys")
            ckks.save(ct := secret.encrypt(x)._at_level(0), tmp_path / "x")
            expected = ct.bootstrap()
    with Device.scope(gpu), ckks.load(tmp_path / "keys"):
        found = ckks.load(tmp_path / "x").bootstrap()
    assert {part.device for part in found.parts} == {Device.resolve(gpu)}
    assert [part.tolist() for part in found.parts] == [part.tolist() for part in expected.parts]
    assert np.abs(secret.decrypt(found, exact=True) - x).max() < 2**-24
