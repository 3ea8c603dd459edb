"""Both ways: Ren inside xdsl-opt, and other packages inside Ren."""

import io
import os
import shutil
import subprocess
import sys
from contextlib import redirect_stdout
from pathlib import Path

import pytest
from xdsl.universe import XDSL_UNIVERSE, Universe
from xdsl.utils.exceptions import DiagnosticException
from xdsl.xdsl_opt_main import xDSLOptMain

import ren
from ren import RingSpec
from ren.driver.context import OWN_DIALECTS
from ren.passes.pipelines import PIPELINES
from ren.passes.registry import passes_by_level
from ren.tools.xdsl_universe import UNIVERSE
from support.exact import Exact

EXAMPLES = Path(__file__).parents[2] / "examples"
SQUARE = """!c = !ring.poly<8, [17], coeff>
func.func @f(%a: !c) -> !c { %p = ring.mul %a, %a : !c func.return %p : !c }"""
SQUARED = [1, 2, 1, 0, 0, 0, 0, 0]


def command(name, *arguments, **settings):
    path = Path(sys.executable).with_name(name)
    return subprocess.check_output([path, *arguments], text=True, **settings)


def xdsl_opt(*arguments):
    with redirect_stdout(io.StringIO()) as output:
        xDSLOptMain(args=list(map(str, arguments))).run()
    return output.getvalue()


def test_plain_xdsl_opt_compiles_a_ring_program():
    passes = "ren-optimize,ring-to-low{vector-bits=128},ren-cse"
    lowered = command("xdsl-opt", "-p", passes, input=SQUARE)
    assert "ring.mul" not in lowered and "low.func.def" in lowered
    (result,) = ren.compile(lowered).run([[1, 1, 0, 0, 0, 0, 0, 0]])
    assert result.tolist() == [SQUARED]


def test_everything_is_registered_and_nothing_clashes():
    known = Universe.get_multiverse()  # It refuses a name that is given twice.
    names = [f"ren-{info.name}" for passes in passes_by_level().values() for info in passes]
    for name in (*names, *PIPELINES):
        assert known.all_passes[name]().name == name
    assert [known.all_dialects[name]().name for name in OWN_DIALECTS] == list(OWN_DIALECTS)
    assert "cse" in XDSL_UNIVERSE.all_passes and "cse" not in UNIVERSE.all_passes


def test_xdsl_opt_starts_without_our_heavy_modules():
    script = "import sys, ren.tools.xdsl_universe; print(*sys.modules)"
    loaded = set(command("python", "-c", script).split())
    assert not loaded & {"lark", "llvmlite", "ren.dialects", "ren.driver", "ren.engine", "ren.ir"}


def test_xdsl_opt_reads_and_writes_low_text():
    printed = xdsl_opt(EXAMPLES / "low" / "square.loom", "-p", "scf-to-cf", "-t", "ren")
    assert "low.cond_br" in printed and "%y = fmul.v4f64 %x, %x" in printed


def test_our_errors_are_diagnostics_to_xdsl(tmp_path):
    (path := tmp_path / "f.mlir").write_text(SQUARE)
    with pytest.raises(DiagnosticException, match="to run first"):
        xdsl_opt(path, "-p", "ring-to-low")


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The environment of a process that has the package `acme`, as pip would leave it."""
    site = tmp_path_factory.mktemp("site")
    shutil.copy(Path(__file__).with_name("acme.py"), site)
    (info := site / "acme-1.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: acme\nVersion: 1\n")
    (info / "entry_points.txt").write_text(
        "[ren.plugins]\nacme = acme\n[ren.devices]\nacme = acme:Backend\n"
    )
    return os.environ | {"PYTHONPATH": str(site)}


def test_a_package_adds_a_dialect_and_a_pass(installed):
    text = SQUARE.replace("ring.mul %a, %a : !c", '"acme.square"(%a) : (!c) -> !c')
    assert "ring.mul %a, %a" in command("ren-opt", "--lower-acme", input=text, env=installed)


def test_a_package_adds_a_descriptor_set(installed):
    text = """low.func.def target<acme.core> @twice(%a: reg<acme.r>) -> (reg<acme.r>) asm {
      %b = add %a, %a
      return %b
    }"""
    assert command("ren-run", "--arg", "100", input=text, env=installed) == "-56\n"


def test_a_package_adds_a_device(installed):
    arguments = ["--device", "acme", "--arg", "[1,1,0,0,0,0,0,0]"]
    said = command("ren-run", *arguments, input=SQUARE, env=installed)
    assert said == f"acme compiles @f\n{SQUARED}\n"


def test_the_example_front_end():
    a = Exact.of([1, 1, 0, 0, 0, 0, 0, 0], RingSpec(8, [65537, 786433]))
    for _ in range(3):
        a = a * a * a + (a * 0 + 1).rotate(1)
    centred = [v - a.ring.q if 2 * v > a.ring.q else v for v in a.values]
    assert command("python", EXAMPLES / "frontend" / "run.py") == f"{centred}\n"
