"""simplify-domains: drop conversions that undo each other.

Needs: every poly has a domain (inject-domains has run).
Leaves: no round trip, and no transform of a constant.
"""

from ren.ir import Node, Op, Rules
from ren.ir.op import TRANSFORMS
from ren.passes.ring.step import Step

RULES = Rules("domain")


def _undoes(transform: Node, value: Node) -> bool:
    return value.op in TRANSFORMS and value.op is not transform.op


@RULES.on(*TRANSFORMS)
def cancel(node: Node) -> Node | None:
    """Exact, because the ring fixes the root that both transforms use."""
    (inner,) = node.src
    if inner.domain is node.domain:
        return inner
    return inner.src[0] if _undoes(node, inner) else None


@RULES.on(*TRANSFORMS)
def relabel_constant(node: Node) -> Node | None:
    """A constant has no words until lower-constants gives it those of its label."""
    value = node.src[0].const_val
    return None if value is None else node.constant_like(value)


@RULES.on(*TRANSFORMS)
def move_inside(node: Node) -> Node | None:
    """Transforms are linear. Into a sum one moves only to cancel, so that none is added."""
    (inner,) = node.src
    cancels = inner.op in (Op.ADD, Op.SUB) and any(_undoes(node, term) for term in inner.src)
    if inner.op is Op.NEG or cancels:
        return inner.with_src(*[node.with_src(term) for term in inner.src])
    return None


STEP = Step("simplify-domains", RULES.name, RULES.rewrite, needs="inject-domains")
