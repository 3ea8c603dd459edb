"""simplify: algebra, ring rules, constants and copies.

Needs: the operands of arithmetic agree on their ring.
Leaves: no rule here applies, and commutative operands are in their canonical order.
"""

from __future__ import annotations

from ren.ir import Node, Op, Rules
from ren.ir.op import Label, Operand
from ren.ir.rewrite import Observer, rewrite
from ren.ir.storage import is_pick, is_stored
from ren.passes.ring.algebra import ALGEBRA, constant
from ren.passes.ring.operand_order import OperandOrder
from ren.passes.ring.step import Step
from ren.ring import Residue
from ren.support.modular import balanced

RULES = Rules("simplify")


@RULES.on(Op.NTT, Op.INTT, Op.AUTOMORPHISM, Op.SPREAD, Op.CONTIGUOUS)
def keep_constant(node: Node) -> Node | None:
    """A constant polynomial is the same in both domains, and has no `X` to replace."""
    value = node.src[0].const_val
    return None if value is None else node.constant_like(value)


@RULES.on(Op.TO_RING)
def convert_constant(node: Node) -> Node | None:
    (source,) = node.src
    if (value := source.const_val) is None:
        return None
    q = source.known_ring.q
    return constant(node, balanced(value, q) if node.arg.residue is Residue.BALANCED else value % q)


@RULES.on(Op.RESCALE)
def rescale_constant(node: Node) -> Node | None:
    """`Q` is odd, so no quotient lies half way between two integers."""
    (source,) = node.src
    if (value := source.const_val) is None:
        return None
    q = source.known_ring.q
    return constant(node, (value % q * node.arg.q + q // 2) // q)


@RULES.on(Op.TO_RING, Op.RESCALE)
def drop_conversion_to_same_ring(node: Node) -> Node | None:
    return node.src[0] if node.src[0].ring is node.ring else None


@RULES.on(Op.TO_RING)
def merge_views(node: Node) -> Node | None:
    """Picking limbs twice is picking once. A drop and then a lift loses data, and stays."""
    (inner,) = node.src
    return inner.src[0].to_ring(node.known_ring) if is_pick(inner) and is_pick(node) else None


@RULES.on(Op.AS_RING)
def merge_labels(node: Node) -> Node | None:
    (inner,) = node.src
    if inner.op is Op.AS_RING:
        return inner.as_ring(*node.arg)
    if inner.ring is None or is_stored(inner):
        return None
    if Label(inner.known_ring, node.arg.domain) != node.arg or inner.domain is not node.domain:
        # The steps choose a computed value's domain, so its words are not the user's to read.
        raise ValueError("only storage and constants can be relabelled; realize the value first")
    return inner.to_domain(node.arg.domain)


@RULES.on(Op.ROTATE)
def merge_rotations(node: Node) -> Node | None:
    """`X^n = -1`, so exponents count modulo `2n`."""
    (inner,), n = node.src, node.known_ring.n
    exponent = node.arg % (2 * n)
    if inner.op is Op.ROTATE:
        return inner.replace(arg=(exponent + inner.arg) % (2 * n))
    if exponent == 0 or inner.const_val == 0:
        return inner
    return -inner if exponent == n else node.replace(arg=exponent)


@RULES.on(Op.AUTOMORPHISM)
def merge_automorphisms(node: Node) -> Node | None:
    (inner,), period = node.src, 2 * node.known_ring.n
    if isinstance(node.arg, Operand):
        return None
    if inner.op is Op.AUTOMORPHISM and not isinstance(inner.arg, Operand):
        return inner.replace(arg=node.arg * inner.arg % period)
    return inner if node.arg % period == 1 else node.replace(arg=node.arg % period)


@RULES.on(Op.COPY)
def shorten_copies(node: Node) -> Node | None:
    source, device = node.src
    if source.op is Op.COPY:
        return node.with_src(source.src[0], device)
    return source if source.device == device.arg else None


def simplify(root: Node, observer: Observer | None = None) -> Node:
    order = OperandOrder()

    def first_rule(node: Node) -> Node | None:
        # Arithmetic with no ring is a kernel's integer code, which is not ours to touch.
        return (node.ring and (RULES(node) or ALGEBRA(node))) or order(node)

    return rewrite(root, first_rule, observer)


STEP = Step("simplify", RULES.name, simplify)
