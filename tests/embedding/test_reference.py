from pathlib import Path
from runpy import run_path

DOCS = Path(__file__).parents[2] / "docs"


def test_the_reference_is_current():
    generated = run_path(str(DOCS / "generate_reference.py"))["reference"]()
    written = (DOCS / "reference.md").read_text(encoding="utf-8")
    assert written == generated, "run: python docs/generate_reference.py"
    for row in ("`ring.join` | `inputs...`", "`ring-to-low` | `vector-bits`", "`--header FILE`"):
        assert f"| {row} |" in written
