"""The order of the steps, and running them on a graph."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

from ren.ir import Node, Op
from ren.ir.storage import bare
from ren.passes.ring import PASSES
from ren.passes.ring.step import Step
from ren.support.collector import collector_paused

__all__ = ["ScheduleItem", "apply_rewrites", "schedule"]

Trace = Callable[[str | None, Node, Node], None]

TWELVE_STEPS = (
    "simplify",
    "lower-ops",
    "inject-domains",
    "simplify-domains",
    "bufferize",
    "lower-stores",
    "becomes-map",
    "lower-ring",
    "lower-constants",
    "buffer-views",
    "indexify",
    "kernelize",
)
OPTIMIZED_STEPS = (
    *TWELVE_STEPS[:2],
    "free-domains",
    "share-rotations",
    "expand-conversions",
    "group-terms",
    "place-transforms",
    *TWELVE_STEPS[2:4],
    "materialize-shared",
    *TWELVE_STEPS[4:],
)
PLAN_STEPS = ("hoist-constants", "fuse-launches", "order-limbs", "plan-arena")
PIPELINES = {
    "ren-pipeline": TWELVE_STEPS,
    "ren-optimize": (*OPTIMIZED_STEPS, "split-limbs", *PLAN_STEPS),
}


class ScheduleItem(NamedTuple):
    """`bufs[i]` is the body's `SLOT(i)`, and `bufs[0]` is written.

    A view has an empty body: its `bufs` are the window and the buffer that it looks into.
    """

    ast: Node
    bufs: tuple[Node, ...]


@cache
def step_named(name: str) -> Step:
    step = next(info for info in PASSES if info.name == name).resolve()
    assert isinstance(step, Step)
    return step


@collector_paused()
def apply_rewrites(root: Node, trace: Trace | None = None) -> tuple[Node, dict[Node, Node]]:
    """Run the twelve steps on a `SINK`. Also gives the storage that each lazy output becomes."""
    from ren.passes.ring import becomes_map

    if root.op is not Op.SINK:
        raise ValueError(f"the root must be a SINK, not {root.op.name}; use Node.sink(...)")
    for position, output in enumerate(root.src):
        if output.ring is None:
            raise ValueError(f"output {position} has no ring; label it with as_ring(ring, domain)")
    graph, becomes = root, {}
    for step in map(step_named, TWELVE_STEPS):
        graph = step.run(graph, partial(trace, step.trace_name) if trace else None)
        if step is becomes_map.STEP:
            stored = zip(root.src, map(becomes_map.becomes, graph.src), strict=True)
            becomes = {lazy: storage for lazy, storage in stored if storage is not lazy}
    return graph, becomes


def schedule(root: Node) -> tuple[list[ScheduleItem], dict[Node, Node]]:
    """The work that `root` needs, producers first, and the `becomes_map`."""
    lowered, becomes = apply_rewrites(root)
    items: dict[ScheduleItem, None] = {}
    for node in lowered.toposort():
        if node.op is Op.KERNEL:
            items[ScheduleItem(node.arg, tuple(map(bare, node.src)))] = None
        elif node.op is Op.BUFFER_VIEW:
            window = bare(node)
            items[ScheduleItem(Node.sink(), (window, *window.src))] = None
    return list(items), becomes
