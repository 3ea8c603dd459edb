"""inject-domains: put each operand in the domain that its user needs.

Needs: no ROTATE (lower-ops has run).
Leaves: every poly has a domain, and every op's need is met.
"""

from ren.ir import Node, Op, Rules
from ren.ir.facts import needed_domain
from ren.ir.op import RELABELLINGS
from ren.passes.ring.step import Step
from ren.ring import Domain

RULES = Rules("inject_domain")


def _with_operands_in(node: Node, domain: Domain) -> Node:
    return node.with_src(*[s if s.domain is domain else s.to_domain(domain) for s in node.src])


@RULES.on(Op.MUL, Op.SPREAD, Op.NTT, Op.INTT, Op.TO_RING, Op.RESCALE, Op.STORE, *RELABELLINGS)
def meet_need(node: Node) -> Node | None:
    """A transform keeps the ring element, so it is always sound to add one."""
    domain = needed_domain(node)
    return None if domain is None else _with_operands_in(node, domain)


@RULES.on(Op.ADD, Op.SUB, Op.JOIN)
def unmix(node: Node) -> Node | None:
    """Mixed operands meet in the NTT domain, where a product may well follow."""
    return _with_operands_in(node, Domain.NTT) if node.ring and node.domain is None else None


STEP = Step("inject-domains", RULES.name, RULES.rewrite, needs="lower-ops")
