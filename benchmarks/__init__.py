"""Ren beside its peers. Each module is a command: `python -m benchmarks.NAME`."""

import sys
from pathlib import Path

# Some workloads are the examples, which import each other as scripts do.
sys.path.append(str(Path(__file__).parent.parent / "examples"))
