"""What a pass on `low` loops says to a loop that has not been converted."""

from __future__ import annotations

from xdsl.ir import Operation

from ren.dialects.locations import diagnostic_at
from ren.errors import report

_LOOPS = frozenset({"scf.for", "scf.while", "affine.for"})


def warn_of_unconverted_loops(root: Operation, pass_name: str) -> None:
    """A loop over polys is a host's, and converting is no way out for it."""
    for op in root.walk():
        if op.name in _LOOPS and not any(
            type_.name.startswith("ring.") for inner in op.walk() for type_ in inner.operand_types
        ):
            message = f"{pass_name} does nothing to '{op.name}': run convert-to-low first"
            report(diagnostic_at(op, message, "warning"))
