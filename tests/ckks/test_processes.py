"""Whole programs: a client and a server that share only files, and the examples."""

import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from support.tools import missing

ROOT = Path(__file__).parents[2]
MODEL = """
import numpy as np
from ren import ckks
x = np.array([0.5, -1, 0.25, 0.75, 0])
def model(x):
    return np.arange(10).reshape(2, 5) @ np.roll(x * x, 1) - np.sum(x)
"""


def python(*arguments, cwd=None):
    done = subprocess.run([sys.executable, *arguments], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_client_and_a_server_exchange_only_files(tmp_path):
    client, server = tmp_path / "client", tmp_path / "server"
    client.mkdir()
    server.mkdir()
    python("-c", MODEL + "ckks.save(ckks.compile(model, [(x,)]), 'circuit')", cwd=server)
    shutil.copy(server / "circuit", client)
    prepare = """
circuit = ckks.load("circuit")
ckks.save(secret := ckks.SecretKey(circuit.params), "secret")
ckks.save(keys := secret.public_keys(circuit), "keys")
ckks.save(keys.encrypt(x), "x")
"""
    python("-c", MODEL + prepare, cwd=client)
    for name in ("keys", "x"):
        shutil.copy(client / name, server)
    serve = "from ren.ckks import *; save(load('circuit')(load('keys'), load('x')), 'y')"
    python("-c", serve, cwd=server)
    shutil.copy(server / "y", client)
    finish = "print(abs(ckks.load('secret').decrypt(ckks.load('y')) - model(x)).max())"
    assert 0 < float(python("-c", MODEL + finish, cwd=client)) < 2**-16


@pytest.mark.parametrize("name", ["network", "logistic_regression", "matrix_vector"])
def test_examples_decrypt_to_what_numpy_gives(name):
    if name == "matrix_vector" and not find_spec("tenseal"):
        missing("tenseal")
    shown = python(ROOT / f"examples/{name}.py")
    assert 0 < float(shown.rpartition("largest error against NumPy:")[2]) < 2**-16


def test_the_readme_opens_with_the_first_example():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert (
        readme.split("```python\n")[1].split("```")[0] == (ROOT / "examples/first.py").read_text()
    )
    assert "python examples/first.py" in readme.split("```sh\n")[1].split("```")[0]
