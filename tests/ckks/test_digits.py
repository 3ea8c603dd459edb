"""The networks of `examples/` that read digits: briefly trained, with a rough ReLU, insecure."""

import re
import runpy
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import pytest

from ren import ckks
from support.tools import missing

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize("name", ["perceptron", "convolutional"])
def test_a_network_reads_encrypted_digits_as_it_does_clear_ones(name, monkeypatch, capsys):
    if not find_spec("mlxtend"):
        missing("mlxtend")
    monkeypatch.syspath_prepend(EXAMPLES)
    digits = import_module("digits")
    monkeypatch.setattr(digits, "EPOCHS", 2)
    monkeypatch.setattr(digits, "SHOWN", 2)
    monkeypatch.setattr(ckks, "relu", partial(ckks.relu, degree=6))
    monkeypatch.setattr(ckks, "compile", partial(ckks.compile, security=None))
    runpy.run_path(EXAMPLES / f"{name}.py", run_name="__main__")
    shown = capsys.readouterr().out
    assert float(re.search(r"([\d.]+)% of held-out", shown)[1]) > 85
    assert re.findall(r"\[(.*)\]", shown) == ["3 0"] * 3
    assert 0 < float(shown.rpartition("largest error against NumPy:")[2]) < 2**-8
