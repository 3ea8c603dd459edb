"""ren-run's inputs, outputs and complaints, in this process."""

import json
from pathlib import Path

import numpy as np
import pytest

from ren import Domain
from ren.backends.low_interpreter import Interpreter
from ren.backends.python import Interpreted
from ren.tools.run import main
from support.small_ring import X, Y, poly

COUNT = Path(__file__).parents[2] / "examples/low/count.loom"
PROGRAM = """
!c = !ring.poly<8, [17, 97], coeff>
!e = !ring.poly<8, [17, 97], ntt>
!p = !ring.poly<8, [17, 97]>
!h = !ring.poly<8, [97], ntt>
func.func @main(%x: !c, %u: !e) -> !p {
  %d = ring.sub %x, %u : !c, !e -> !p
  func.return %d : !p
}
func.func @parts(%u: !e) -> (!e, !h) {
  %h = ring.to_ring %u : !e -> !h
  func.return %u, %h : !e, !h
}
func.func @numbered(%a_1: !c, %a_0: !c) -> !c {
  %d = ring.sub %a_1, %a_0 : !c
  func.return %d : !c
}
func.func @nameless(%0: !c, %1: !c) -> !c {
  %d = ring.sub %0, %1 : !c
  func.return %d : !c
}"""
DIFFERENCE = [1646, 1648, 1, 3, 0, 0, 0, 0]
U = poly(Y).residues(Domain.NTT)
DECLARED = "--arg-domain=declared"


