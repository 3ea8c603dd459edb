"""Random programs and mutated inputs, thrown at Ren: `python -m fuzz --help`."""

import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent

# The generators of valid programs are the tests' own.
sys.path.append(str(ROOT / "tests"))
