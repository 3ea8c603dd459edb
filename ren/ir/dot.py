"""Writes Graphviz text. Every label is escaped, so a name cannot become markup."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ren.ring import Domain, RingSpec

_LONGEST_LINE = 60
_FILLS = {Domain.COEFF: "#fdebc8", Domain.NTT: "#d3e8f7", None: "white"}


def shortened(text: str) -> str:
    printable = "".join(letter if letter.isprintable() else "?" for letter in text[:_LONGEST_LINE])
    return printable if len(text) <= _LONGEST_LINE else f"{printable[:-3]}..."


def describe(ring: RingSpec, domain: Domain | None) -> str:
    moduli = str(list(ring.moduli))
    limbs = moduli if len(moduli) <= 24 else f"{len(ring.moduli)} limbs"
    return f"n={ring.n}, {limbs}{f', {domain.value}' if domain else ''}"


def _quoted(lines: Sequence[str]) -> str:
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    return '"' + "\\n".join(shortened(line).translate(escapes) for line in lines if line) + '"'


class Dot:
    def __init__(self, title: str = "") -> None:
        self._lines = [
            "digraph ren {",
            f'  graph [label={_quoted([title])}, labelloc=t, fontname="Helvetica", ranksep=0.3];',
            '  node [shape=box, style="rounded,filled", fontname="Helvetica", fontsize=11];',
            '  edge [fontname="Helvetica", fontsize=9, arrowsize=0.7];',
        ]
        self._edges: list[str] = []
        self._count = 0
        self._indent = "  "

    def _new_name(self, prefix: str) -> str:
        self._count += 1
        return f"{prefix}{self._count}"

    def vertex(
        self, lines: Sequence[str], domain: Domain | None = None, stored: bool = False
    ) -> str:
        """Its colour tells the domain, and storage has square corners."""
        name = self._new_name("n")
        style = f'fillcolor="{_FILLS[domain]}"{", style=filled" if stored else ""}'
        self._lines.append(f"{self._indent}{name} [label={_quoted(lines)}, {style}];")
        return name

    def edge(self, source: str, target: str, label: str = "", ordering: bool = False) -> None:
        """Edges come last: one written inside a cluster would pull both of its ends in."""
        styles = [f"label={_quoted([label])}"] * bool(label) + ["style=dashed"] * ordering
        look = f" [{', '.join(styles)}]" if styles else ""
        self._edges.append(f"  {source} -> {target}{look};")

    @contextmanager
    def cluster(self, lines: Sequence[str]) -> Iterator[None]:
        outer, self._indent = self._indent, self._indent + "  "
        self._lines.append(f"{outer}subgraph {self._new_name('cluster_')} {{")
        look = 'labeljust=l, fontsize=11, style=rounded, color="#888888", bgcolor="#f6f6f6"'
        self._lines.append(f"{self._indent}graph [label={_quoted(lines)}, {look}];")
        yield
        self._lines.append(f"{outer}}}")
        self._indent = outer

    def __str__(self) -> str:
        return "\n".join([*self._lines, *self._edges, "}\n"])
