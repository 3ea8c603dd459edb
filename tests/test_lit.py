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


def checks_the_output_of(name, script):
    """Whether a RUN line gives the pass to ren-opt, and pipes what it prints to filecheck."""
    commands = "\n".join(re.findall(r"RUN:(.*)", script)).replace("\\\n", "")
    return bool(re.search(rf"ren-opt [^|\n]*(--|[ ,(']){name}(?![\w.-]).*\| *filecheck", commands))


def test_every_pass_has_a_filecheck_test_of_its_own():
    """Most passes also run in other passes' tests, which say nothing about them."""
    passes = [info for level in passes_by_level().values() for info in level]
    for info in passes:
        names = {alias.name for alias in passes if alias.target == info.target}
        scripts = [path.read_text() for path in FILES if path.stem in names]
        assert any(checks_the_output_of(info.name, each) for each in scripts), info.name


@pytest.mark.parametrize(
    "script",
    [
        "// RUN: ren-opt %s --cse\n// RUN: ren-opt %s | filecheck %s",
        "// RUN: ren-opt %s --cse-more --no-cse | filecheck %s --check-prefix cse",
        "// ren-opt %s --cse | filecheck %s",
    ],
)
def test_a_mention_of_a_pass_is_no_test_of_it(script):
    assert not checks_the_output_of("cse", script)
