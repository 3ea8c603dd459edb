"""What a header says about a function that came from MLIR's standard dialects."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ren.backends.aot import c_text
from ren.dialects.low.signature import Array, Kind, Signature, grouped

RULES = """\
/* How to call a function of standard MLIR:
 *
 * A memref is a pointer, and then each offset, size and stride that its type gives as '?'. They
 * count elements. Element [i, j] is at pointer[offset + i * stride0 + j * stride1]; without a
 * layout, rows follow each other. Arrays need no alignment, and may overlap unless marked noalias.
 *
 * Nothing checks that an access is in bounds. A failed cf.assert or a division by zero executes
 * the trap instruction. */"""


def comment(signature: Signature, inputs: Sequence[str], outputs: Sequence[str]) -> str:
    """`inputs` and `outputs` are what C calls each register."""
    lines, parameters = [], signature.parameters
    for each, names in zip(parameters, grouped([p.kind for p in parameters], inputs), strict=True):
        use = ["may be written" if each.written else "is only read"]
        use += ["noalias: no other array overlaps it where either is written"] * each.noalias
        notes = [*_notes(each.kind, names), *(use if isinstance(each.kind, Array) else ())]
        lines.append(f"{names[0]}: {'; '.join([str(each.type), *notes])}.")
    results = zip(signature.results, signature.result_kinds, strict=True)
    for at, ((type_, kind), names) in enumerate(
        zip(results, grouped(signature.result_kinds, outputs), strict=True)
    ):
        notes = [*_notes(kind, names), *["free() it"] * (at in signature.owned)]
        lines.append(f"{names[0]}: {'; '.join([str(type_), *notes])}.")
    return f"{c_text.comment(lines)}\n" if lines else ""


def _notes(kind: Kind, names: Sequence[str]) -> Iterator[str]:
    if isinstance(kind, Array):
        fields = zip(kind.field_names, names[1:], strict=True)
        yield from (f"its {field} is {name}" for field, name in fields)
    elif len(names) > 1:
        yield f"its further lanes are in {', '.join(names[1:])}"
    item = kind.item if isinstance(kind, Array) else kind
    if item.bits not in (1, item.stored.bits):
        yield f"only the low {item.bits} bits count"
