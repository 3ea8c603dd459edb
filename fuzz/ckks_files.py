"""Damaged and forged files for `ckks.load`. Damage is refused; a forgery is refused, or works."""

import json
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np
import safetensors.numpy
from safetensors import safe_open

from fuzz import ROOT
from fuzz.mutation import mutated, mutated_bytes
from ren import Device, RenError, ckks

SAMPLES = ROOT / "tests/formats/ckks1"
_ODD_VALUES = [
    None,
    True,
    -1,
    0,
    1,
    2,
    17,
    2**64,
    10**400,
    0.5,
    1e308,
    np.nan,
    "",
    "x",
    [],
    [1],
    {},
]


def opened(path):
    """The description and the arrays."""
    with safe_open(path, "numpy") as file:
        return json.loads(file.metadata()["description"]), safetensors.numpy.load_file(path)


def sealed(description, arrays, **metadata):
    """A file with the right checksum, whatever it holds."""
    text = json.dumps(description)
    digest = sha256(b"".join([text.encode(), *(arrays[name].tobytes() for name in sorted(arrays))]))
    right = {"format": "ren.ckks", "version": "1", "description": text}
    return safetensors.numpy.save(arrays, right | {"sha256": digest.hexdigest()} | metadata)


def _changed(rng, value):
    """With one entry, at any depth, dropped, renamed or replaced."""
    if not isinstance(value, dict | list) or not value or rng.random() < 0.1:
        near = [value - 1, value + 1, value * 2] * 3 if isinstance(value, int) else []
        return rng.choice(_ODD_VALUES + near)
    value, key = (
        value.copy(),
        rng.choice([*value] if isinstance(value, dict) else range(len(value))),
    )
    if (how := rng.random()) < 0.85:
        value[key] = _changed(rng, value[key])
    elif how < 0.92 and isinstance(value, dict):
        value[key + rng.choice("0_x")] = value.pop(key)
    else:
        del value[key]
    return value


def _changed_array(rng, array):
    if array.dtype == np.uint8:
        return np.frombuffer(mutated(rng, [array.tobytes().decode()]).encode(), np.uint8)
    edited = array.copy()
    edited.flat[rng.randrange(array.size)] = rng.choice([0, 2, np.iinfo(array.dtype).max])
    return rng.choice([edited, edited, array[:-1], array.reshape(-1), array.astype(float)])


class FileCase(NamedTuple):
    data: bytes
    is_damaged: bool


@cache
def _samples():
    return sorted(SAMPLES.glob("*.safetensors"))


def _use(loaded):
    """Sound objects that do not belong together raise `ValueError`."""
    repr(loaded)
    with suppress(ValueError):
        if isinstance(loaded, ckks.Ciphertext):
            ckks.load(SAMPLES / "secret.safetensors").decrypt(loaded)
        elif isinstance(loaded, ckks.PublicKeys | ckks.SecretKey):
            loaded.encrypt(0.5)
        elif isinstance(loaded, ckks.Circuit):
            str(loaded)
            keys = ckks.load(SAMPLES / "keys.safetensors")
            loaded(keys, *(keys.encrypt(np.zeros(each.length)) for each in loaded.inputs))


class CkksFiles:
    reductions = ()

    def make(self, seed):
        rng = Random(seed)
        path = rng.choice(_samples())
        if rng.random() < 0.3:
            data = mutated_bytes(rng, whole := path.read_bytes())
            return FileCase(data, data != whole)
        description, arrays = opened(path)
        if arrays and rng.random() < 0.4:
            name = rng.choice(sorted(arrays))
            arrays[name] = _changed_array(rng, arrays[name])
            if "size" in description:
                description["size"] = arrays[name].size
        else:
            description = _changed(rng, description)
        return FileCase(sealed(description, arrays), False)

    def check(self, case):
        Path("input").write_bytes(case.data)
        with Device.scope("python"):
            try:
                loaded = ckks.load("input")
            except RenError:
                return "refused"
            assert not case.is_damaged, "a damaged file was loaded"
            _use(loaded)
        return "valid"

    def show(self, case):
        return repr(case.data)
