"""Files in `ckks1/` are of the first format of `ren.ckks`. They open in every later release."""

import pickle
from pathlib import Path

import numpy as np
import pytest

from ren import Device, ckks

FOLDER = Path(__file__).parent / "ckks1"
Z = np.array([0.5, -1, 2j, 0.25])


def saved():
    return {path.stem: ckks.load(path) for path in FOLDER.glob("*.safetensors")}


def pickled():
    return pickle.loads((FOLDER / "all.pickle").read_bytes())


@pytest.mark.parametrize("opened", [saved, pickled])
def test_every_kind_opens_and_works_with_the_others(opened):
    with Device.scope("python"):
        found, secret = opened(), ckks.load(FOLDER / "secret.safetensors")
        params, keys, ct, circuit = map(found.get, ("params", "keys", "ciphertext", "circuit"))
        assert params == secret.params == keys.params == ct.params == circuit.params
        assert (params.n, params.depth, params.moduli[0]) == (16, 2, 17179868833)
        assert secret.decrypt(ct) == pytest.approx(Z, abs=1e-9)
        # This takes every key, and so what each seed grows into.
        for z in (ct, keys.encrypt(Z)):
            expected = np.roll(Z, -1) * Z.conj() * [1, 0.5, 0.25, 2] + 1
            assert secret.decrypt(circuit(keys, z)) == pytest.approx(expected, abs=1e-8)
