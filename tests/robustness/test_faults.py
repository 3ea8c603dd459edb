"""What each of the three commands does when something outside its input goes wrong."""

import os
import subprocess
import sys
import threading
from ctypes import c_int64
from pathlib import Path

import psutil
import pytest
from pysat.solvers import Cadical195

from ren.backends.llvm.codegen import compile_object
from ren.backends.llvm.loader import LoadedCode
from ren.backends.llvm.target import Target
from ren.loops import LoopBody
from ren.loops.exact.problem import Problem
from ren.loops.exact.sat import solve_by_sat

TEXT = """!p = !ring.poly<4, [17], coeff>
func.func @f(%x: !p) -> !p {
  %y = ring.neg %x : !p
  func.return %y : !p
}"""
LINES = ["ren-opt --simplify", "ren-run --device python --random 1", "ren-translate --to dot"]
each_command = pytest.mark.parametrize("line", LINES)


def raising(error):
    def function(*_, **__):
        raise error

    return function


@each_command
@pytest.mark.parametrize(
    ("error", "code", "message"),
    [
        (OSError(28, "No space left on device"), 1, "No space left"),
        (KeyboardInterrupt(), 130, ""),
        (MemoryError(), 1, "error: out of memory\n"),
    ],
)
def test_a_write_that_is_cut_short_leaves_the_old_file(
    command, monkeypatch, line, error, code, message
):
    Path("old").write_text("precious")
    monkeypatch.setattr(os, "replace", raising(error))
    result = command(f"{line} -o old", input=TEXT)
    assert result.exit_code == code
    assert message in result.stderr if message else not result.stderr
    assert [path.read_text() for path in Path().iterdir()] == ["precious"]


@each_command
def test_a_failure_leaves_an_input_that_is_also_the_output(command, line):
    Path("f").write_text(broken := TEXT.replace("neg", "nag"))
    assert command(f"{line} f -o f").exit_code == 1
    assert Path("f").read_text() == broken


@each_command
def test_an_internal_error_leaves_a_reproducer(command, monkeypatch, tmp_path, line):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr("ren.driver.text.verify", raising(KeyError("planted")))
    result = command(line, input=TEXT)
    (reproducer,) = tmp_path.iterdir()
    assert result.exit_code == 1
    assert "error: internal error" in result.stderr and "Traceback" not in result.stderr
    assert f"reproducer generated at '{reproducer}'" in result.stderr
    assert TEXT in reproducer.read_text()


def test_an_internal_error_is_reported_without_room_for_a_reproducer(command, monkeypatch):
    monkeypatch.setattr("tempfile.mkstemp", raising(OSError(28, "No space left on device")))
    monkeypatch.setattr("ren.driver.text.verify", raising(KeyError("planted")))
    for line in LINES:
        errors = command(line, input=TEXT).stderr
        assert "error: internal error" in errors and "no reproducer: No space left" in errors


def test_the_sat_solver_leaves_ctrl_c_to_python(monkeypatch):
    """It takes the signal over when it runs on the main thread."""
    threads, solve = [], Cadical195.solve_limited

    def spy(solver):
        threads.append(threading.current_thread())
        return solve(solver)

    monkeypatch.setattr(Cadical195, "solve_limited", spy)
    example = Path(__file__).parents[2] / "examples/loops/divider_gap6.json"
    list(solve_by_sat(Problem.pose(LoopBody.from_json(example.read_text()), 14, None, None)))
    assert threads and threading.main_thread() not in threads


def test_a_closed_pipe_is_quiet():
    reader, writer = os.pipe()
    os.close(reader)
    for name, *arguments in map(str.split, LINES[1:]):
        line = [Path(sys.executable).with_name(name), *arguments]
        run = subprocess.run(line, input=TEXT.encode(), stdout=writer, stderr=subprocess.PIPE)
        assert (run.returncode, run.stderr) == (1, b"")
    os.close(writer)


def test_a_poly_that_outlives_the_modules_is_freed_quietly():
    script = """import os, ren
from ren.runtime import memory
os.kept = memory, ren.Poly([1, 2], ren.RingSpec(2, [5]), "python")"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).stderr == b""


@pytest.mark.parametrize("denied", ["os.replace", "os.pwrite", "os.utime"])
def test_a_read_only_cache_is_survived(command, monkeypatch, tmp_path, denied):
    """Modes would not stop a superuser."""
    monkeypatch.setenv("REN_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(denied, raising(OSError(30, "Read-only file system")))
    for _ in range(2):
        result = command("ren-run --arg [1,2,3,0]", input=TEXT)
        assert (result.stdout, result.stderr) == ("[16, 15, 14, 0]\n", "")
    assert not list(tmp_path.rglob("*.ren-entry.*"))


def test_code_that_is_dropped_leaves_nothing_behind():
    target = Target.host()
    code = compile_object("define i64 @f(i64 %a) {\n ret i64 %a\n}", target)

    def resident_after(loads):
        for _ in range(loads):
            assert LoadedCode(code, target, ["f"]).function("f", c_int64, c_int64)(7) == 7
        return psutil.Process().memory_info().rss

    before = resident_after(50)
    assert resident_after(600) - before < 2 << 20
