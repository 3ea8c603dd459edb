"""lower-constants: spell out the words of each constant poly.

Needs: reductions are placed (lower-ring has run).
Leaves: a constant that a store reads is an expression in the element number.
"""

from ren.ir import Node, Op, Rules
from ren.ir.op import READERS, Scalar
from ren.ir.storage import GIDX, scalar_node
from ren.passes.ring.step import Step
from ren.ring import Domain
from ren.support.dtype import dtypes

RULES = Rules("lower_const")


def residue_of(value: Scalar) -> Node:
    """The exact integer modulo the element's prime; it is never cut to a word first."""
    return scalar_node(value).apply(Op.MOD_REDUCE)


def is_first_coefficient(n: int) -> Node:
    return GIDX.binary(Op.AND, n - 1).binary(Op.CMPEQ, 0)


def _words(operand: Node) -> Node:
    if operand.op is not Op.AS_RING or (value := operand.const_val) is None:
        return operand
    ring, domain = operand.arg
    words = residue_of(value)
    if domain is Domain.COEFF:
        words = Node(Op.WHERE, dtypes.integer, (is_first_coefficient(ring.n), words, residue_of(0)))
    return words.as_ring(ring, domain)


@RULES.on(*READERS)
def spell_out_operands(node: Node) -> Node:
    """A constant takes its value at every root, and has only a coefficient 0."""
    return node.with_src(*map(_words, node.src))


STEP = Step("lower-constants", RULES.name, RULES.rewrite, needs="lower-ring")
