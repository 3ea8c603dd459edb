"""lower-ops: turn a rotation into a product with a table.

Needs: nothing.
Leaves: no ROTATE.
"""

from ren.ir import Node, Op, Rules
from ren.ir.op import Monomial
from ren.passes.ring.step import Step
from ren.ring import Domain

RULES = Rules("lower_ops")


@RULES.on(Op.ROTATE)
def multiply_by_monomial(node: Node) -> Node:
    """The NTT of `X^k` holds `psi^(k * e(j))` in slot `j`, and products are entry by entry."""
    ring = node.known_ring
    table = Node(Op.TABLE, ring.dtype, (), Monomial(ring, node.arg % (2 * ring.n), node.device))
    return node.src[0] * table.as_ring(ring, Domain.NTT)


STEP = Step("lower-ops", RULES.name, RULES.rewrite)
