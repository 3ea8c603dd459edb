"""The formats of `ren-translate`. Each one's module is imported only when it is asked for."""

from __future__ import annotations

from importlib import import_module
from typing import Any, NamedTuple


class Translation(NamedTuple):
    target: str
    """A function, as `module:attribute`."""
    summary: str

    def __call__(self, *arguments: object) -> Any:
        module, _, attribute = self.target.partition(":")
        return getattr(import_module(module), attribute)(*arguments)


IMPORTERS: dict[str, Translation] = {
    "loop-json": Translation("ren.translate.loops:from_json", "A loop body, as in examples/loops."),
}
"""Each takes a text and its file's name, and gives a module."""

EXPORTERS: dict[str, Translation] = {
    "report": Translation("ren.translate.loops:to_report", "Each loop's II, and what binds it."),
    "table": Translation("ren.translate.loops:to_table", "Each loop's reservation table."),
    "svg": Translation("ren.translate.loops:to_svg", "A Gantt chart of overlapping iterations."),
    "dot": Translation("ren.translate.loops:to_dot", "The dependence graph, for Graphviz."),
    "loop-json": Translation("ren.translate.loops:to_json", "The body of the only loop."),
}
"""Each takes a verified module, and gives `str` or `bytes`."""
