"""No command loses a file that it reads, or leaves a temporary one behind."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
TEXT = """!p = !ring.poly<4, [17], coeff>
func.func @f(%x: !p) -> !p { func.return %x : !p }"""
RUN = "ren-run --device python"


def contents():
    return {path.name: path.read_bytes() for path in Path().iterdir() if path.is_file()}


@pytest.mark.parametrize(
    "line",
    [
        *(
            f"{start} f -o {name}"
            for start in (
                "ren-opt --verify-diagnostics",
                f"{RUN} --random 1",
                "ren-translate --to dot",
            )
            for name in ("f", "./soft", "hard")
        ),
        f"{RUN} soft --arg x -o f",
        f"{RUN} f --arg x -o x",
        f"{RUN} low --arg 1 --arg f64:1*4 --arg f64:1*4 --arg 4 -o low",
        "ren-opt f --mlir-generate-reproducer f",
        "ren-opt f --mlir-generate-reproducer f -o f",
        "ren-opt f --load-plugin plugin.py -o plugin.py",
        "ren-opt low -p modulo-schedule{machine=./model} -o model",
        "ren-translate f --to llvm --header f.h -o hard",
    ],
)
def test_an_output_cannot_name_an_input(command, line):
    Path("f").write_text(TEXT)
    Path("x").write_text("[1, 2, 3, -4]")
    Path("plugin.py").write_text("# Registers nothing.")
    Path("low").write_bytes((ROOT / "examples/loops/axpy.loom").read_bytes())
    Path("model").write_bytes((ROOT / "ren/loops/machines/zen2.toml").read_bytes())
    os.symlink("f", "soft")
    os.link("f", "hard")
    before = contents()
    result = command(line)
    assert result.exit_code == 1 and "would replace the input" in result.stderr
    assert contents() == before


@pytest.mark.parametrize("name", ["f", "./soft"])
def test_ren_opt_rewrites_its_ir_in_place_and_only_on_success(command, name):
    Path("f").write_text(TEXT)
    os.symlink("f", "soft")
    failed = command(f"ren-opt f --plan-arena -o {name}")
    assert failed.exit_code == 1 and Path("f").read_text() == TEXT
    expected = command("ren-opt f --ren-optimize").stdout
    assert command(f"ren-opt f --ren-optimize -o {name}").exit_code == 0
    assert contents() == dict.fromkeys(["f", "soft"], expected.encode()) and "limb." in expected


def test_an_output_cannot_name_the_file_behind_standard_input(tmp_path):
    (path := tmp_path / "f").write_text(TEXT)
    with path.open() as file:
        line = [Path(sys.executable).with_name("ren-translate"), "--to", "dot", "-o", path]
        done = subprocess.run(line, stdin=file, capture_output=True, text=True)
    assert "would replace the input '<stdin>'" in done.stderr
    assert path.read_text() == TEXT


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_during_the_write_leaves_no_temporary_file(tmp_path, number):
    script = f"""import os, signal
from ren.support.files import write_output
signal.signal({int(number)}, signal.SIG_DFL)
replace = os.replace
os.replace = lambda *paths: (os.kill(os.getpid(), {int(number)}), replace(*paths))
write_output("out", "whole")"""
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == -number
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"out": "whole"}
