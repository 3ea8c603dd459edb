"""What ren-run saves means the same when it is given back, or else is refused."""

import json
from pathlib import Path

import numpy as np
import pytest

from ren import Domain, Poly, RingSpec, ntt_primes
from support.small_ring import RING, XY, X, Y, poly

PROGRAM = """
!c = !ring.poly<8, [17, 97], coeff>
!e = !ring.poly<8, [17, 97], ntt>
!other = !ring.poly<8, [97, 113], coeff>
func.func @coeff(%x: !c) -> !c { func.return %x : !c }
func.func @ntt(%x: !e) -> !e { func.return %x : !e }
func.func @other(%x: !other) -> !other { func.return %x : !other }
func.func @product(%x: !c, %y: !c) -> !c {
  %m = ring.mul %x, %y : !c
  func.return %m : !c
}"""
TYPED = json.dumps(X, separators=",:")
WORDS = poly(X).residues(Domain.NTT)


@pytest.fixture
def run(command):
    """Gives the result, or the complaint."""

    def run(line):
        result = command(f"ren-run --device python --entry {line}", input=PROGRAM)
        assert "internal" not in result.stderr
        return result.stderr if result.exit_code else json.loads(result.stdout or "null")

    return run


@pytest.mark.parametrize("writer", ["coeff", "ntt", "coeff --output-domain ntt"])
@pytest.mark.parametrize("reader", ["coeff", "ntt", "ntt --arg-domain coeff"])
def test_an_npz_is_read_in_the_domain_that_it_records(run, writer, reader):
    assert run(f"{writer} --arg {TYPED} -o r.npz") is None
    assert run(f"{reader} --arg r.npz") == X


def test_an_npz_keeps_its_record_when_numpy_saves_it_again(run):
    run(f"ntt --arg {TYPED} -o r.npz")
    with np.load("r.npz") as saved:
        assert saved["arr_0"].tolist() == WORDS.tolist()
        assert json.loads(saved["ren.json"].item()) == {
            "version": 1,
            "polys": {"arr_0": {"n": 8, "moduli": [17, 97], "domain": "ntt"}},
        }
        np.savez_compressed("again.npz", **saved)
    Path("y.json").write_text(str(Y))
    assert run("product --arg again.npz --arg y.json") == XY


def test_an_npz_of_another_ring_is_refused(run):
    run(f"coeff --arg {TYPED} -o r.npz")
    assert f"it was saved in {RING}, but must be in" in run("other --arg r.npz")
    assert "takes 2 polys, but is given 1" in run("product --arg r.npz")


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ('{"version": 2}', "is an .npz of version 2, but this Ren reads only version 1"),
        ('{"version": 1, "polys": {}}', "it has no entry 'arr_0'"),
        ("{", "cannot read the record ren.json"),
        ([1, 2], "cannot read the record ren.json"),
    ],
)
def test_a_record_that_is_not_understood_is_refused(run, record, message):
    np.savez("r.npz", WORDS, **{"ren.json": record})
    assert message in run("coeff --arg r.npz")


def test_ntt_words_go_into_an_npy_only_on_request(run):
    assert "says ntt, which 'r.npy' cannot record" in run(f"ntt --arg {TYPED} -o r.npy")
    assert not Path("r.npy").exists()
    for stated, words in ("ntt", WORDS), ("declared", WORDS), ("coeff", poly(X).residues()):
        run(f"ntt --arg {TYPED} -o r.npy --output-domain {stated}")
        assert np.load("r.npy").tolist() == words.tolist()
    assert "needs -o with an .npy" in run(f"ntt --arg {TYPED} -o r.json --output-domain ntt")


def test_ntt_words_come_out_of_an_npy_only_on_request(run):
    np.save("words.npy", WORDS)
    np.save("coefficients.npy", poly(X).residues())
    assert "these residues do not say what they are" in run("ntt --arg words.npy")
    assert run("ntt --arg words.npy --arg-domain declared") == X
    assert run("coeff --arg words.npy --arg-domain ntt") == X
    assert run("ntt --arg coefficients.npy --arg-domain coeff") == X
    assert "one row is coefficients" in run(f"ntt --arg {TYPED} --arg-domain ntt")


