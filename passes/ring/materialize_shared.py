"""materialize-shared: ask for a buffer where recomputing a value would cost more than storing it.

Needs: all transforms are in place (inject-domains has run).
Leaves: CONTIGUOUS on elementwise values that several kernels would compute, and wherever one
kernel would read too many arrays.
"""

from __future__ import annotations

from ren.ir import Node, Op
from ren.ir.rewrite import Observer
from ren.ir.storage import is_elementwise
from ren.passes.ring.survey import optimizing_step, rebuild, users_of, uses_limbs_once

MAX_READS = 20
"""Two such kernels that share half their inputs can still be fused into one."""


def materialize_shared(nodes: list[Node], observer: Observer | None) -> Node:
    users = users_of(nodes)
    chosen: set[Node] = set()
    kernel_of: dict[Node, Node] = {}
    for node in filter(is_elementwise, reversed(nodes)):
        kernels = {kernel_of.get(user, node) for user in users[node]}
        if len(kernels) > 1 and not uses_limbs_once(users[node]):
            chosen.add(node)
        kernel_of[node] = kernels.pop() if len(kernels) == 1 else node

    reads: dict[Node, frozenset[Node]] = {}

    def read_through(source: Node) -> frozenset[Node]:
        if source in reads and source not in chosen:
            return reads[source]
        return frozenset([source] if source.const_val is None else [])

    for node in filter(is_elementwise, nodes):
        while len(found := frozenset().union(*map(read_through, node.src))) > MAX_READS:
            chosen.add(max(node.src, key=lambda source: len(read_through(source))))
        reads[node] = found

    def mark(node: Node, new: dict[Node, Node]) -> Node | None:
        if node not in chosen or all(user.op is Op.CONTIGUOUS for user in users[node]):
            return None
        return node.with_src(*[new[source] for source in node.src]).contiguous()

    return rebuild(nodes, mark, observer)


STEP = optimizing_step("materialize-shared", materialize_shared, needs="inject-domains")
