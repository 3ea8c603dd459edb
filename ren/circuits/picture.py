"""A circuit as SVG: its ops from left to right, each at the height of its level."""

from __future__ import annotations

from collections import Counter
from html import escape

from ren.circuits.graph import Graph, Value
from ren.circuits.report import described, work_of
from ren.circuits.types import Kind
from ren.scheme.params import Params
from ren.scheme.security import describe_security

_MARGIN, _TOP, _BAND, _PITCH, _LANES = 120, 56, 54, 26, 3
_LEAST_WIDTH, _MOST_WIDTH = 600, 1400
_COLOURS = {
    "argument": "#222222",
    "product": "#d55e00",
    "matrix": "#0072b2",
    "key switch": "#009e73",
    "rescale": "#cc79a7",
    "bootstrap": "#e69f00",
    "other": "#999999",
}
_GROUPS = {
    Kind.ARG: "argument",
    Kind.MUL: "product",
    Kind.DIAGONALS: "matrix",
    Kind.RESCALE: "rescale",
    Kind.BOOTSTRAP: "bootstrap",
    **dict.fromkeys((Kind.ROTATE, Kind.CONJUGATE, Kind.RELINEARIZE), "key switch"),
}


def _places(graph: Graph, top: int) -> dict[Value, tuple[float, float]]:
    """Each op stands one column right of its latest operand."""
    columns: dict[Value, int] = {}
    for value in graph.values:
        columns[value] = max((columns[source] + 1 for source in value.src), default=0)
    pitch = min(_PITCH, _MOST_WIDTH / (max(columns.values()) + 1))
    taken: Counter[tuple[int, int]] = Counter()
    places = {}
    for value, column in columns.items():
        lane = (taken[column, value.level] + 1) % _LANES + 1
        taken[column, value.level] += 1
        height = _TOP + _BAND * (top - value.level + lane / (_LANES + 1))
        places[value] = round(_MARGIN + 16 + pitch * column, 1), round(height, 1)
    return places


def picture(graph: Graph, params: Params) -> str:
    levels = [value.level for value in graph.values]
    top, places = max(levels), _places(graph, max(levels))
    width = max(_MARGIN + _LEAST_WIDTH, round(max(x for x, _ in places.values())) + 24)
    height = _TOP + _BAND * (top - min(levels) + 1)
    title = f"@{graph.name}: n = {params.n}, {describe_security(params.security)}"
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12">',
        f'<rect width="{width}" height="{height}" fill="white"/>',
        f'<text x="8" y="18" font-size="14" font-weight="bold">{escape(title)}</text>',
    ]
    for place, (group, colour) in enumerate(_COLOURS.items()):
        parts.append(f'<circle cx="{14 + 100 * place}" cy="38" r="5" fill="{colour}"/>')
        parts.append(f'<text x="{24 + 100 * place}" y="42">{group}</text>')
    for level in range(min(levels), top + 1):
        band, bits = _TOP + _BAND * (top - level), params.rings[level].q.bit_length()
        parts.append(f'<rect y="{band}" width="{width}" height="{_BAND - 2}" fill="#f1f3f5"/>')
        parts.append(f'<text x="8" y="{band + _BAND // 2 + 4}">level {level}, {bits} bits</text>')
    for value, (x, y) in places.items():
        for start in (places[source] for source in value.src):
            parts.append(f'<path d="M{start[0]} {start[1]}L{x} {y}" stroke="#b0b6bc"/>')
    for value, (x, y) in places.items():
        group, work = _GROUPS.get(value.kind, "other"), described(work_of(value))
        radius = {"matrix": 8, "bootstrap": 8, "other": 3}.get(group, 5)
        parts.append(
            f'<circle cx="{x}" cy="{y}" r="{radius}" fill="{_COLOURS[group]}">'
            f"<title>{value.kind.value}{f': {work}' if work else ''}</title></circle>"
        )
    return "\n".join([*parts, "</svg>\n"])