@pytest.mark.parametrize(
    ("name", "save"), [("r.npy", np.save), ("r.npz", np.savez), ("r.txt", np.savetxt)]
)
def test_the_limbs_of_one_poly_are_not_two_arguments(run, name, save):
    save(name, poly(X).residues())
    assert "which is that of one poly's residues" in run(f"product --arg {name}")
    assert run(f"coeff --arg {name}") == X


def test_an_npz_of_one_array_is_that_array(run):
    np.savez("x.npz", x=X)
    np.savez("y.npz", anything=Y)
    np.savez("both.npz", X, Y)
    assert run("product --arg x.npz --arg y.npz") == XY
    assert run("coeff --arg y.npz") == Y
    assert "named x, as another argument is" in run("product --arg y.npz --arg x.npz")
    assert "must be the only --arg" in run("product --arg x.npz --arg both.npz")


@pytest.mark.parametrize("options", [{}, {"fmt": "%d", "header": "x"}, {"delimiter": ","}])
@pytest.mark.parametrize("array", [X, [X], poly(X).residues()], ids=["column", "row", "residues"])
def test_what_savetxt_writes(run, array, options):
    np.savetxt("x.txt", array, **options)
    assert run("coeff --arg x.txt") == X


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        "1,2,3,4,0,0,0,0",
        '"1";"2";"3";"4";"0";"0";"0";"0";\r\n;;;\r\n',
        "1\t2\t3\t4\t0\t0\t0\t0\r\n",
        "  1   2 3.0 +4 0 -0 1649 -1649  # x",
        "Größe\r\n\r\n1\r\n2\r\n3\r\n4\r\n0\r\n0\r\n0\r\n0\r\n\r\n",
    ],
)
def test_what_spreadsheets_and_people_write(run, text, encoding):
    Path("x.csv").write_bytes(text.encode(encoding))
    assert run("coeff --arg x.csv") == X


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1\n2.5", "x.csv:2:1: error: '2.5' is not an integer"),
        ("1\nnan", "x.csv:2:1: error: 'nan' is not an integer"),
        ("#DIV/0!,2\n1,2,3,4,0,0,0,0", "x.csv:1:1: error: '#DIV/0!' is not an integer"),
        ("nan,nan\n1,2,3,4,0,0,0,0", "x.csv:1:1: error: 'nan' is not an integer"),
        ("1,,3,4,0,0,0,0,0", "'' is not an integer"),
        ("1;2,0", "'2,0' is not an integer"),
        ("1,2\n3", "x.csv:2:1: error: this row has 1 entries, not 2"),
        ("1.23457E+11", "may have been rounded"),
        (f"{2**53 + 1:.18e}", "may have been rounded"),
        ("9" * 5000, "more than 4000 digits"),
        ("words", "holds no numbers"),
    ],
    ids=lambda value: value[:20],
)
def test_a_table_that_cannot_be_trusted(run, text, message):
    Path("x.csv").write_text(text)
    assert message in run("coeff --arg x.csv")


def test_a_table_keeps_every_digit(run):
    Path("x.csv").write_text(f"{2**70 + 1},0,0,0,0,0,0,1e+05")
    assert run("coeff --arg x.csv") == [(2**70 + 1) % RING.q, 0, 0, 0, 0, 0, 0, 10**5 % RING.q]


def test_whole_floats():
    floats = [1.0, np.float32(2), 3, 4.0, -0.0, 0, 0, 2.0**70 * RING.q]
    assert Poly(floats, RING, "python").tolist() == X
    assert Poly.from_residues(np.array([X, X], float), RING, device="python").tolist() == X
    wide = RingSpec(2, ntt_primes(2, [60]))
    with pytest.raises(ValueError, match="a float too large to be exact"):
        Poly.from_residues(np.array([[2**55 + 1, 0]], float), wide)
