"""A shortcut from `bufferize` to `kernelize`, which leaves the same graph as the steps do.

Each step rebuilds the whole graph, where this does so once. And the last five look at one store at
a time, of which a long program has few that differ in more than their buffers.
"""

from __future__ import annotations

from ren.engine.schedule import TWELVE_STEPS, step_named
from ren.ir import Node, Op
from ren.ir.op import STORAGE, Label
from ren.ir.rewrite import Observer
from ren.ir.storage import argument, is_addressable, is_stored
from ren.ir.walk import postorder
from ren.passes.ring.bufferize import needing_storage
from ren.passes.ring.kernelize import code_under
from ren.passes.ring.lower_stores import new_storage_for
from ren.passes.ring.survey import optimizing_step, rebuild

STORAGE_STEPS = TWELVE_STEPS[TWELVE_STEPS.index("bufferize") :]
_STORE_BY_STORE = TWELVE_STEPS[TWELVE_STEPS.index("lower-ring") :]
_FINAL = STORAGE | {Op.SINK, Op.KERNEL, Op.AFTER, Op.AS_RING}


class _Templates:
    def __init__(self) -> None:
        self._known: dict[tuple[object, ...], tuple[list[Node], Node]] = {}

    def kernel(self, target: Node, value: Node) -> Node:
        """The kernel that the steps would make. A store that reads a window is left to them."""
        places: dict[Node, int] = {}
        operands: list[Node] = []
        outline: list[object] = []
        for node in postorder([target, value], code_under):
            places[node] = len(places)
            if not is_stored(node):
                outline.append((node.op, node.arg, *[places[source] for source in node.src]))
            elif node.ring and node.base.op is not Op.BUFFER_VIEW:
                outline.append(node.facts)
                operands.append(node)
            else:
                return target.store(value)
        if not (template := self._known.get(key := tuple(outline))):
            template = self._known[key] = _template(target.store(value), operands)
        stand_ins, kernel = template
        actual = dict(zip(stand_ins, operands, strict=True))
        return kernel.with_src(*[actual.get(s) or s.substitute(actual) for s in kernel.src])


def _template(store: Node, operands: list[Node]) -> tuple[list[Node], Node]:
    stand_ins = [argument(i, _label(node), node.device) for i, node in enumerate(operands)]
    lowered = Node.sink(store.substitute(dict(zip(operands, stand_ins, strict=True))))
    for name in _STORE_BY_STORE:
        lowered = step_named(name).run(lowered, None)
    return stand_ins, lowered.src[0]


def _label(stored: Node) -> Label:
    assert stored.domain is not None
    return Label(stored.known_ring, stored.domain)


def _to_kernels(nodes: list[Node], observer: Observer | None) -> Node:
    chosen, templates = needing_storage(nodes), _Templates()

    def to_kernel(node: Node, new: dict[Node, Node]) -> Node | None:
        if node not in chosen:
            return None
        sources = [new[source] for source in node.src]
        value = sources[0] if node.op is Op.CONTIGUOUS else node.with_src(*sources)
        if is_addressable(value):
            return value
        target = new_storage_for(value)
        return target.after(templates.kernel(target, value))

    return rebuild(nodes, to_kernel, observer)


SHORTCUT = optimizing_step("shortcut", _to_kernels)
"""It leaves alone a graph that has already been through `bufferize`."""


def is_kernelized(root: Node) -> bool:
    """If so, none of `STORAGE_STEPS` has anything left to do."""
    return all(node.op in _FINAL for node in root.toposort())
