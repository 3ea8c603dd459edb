"""The benchmarks still run, and their checks pass. No time is judged here."""

import json
import re
from importlib.util import find_spec
from types import SimpleNamespace

import pytest

from benchmarks.race import Row, median_rows, race
from ren import ntt_primes
from support.tools import missing


@pytest.fixture
def ciphertexts(monkeypatch):
    if not all(map(find_spec, ("tenseal", "flint", "zstandard"))):
        missing("the bench extra")
    from benchmarks import ciphertexts, limits

    monkeypatch.setattr(limits, "race", lambda contenders, _: race(contenders, 0))
    return ciphertexts


def test_the_smallest_parameters_give_a_row_for_each_operation(ciphertexts):
    rows = list(ciphertexts.rows("n=4096"))
    assert [row.work for row in rows] == ["multiply, n=4096, 3x36", "rotate, n=4096, 3x36"]
    assert all(row.seconds.keys() == {"Ren", "SEAL"} and row.least > 0 for row in rows)


def test_a_wrong_result_is_not_timed(ciphertexts, monkeypatch):
    monkeypatch.setattr(ciphertexts.rlwe, "multiply", lambda a, b, key: a)
    with pytest.raises(SystemExit, match="wrong result: multiply"):
        list(ciphertexts.rows("n=4096"))


@pytest.mark.parametrize("name", ["matrix-vector", "logistic regression"])
def test_whole_programs_decrypt_to_what_numpy_gives(ciphertexts, monkeypatch, name):
    monkeypatch.setitem(ciphertexts.PARAMETERS, "n=16384, 8x50", (1024, [50] * 6))
    assert [row.work for row in ciphertexts.rows(name)] == [name]


def test_encryption_is_timed_on_right_results(ciphertexts, monkeypatch):
    from benchmarks import ckks

    monkeypatch.setattr(ckks, "race", lambda contenders: race(contenders, 0))
    monkeypatch.setattr(ckks, "BITS", [49, 40, 49])
    assert [[*row.seconds] for row in ckks.encryption()] == [["Ren", "SEAL"]] * 3


def test_hybrid_key_switching_is_timed_on_right_results(monkeypatch):
    from benchmarks import hybrid, limits

    primes = ntt_primes(16, [50, 45, 45, 45, 50, 50])
    chosen = SimpleNamespace(moduli=primes[:4], special=primes[4:])
    work, *_ = hybrid.ren_work(16, chosen, 45)
    shares = re.findall(r"([\d.]+)%", limits.shares(work["multiply"]))
    assert len(shares) == 3 and min(map(float, shares)) > 0
    monkeypatch.setitem(hybrid.EXPECTED, "rotate", hybrid.X)
    with pytest.raises(SystemExit, match="wrong result: Ren's rotate"):
        hybrid.ren_work(16, chosen, 45)


def test_the_median_is_of_ratios_within_a_run():
    times = [(1, 5), (4, 16), (2, 6)]
    tables = [[Row("work", {"Ren": ours, "SEAL": theirs})] for ours, theirs in times]
    assert median_rows(tables) == tables[1]


def test_a_bootstrap_is_reported_beside_the_faster_peer(capsys):
    from benchmarks.bootstrap import __main__ as table
    from benchmarks.bootstrap import ours

    ours.main(16, 2)
    row = json.loads(capsys.readouterr().out) | {"compiling, cold": 1, "keys, cold": 1}
    assert (row["levels"], row["worst bits"] > 24) == (10, True)
    assert {name.split(",")[0] for name in row["stages"]} == {
        "to coefficients",
        "raise",
        "to slots",
        "sine",
    }
    peers = {
        name: row | {"seconds": row["seconds"] * k} for name, k in (("Lattigo", 3), ("OpenFHE", 2))
    }
    assert "Ren: 2.0x as fast as the faster peer" in table.summary({"Ren": row} | peers)
