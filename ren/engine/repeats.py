"""Lowering once the stores that differ only in their buffers.

The last five steps look at one store at a time, and a long program has few distinct ones.
"""

from __future__ import annotations

from collections.abc import Sequence

from ren.ir import Node, Op
from ren.ir.op import Label
from ren.ir.rewrite import Observer, rewrite
from ren.ir.storage import argument, is_stored
from ren.ir.walk import postorder
from ren.passes.ring.kernelize import code_under
from ren.passes.ring.step import Step


def kernels_from_templates(root: Node, observer: Observer | None, steps: Sequence[Step]) -> Node:
    """Each store of a whole poly, replaced by the very kernel that `steps` would make of it."""
    templates: dict[tuple[object, ...], tuple[list[Node], Node]] = {}

    def template(store: Node, operands: list[Node]) -> tuple[list[Node], Node]:
        stand_ins = [argument(i, _label(node), node.device) for i, node in enumerate(operands)]
        lowered = Node.sink(store.substitute(dict(zip(operands, stand_ins, strict=True))))
        for step in steps:
            lowered = step.run(lowered, None)
        return stand_ins, lowered.src[0]

    def to_kernel(store: Node) -> Node | None:
        if store.op is not Op.STORE or store.src[0].op is Op.INDEX:
            return None
        places: dict[Node, int] = {}
        operands: list[Node] = []
        outline: list[object] = []
        for node in postorder([store], code_under):
            places[node] = len(places)
            if not is_stored(node):
                outline.append((node.op, node.arg, *[places[source] for source in node.src]))
            elif node.ring and node.base.op is not Op.BUFFER_VIEW:
                outline.append(node.facts)
                operands.append(node)
            else:
                return None
        if (key := tuple(outline)) not in templates:
            templates[key] = template(store, operands)
        stand_ins, kernel = templates[key]
        return kernel.substitute(dict(zip(stand_ins, operands, strict=True)))

    return rewrite(root, to_kernel, observer)


def _label(stored: Node) -> Label:
    assert stored.domain is not None
    return Label(stored.known_ring, stored.domain)
