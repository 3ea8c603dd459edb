from pathlib import Path
from runpy import run_path

from ren.passes.registry import passes_by_level

DOCS = Path(__file__).parents[2] / "docs"


def test_the_reference_is_current(monkeypatch):
    monkeypatch.syspath_prepend(DOCS)
    generated = run_path(str(DOCS / "generate_reference.py"))["reference"]()
    written = (DOCS / "reference.md").read_text(encoding="utf-8")
    assert written == generated, "run: python docs/generate_reference.py"
    for row in ("`ring.join` | `inputs...`", "`ring-to-low` | `vector-bits`", "`--header FILE`"):
        assert f"| {row} |" in written


def test_every_pass_has_an_example():
    examples = (DOCS / "reference.md").read_text(encoding="utf-8").partition("\n## Examples\n")[2]
    passes = [info for level in passes_by_level().values() for info in level]
    shown = {info.target for info in passes if f"### `{info.name}`\n" in examples}
    missing = [info.name for info in passes if info.target not in shown]
    assert not missing, "no function of their lit tests is changed by these passes"
