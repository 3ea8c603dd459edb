"""A few seeds of each kind of fuzzing, and that the fuzzer notices and shrinks what is wrong."""

import os
import signal
from contextlib import closing
from typing import NamedTuple

import pytest
from click.testing import CliRunner

from fuzz import __main__ as fuzzer
from fuzz.inputs import INPUTS, MutatedText
from fuzz.worker import Worker
from ren.backends.python import plan
from ren.ir.plan import LimbOp

QUICK = {"ring-plan": 40, "ring-lowered": 1, "ring-cpu": 3, "low-python": 2, "low-cpu": 2}
QUICK |= {"ring-edges": 3, "traps-python": 30, "traps-cpu": 9}
QUICK |= {"calls-python": 4, "calls-cpu": 2, "calls-sequence": 3, "calls-rlwe": 1, "calls-text": 60}
QUICK |= {"ckks-given": 30, "ckks-chosen": 6, "ckks-direct": 6, "ckks-files": 200}
QUICK |= {"ckks-shallow": 4}
QUICK |= dict.fromkeys(INPUTS, 60) | {"lowered-text": 8, "kernel-text": 8}


@pytest.fixture(scope="module")
def worker(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch, closing(Worker(fuzzer.KINDS)) as worker:
        patch.chdir(tmp_path_factory.mktemp("fuzz"))
        yield worker


@pytest.mark.parametrize("kind", QUICK)
def test_nothing_is_found(worker, kind):
    counts, faults = fuzzer.fuzz(worker, kind, range(QUICK[kind]), float("inf"))
    assert not faults
    assert counts.total() == QUICK[kind]


def test_a_wrong_result_is_found_and_shrunk(monkeypatch, tmp_path):
    right = plan._execute

    def wrong(instr, *rest):
        return right(instr, *rest) + (instr.op is LimbOp.MUL)

    monkeypatch.setattr(plan, "_execute", wrong)
    monkeypatch.setenv("REN_CACHE_DIR", "")  # The command sets it.
    result = CliRunner().invoke(fuzzer.main, ["ring-plan", "--count=8", f"--findings={tmp_path}"])
    assert (result.exit_code, "FAILED" in result.stdout) == (1, True)
    (found,), (log,) = tmp_path.glob("*.txt"), tmp_path.glob("*.log")
    assert "wrong result" in log.read_text()
    assert 1 <= found.read_text().count(" = ring.") <= 6


class Faulty(NamedTuple):
    action: object

    def __call__(self, text):
        if "bad" in text:
            self.action()


def spin():
    while True:
        pass


@pytest.mark.parametrize(
    ("action", "label"),
    [
        (lambda: {}[0], "KeyError in"),
        (lambda: os.kill(os.getpid(), signal.SIGKILL), "crash: Killed"),
        (spin, "hang"),
    ],
)
def test_a_traceback_a_crash_and_a_hang_are_found_and_shrunk(action, label):
    kind = MutatedText(lambda: ["one two\nthree ( bad ) bad\nfour 5 6\n"], Faulty(action))
    with closing(Worker({"toy": kind}, cpu_seconds=0.1 if action is spin else 5)) as worker:
        counts, faults = fuzzer.fuzz(worker, "toy", range(2), float("inf"))
        ((found, (seed, _)),) = faults.items()
        assert found.startswith(label) and counts.total() == 2
        assert fuzzer.smallest(worker, "toy", kind, seed, found, 30).text == "bad"
