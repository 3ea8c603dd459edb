"""What the optimizer's passes ask about a whole graph."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from ren.ir import Node, Op
from ren.ir.rewrite import Observer
from ren.ir.storage import is_pick
from ren.passes.ring.step import Step
from ren.support.modular import balanced

_LOWERED = frozenset({Op.BUFFERIZE, Op.STORE, Op.KERNEL, Op.MOD_REDUCE})
Optimization = Callable[[list[Node], Observer | None], Node]


def optimizing_step(name: str, optimize: Optimization, needs: str | None = None) -> Step:
    """`optimize` gets the nodes in order, the root last. Once storage is chosen it is skipped."""

    def run(root: Node, observer: Observer | None) -> Node:
        nodes = root.toposort()
        return root if any(node.op in _LOWERED for node in nodes) else optimize(nodes, observer)

    return Step(name, name.replace("-", "_"), run, needs)


def rebuild(
    nodes: Sequence[Node],
    build: Callable[[Node, dict[Node, Node]], Node | None],
    observer: Observer | None,
) -> Node:
    """One sweep. `build` sees each old node and what the earlier ones became."""
    new: dict[Node, Node] = {}
    for node in nodes:
        new[node] = build(node, new) or node.with_src(*[new[source] for source in node.src])
        if observer and new[node] is not node:
            observer(node, new[node])
    return new[nodes[-1]]


def users_of(nodes: Iterable[Node]) -> defaultdict[Node, list[Node]]:
    """With one entry for each use."""
    users: defaultdict[Node, list[Node]] = defaultdict(list)
    for node in nodes:
        for source in node.src:
            users[source].append(node)
    return users


def uses_limbs_once(users: Sequence[Node]) -> bool:
    """Whether no limb of a value goes to two of its `users`."""
    if len(users) == 1:
        return True
    picked = [prime for user in users if is_pick(user) for prime in user.known_ring.moduli]
    return all(map(is_pick, users)) and len(set(picked)) == len(picked)


def scaled(node: Node, factor: int) -> Node:
    """In either domain."""
    q = node.known_ring.q
    if factor % q in (1, q - 1):
        return node if factor % q == 1 else -node
    return node.apply(Op.SCALE, arg=balanced(factor, q))
