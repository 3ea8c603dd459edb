"""Each file under tests/lit is a case of its own, run by lit inside this process."""

import re
from pathlib import Path

import lit.discovery
import lit.LitConfig
import lit.Test
import pytest

from ren.passes.registry import passes_by_level

ROOT = Path(__file__).parent / "lit"
FILES = sorted(
    path
    for path in ROOT.rglob("*")
    if path.suffix in (".mlir", ".loom", ".test") and "Inputs" not in path.parts
)


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.relative_to(ROOT).as_posix())
def test_lit(path, tmp_path):
    config = lit.LitConfig.LitConfig(
        progname="lit",
        path=[],
        diagnostic_level="error",
        useValgrind=False,
        valgrindLeakCheck=False,
        valgrindArgs=[],
        noExecute=False,
        debug=False,
        isWindows=False,
        order="lexical",
        params={"scratch": str(tmp_path)},
    )
    (test,) = lit.discovery.find_tests_for_inputs(config, [str(path)])
    result = test.config.test_format.execute(test, config)
    if result.code is not lit.Test.PASS:
        pytest.fail(f"{result.code.name}\n{result.output}", pytrace=False)


def checked_commands():
    """The RUN lines that end in filecheck, with continued lines joined."""
    for path in FILES:
        script = "\n".join(re.findall(r"RUN:(.*)", path.read_text(errors="replace")))
        yield from (line for line in script.replace("\\\n", "").split("\n") if "filecheck" in line)


def test_every_pass_has_a_filecheck_test():
    words = {
        word.lstrip("-") for line in checked_commands() for word in re.findall(r"[\w-]+", line)
    }
    names = {info.name for passes in passes_by_level().values() for info in passes}
    assert sorted(names - words) == []