@pytest.fixture
def run(tmp_path, monkeypatch, capfd):
    """Gives the exit code, the output and the errors."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("REN_DEVICE", "python")
    Path("f.mlir").write_text(PROGRAM)
    np.save("x.npy", np.array(X, np.int8))
    np.save("u.npy", np.asfortranarray(U))
    np.save("both.npy", [poly(X).residues(), U])
    np.save("objects.npy", np.array([None] * 8))
    np.savez("ordered.npz", X, U)
    np.savez("named.npz", u=U, x=X)
    Path("windows.json").write_text(json.dumps([X, Y], indent=1), "utf-16", newline="\r\n")
    Path("cut.npy").write_bytes(Path("u.npy").read_bytes()[:-9])
    Path("cut.npz").write_bytes(Path("named.npz").read_bytes()[:-30])
    Path("comma.json").write_text("[1,\n 2,]")

    def run(*arguments, file="f.mlir"):
        with pytest.raises(SystemExit) as stop:
            main.main([str(file), *map(str, arguments)])
        return stop.value.code, *capfd.readouterr()

    return run


@pytest.mark.parametrize(
    "arguments",
    [
        ["--arg", X, "--arg", Y],
        ["--input", "x.npy", "--input", "u.npy", DECLARED],
        ["--arg", "x.npy", "--arg", U.tolist(), DECLARED],
        ["--arg", "[1.0, 2, 3, 0.4e1, 1649e30, 0, 0, 0]", "--arg", Y],
        ["--arg", "both.npy", DECLARED],
        ["--arg", "ordered.npz", DECLARED],
        ["--arg", "named.npz", DECLARED],
        ["--arg", "windows.json"],
        ["--arg", json.dumps({"u": Y, "%x": X})],
        ["--arg", json.dumps({"a_0": Y, "a_1": X}), "--entry", "@numbered"],
        ["--arg", json.dumps({"1": Y, "0": X}), "--entry", "nameless"],
        ["--arg", json.dumps({"arr_1": Y, "arr_0": X})],
    ],
)
def test_every_form_of_input(run, arguments):
    assert run(*arguments) == (0, f"{DIFFERENCE}\n", "")


def test_whole_numbers_are_not_rounded(run):
    written = ["1e23", "9007199254740993.0", "-1.5e18", "0.0", "-0", "1E2", "20e-1", "1e18"]
    exact = [10**23, 2**53 + 1, -15 * 10**17, 0, 0, 100, 2, 10**18]
    output = run("--arg", f"[{', '.join(written)}]", "--arg", [0] * 8)[1]
    assert json.loads(output) == [value % 1649 for value in exact]


def test_a_list_of_one_argument(run):
    assert run("--entry=parts", "--arg", [X])[1] == f"{X}\n{X}\n"


def test_a_seed_gives_the_same_inputs_everywhere(run):
    first = run("--random", 1)
    assert first == run("--random", 1, "--device=cpu", "--no-optimize") != run("--random", 2)
    assert len(set(json.loads(first[1]))) > 4


@pytest.mark.parametrize("device", ["cpu", "python"])
def test_a_result_with_no_domain_is_saved_as_coefficients(run, device):
    assert run("--arg=both.npy", DECLARED, "--device", device, "-o", "out.npy") == (0, "", "")
    assert np.load("out.npy").tolist() == poly(DIFFERENCE).residues().tolist()


def test_saving(run):
    run("--arg=both.npy", DECLARED, "-o", "out.json")
    assert json.loads(Path("out.json").read_text()) == DIFFERENCE
    run("--entry=parts", "--arg=u.npy", DECLARED, "-o", "out.npz")
    with np.load("out.npz") as saved:
        assert [saved[f"arr_{i}"].tolist() for i in (0, 1)] == [U.tolist(), U[1:].tolist()]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "takes 2 polys, but is given 0"),
        (["--arg", X, "--arg", Y[1:]], "argument 1, from '[3, 2, 1, 0, 0, 0, 0]': the ring has 8"),
        (["--arg", X, "--arg", [0.5] * 8], "entry 0 is 0.5, not an integer"),
        (["--arg", X, "--arg", "[0, 1.00000000000000000001]"], "1 is 1.00000000000000000001, not"),
        (["--arg", X, "--arg", "[[0], [0, true]]"], "entry [1, 1] is true, not an integer"),
        (["--arg", X, "--arg", "[1e5000]"], "a number too long"),
        (["--arg", X, "--arg", [[17] * 8] * 2, DECLARED], "residue [0, 0] is 17, outside [0, 17)"),
        (["--arg", X, "--arg", [X, Y[1:]], DECLARED], "must have shape (2, 8)"),
        (["--arg", "comma.json"], "comma.json:2:"),
        (["--arg", "cut.npy"], "cannot read 'cut.npy'"),
        (["--arg", "cut.npz"], "cannot read 'cut.npz'"),
        (["--arg", "objects.npy"], "cannot read 'objects.npy'"),
        (["--arg", "missing.npy"], "missing.npy"),
        (["--arg", "[" * 100_000], "nested too deep"),
        (["--arg", json.dumps({"x": X, "y": Y})], "arguments are x, u, but the input names x, y"),
        (["--arg", json.dumps({"U": Y, "X": X})], "arguments are x, u, but the input names U, X"),
        (["--arg", '{"x": 1, "x": 2}'], "names 'x' 2 times"),
        (["--arg=both.npy", "--random=1"], "not both"),
        (["--random=1", "--entry=part"], "did you mean 'parts'"),
        (["--random=1", "--device=cpus"], "did you mean 'cpu'"),
        (["--random=1", "--profile", "-o", "out.npy"], "'python' has no profiler"),
        (["--random=1", "--step-limit=5"], "is for functions in `low`"),
        (["--random=1", "--entry=parts", "-o", "out.npy"], "need an .npz file"),
        (["--random=1", "-o", "nowhere/out.npy"], "nowhere/out.npy"),
    ],
)
def test_bad_input(run, arguments, message):
    code, _, errors = run(*arguments)
    assert code == 1
    assert message in errors and "internal" not in errors
    assert not Path("out.npy").exists()


def test_low(run):
    arguments = "--entry=count", "--arg=0", "--arg=1", "--arg=10"
    code, output, errors = run(*arguments, "--device=cpu", "--check", "--time", file=COUNT)
    assert (code, output) == (0, "9\n10\n")
    assert "the results equal" in errors and "compile and run" in errors
    assert run(*arguments, "--step-limit=5", file=COUNT)[0] == 1
    assert "for functions of polys" in run("--random=1", file=COUNT)[2]


def test_the_interpreter_is_checked_against_native_code(run, monkeypatch):
    arguments = "--arg", X, "--arg", Y, "--check"
    assert run(*arguments) == (0, f"{DIFFERENCE}\n", "check: the results equal the cpu device's\n")
    interpret = Interpreted.__call__

    def with_a_wrong_word(self, inputs, outputs):
        interpret(self, inputs, outputs)
        if len(inputs) == 2:
            outputs[0].write(np.array([0, *outputs[0].read()[1:]], np.uint64))

    monkeypatch.setattr(Interpreted, "__call__", with_a_wrong_word)
    code, _, errors = run(*arguments)
    assert code == 1 and "entry 0 is 0, but the cpu device gives 14" in errors


def test_interpreted_low_is_checked_against_native_code(run, monkeypatch):
    monkeypatch.setattr(Interpreter, "call", lambda *_: [9, 11])
    code, _, errors = run("--entry=count", "--arg=0", "--arg=1", "--arg=10", "--check", file=COUNT)
    assert code == 1 and "gives ['9', '11'], but the cpu device gives ['9', '10']" in errors
