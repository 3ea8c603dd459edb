"""What ren-translate writes, and what it leaves when it fails."""

import os
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner

from ren.tools.translate import main
from support.tools import require

PROGRAM = """!c = !ring.poly<8, [17], coeff>
func.func @f(%a: !c) -> !c { %n = ring.neg %a : !c func.return %n : !c }
func.func @g(%a: !c) -> !c { func.return %a : !c }
"""


@pytest.fixture(autouse=True)
def _in_a_folder_with_a_program(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("p.mlir").write_text(PROGRAM)


def translate(arguments):
    return CliRunner().invoke(main, ["p.mlir", *arguments.split()])


def test_formats():
    assert translate("--to object -o p.o --header p.h --entry g --prefix my_").exit_code == 0
    assert Path("p.o").read_bytes().startswith(b"\x7fELF")
    assert "int my_g(" in Path("p.h").read_text() and "_f(" not in Path("p.h").read_text()
    assert 'define dso_local i32 @"ren_f"(' in translate("--to llvm --no-optimize").stdout
    assert "int ren_g(" in translate("--to asm -o p.s --header -").stdout
    subprocess.run([require("cc"), "-c", "p.s", "-o", "assembled.o"], check=True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--to svg --cpu x86-64", "--to svg takes no --cpu: it is for --to object"),
        ("--to ptx --no-optimize", "--to ptx takes no --no-optimize"),
        ("--from heir --header p.h", "--from heir takes no --header"),
        ("--to object -o p.o --header ./p.o", "cannot be both the output and the header"),
        ("--to object -o p.mlir", "would replace the input"),
        ("--to object -o p.o --header p.mlir", "would replace the input"),
        ("--to object -o p.o --header p.h --entry h", "there is no function 'h'"),
        ("--to object -o p.o --header p.h --cpu z", "unknown"),
        ("--to object -o p.o --header missing/p.h", "cannot write output file 'missing/p.h'"),
        ("--to object -o p.o --header .", "cannot write output file '.'"),
        ("--to object -o missing/p.o --header p.h", "cannot write output file 'missing/p.o'"),
        ("--to object -o missing/p.o --header new.h", "cannot write output file 'missing/p.o'"),
    ],
)
def test_a_failure_changes_no_file(arguments, message):
    def files():
        return {name: (Path(name).read_text(), os.stat(name).st_mtime_ns) for name in os.listdir()}

    Path("p.o").write_text("old object")
    Path("p.h").write_text("old header")
    before, result = files(), translate(arguments)
    assert result.exit_code == 1 and message in result.stderr
    assert files() == before
