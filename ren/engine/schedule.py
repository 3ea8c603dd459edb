"""Running the twelve steps on a bare graph, to look at what they do."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from ren.ir import Node, Op
from ren.ir.routine import inlined
from ren.ir.storage import bare, becomes
from ren.passes.manager import step_named
from ren.passes.pipelines import TWELVE_STEPS
from ren.support.collector import collector_paused

__all__ = ["ScheduleItem", "apply_rewrites", "schedule"]

Trace = Callable[[str | None, Node, Node], None]


class ScheduleItem(NamedTuple):
    """`bufs[i]` is the body's `SLOT(i)`, and `bufs[0]` is written.

    A view has an empty body: its `bufs` are the window and the buffer that it looks into.
    """

    ast: Node
    bufs: tuple[Node, ...]


@collector_paused()
def apply_rewrites(root: Node, trace: Trace | None = None) -> tuple[Node, dict[Node, Node]]:
    """Run the twelve steps on a `SINK`. Also gives the storage that each lazy output becomes."""
    if root.op is not Op.SINK:
        raise ValueError(f"the root must be a SINK, not {root.op.name}; use Node.sink(...)")
    for position, output in enumerate(root.src):
        if output.ring is None:
            raise ValueError(f"output {position} has no ring; label it with as_ring(ring, domain)")
    graph, becomes_map = inlined(root), {}
    for step in map(step_named, TWELVE_STEPS):
        graph = step.run(graph, partial(trace, step.trace_name) if trace else None)
        if step.name == "becomes-map":
            stored = zip(root.src, map(becomes, graph.src), strict=True)
            becomes_map = {lazy: storage for lazy, storage in stored if storage is not lazy}
    return graph, becomes_map


def schedule(root: Node) -> tuple[list[ScheduleItem], dict[Node, Node]]:
    """The work that `root` needs, producers first, and the `becomes_map`."""
    lowered, becomes_map = apply_rewrites(root)
    items: dict[ScheduleItem, None] = {}
    for node in lowered.toposort():
        if node.op is Op.KERNEL:
            items[ScheduleItem(node.arg, tuple(map(bare, node.src)))] = None
        elif node.op is Op.BUFFER_VIEW:
            window = bare(node)
            items[ScheduleItem(Node.sink(), (window, *window.src))] = None
    return list(items), becomes_map
