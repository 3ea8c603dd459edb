"""ren-run on `ckks` text."""

import json
from pathlib import Path

import numpy as np
import pytest

from ren import ckks
from support.commands import command

__all__ = ["command"]

TEXT = """
!v = !ckks.ct<3>
func.func @f(%x: !v, %y: !v {ckks.range = [-4, 4]}) -> (!v, !v)
    attributes {ckks.precision = 12, ckks.security = "none"} {
  %p = ckks.mul %x, %y : !v
  %r = ckks.rotate %x, 1 : !v
  func.return %p, %r : !v, !v
}
"""
CONJUGATE = """
!c = !ckks.ct<2, complex>
func.func @g(%z: !c) -> !c attributes {ckks.security = "none"} {
  %y = ckks.conjugate %z : !c
  func.return %y : !c
}
"""
EXPECTED = np.array([[3, -5, 0], [-2.5, 30, 1.5]])


def run(command, line, *more, text=TEXT):
    return command(f"ren-run --device python {line}", *more, input=text)


def printed(result):
    assert result.exit_code == 0, result.stderr
    return np.array([json.loads(line) for line in result.stdout.splitlines()])


@pytest.mark.parametrize(
    "content",
    [b"[1.5, -2.5, 3e1]", b"\xef\xbb\xbfprice\r\n1.5\r\n-2.5\r\n30\r\n", b"1.5; -2.5; 30", None],
)
def test_each_result_is_a_line_of_json(command, content):
    np.save("x.npy", np.float32([1.5, -2.5, 30]))
    if content:
        Path("x.npy").write_bytes(content)
    assert printed(run(command, "--arg x.npy --arg 2,2,0")) == pytest.approx(EXPECTED, abs=2**-11)


def test_complex_values_are_pairs(command):
    result = run(command, "--arg [[1,2],[0.5,-3]]", text=CONJUGATE)
    assert printed(result) == pytest.approx(np.array([[[1, -2], [0.5, 3]]]), abs=2**-15)


def test_reports_and_numpy_files(command):
    result = run(command, "--arg [1.5,-2.5,30] --arg [2,2,0] -o out.npz --check --time")
    assert [*np.load("out.npz").values()] == pytest.approx(EXPECTED, abs=2**-12)
    assert all(part in result.stderr for part in ("NO SECURITY", "check: within", "keys: "))
    run(command, "--arg [1,2] -o out.npy", text=CONJUGATE)
    assert np.load("out.npy") == pytest.approx([1, 2], abs=2**-16)


def test_random_arguments_follow_their_seed(command):
    first, again, other = (printed(run(command, f"--random {seed}")) for seed in (1, 1, 2))
    assert np.abs(first - again).max() < 2**-10 < 0.1 < np.abs(first - other).max()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--arg [1,2,3]", "@f takes 2 arguments, but is given 1"),
        ("--arg [1,2] --arg [1,2,3]", "as argument 0: it needs 3 values, not the shape (2,)"),
        ("--arg [1,2,3] --arg [1,2,5]", "as argument 1: its range is stated as [-4, 4]"),
        ("--arg [1,2,NaN] --arg [1,2,3]", "value 2 is nan"),
        ("--arg [1,2,1e999] --arg [1,2,3]", "value 2 is inf"),
        ('--arg [1,2,"3"] --arg [1,2,3]', "it is not a list of numbers"),
        ("--arg [1,2,[3]] --arg [1,2,3]", "it is not a list of numbers"),
        ("--arg [1,2,1e200] --arg [1,2,3]", "<stdin>:3:1: error:"),
        ("--arg absent --arg [1,2,3]", "cannot open input file 'absent'"),
        ("--random 1 --arg 1", "give --random or --arg, not both"),
        ("--random 1 --profile", "not for `ckks`"),
        ("--random 1 -o out.npy", "an .npy holds one result, not 2"),
    ],
)
def test_refusals(command, line, message):
    result = run(command, line)
    assert (result.exit_code, result.stdout, [*Path().iterdir()]) == (1, "", [])
    assert message in result.stderr


def test_a_compiled_circuit_refuses_what_it_was_not_made_for(command):
    text = ckks.compile(lambda x: x * x, [([1.0, -1.0],)], security=None).ir
    assert printed(run(command, "--arg 0.5,-1", text=text)) == pytest.approx(
        np.array([[0.25, 1]]), abs=2**-15
    )
    for x, message in [("1e6,1", "value 0 is out of range"), ("3.9,1", "the result overflowed")]:
        result = run(command, "--arg", x, text=text)
        assert (result.exit_code, result.stdout) == (1, "")
        assert message in result.stderr
