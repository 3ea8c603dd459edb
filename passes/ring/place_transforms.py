"""place-transforms: choose the domains that need the fewest limb transforms.

Needs: no ROTATE (lower-ops has run).
Leaves: every op's need is met, and each output that was a transform keeps its domain.

Sums, scalar products, views, joins and automorphisms work in either domain. A value is
transformed once if any user wants the other domain, so the best choice is a minimum cut.
"""

from __future__ import annotations

from dataclasses import replace

from ren.ir import Node, Op
from ren.ir.facts import needed_domain
from ren.ir.op import RELABELLINGS, TRANSFORMS
from ren.ir.rewrite import Observer
from ren.passes.ring.free_domains import free_domains
from ren.passes.ring.min_cut import SINK, SOURCE, Network
from ren.passes.ring.survey import optimizing_step, rebuild, users_of
from ren.ring import Domain

_TERMINALS = {Domain.NTT: SOURCE, Domain.COEFF: SINK}


def _held_in(value: Node, domain: Domain) -> Node:
    if (constant := value.const_val) is not None:
        return Node.const(constant).as_ring(value.known_ring, domain)
    return value if value.domain is domain else value.to_domain(domain)


def _choose_domains(nodes: list[Node]) -> dict[Node, Domain]:
    """The domain in which each op takes its operands. Ties go to the NTT domain."""
    network, users = Network(), users_of(nodes)
    polys = [node for node in nodes if node.ring and node.const_val is None]
    sides: dict[Node, int] = {}
    for node in polys:
        fixed = node.domain if node.op in (Op.AS_RING, *TRANSFORMS) else needed_domain(node)
        sides[node] = _TERMINALS[fixed] if fixed else network.vertex()
    varying: set[Node] = set()
    for node in nodes:
        is_input = node.op is Op.BUFFER or (node.op is Op.ARG and not node.arg.constant)
        if is_input or not varying.isdisjoint(node.src):
            varying.add(node)
    for node in polys:
        # Work on constants alone is done once, at load.
        cost = node.known_ring.storage_size << 20 * (node in varying)
        given = _TERMINALS[node.domain] if node.op in RELABELLINGS and node.domain else sides[node]
        network.tie([given, *[sides[user] for user in users[node] if user in sides]], cost)
    coefficients = network.sink_side()
    return {n: Domain.COEFF if side in coefficients else Domain.NTT for n, side in sides.items()}


def place_transforms(nodes: list[Node], observer: Observer | None) -> Node:
    nodes = free_domains(nodes, observer).toposort()
    domains = _choose_domains(nodes)

    def place(node: Node, new: dict[Node, Node]) -> Node | None:
        if node not in domains or node.op is Op.AS_RING:
            return None
        sources = [_held_in(new[s], domains[node]) if s.ring else s for s in node.src]
        return sources[0] if node.op in TRANSFORMS else node.with_src(*sources)

    return rebuild(nodes, place, observer)


STEP = replace(
    optimizing_step("place-transforms", place_transforms, "lower-ops"), moves_domains=True
)
