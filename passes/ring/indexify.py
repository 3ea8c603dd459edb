"""indexify: rewrite work on whole polys as work on element `GIDX`.

Needs: constants and windows are explicit (lower-constants and buffer-views have run).
Leaves: a store holds integer code, or one conversion of whole buffers.
"""

from __future__ import annotations

from ren.ir import Node, Op, Rules
from ren.ir.storage import GIDX, is_conversion, is_known_automorphism, is_stored
from ren.ir.walk import postorder
from ren.passes.ring.lower_constants import residue_of
from ren.passes.ring.step import Step
from ren.ring import Domain
from ren.support.dtype import dtypes

RULES = Rules("indexify")
_Read = tuple[Node, int]
"""A poly, and how far from `GIDX` the element that is wanted of it lies."""


def _operands(read: _Read) -> list[_Read]:
    node, offset = read
    if node.op is Op.AS_RING or node.op is Op.AFTER:
        return []
    return [(source, offset + (node.view_offset or 0)) for source in node.src]


def _element(value: Node) -> Node:
    code: dict[_Read, Node] = {}
    for read in postorder([(value, 0)], _operands):
        node, offset = read
        operands = [code[operand] for operand in _operands(read)]
        if is_stored(node):
            code[read] = node.index(GIDX + offset if offset else GIDX).load()
        elif not operands:
            code[read] = node.base
        elif node.op is Op.TO_RING:
            code[read] = operands[0]
        elif node.op is Op.SCALE:
            code[read] = operands[0] * residue_of(node.arg)
        else:
            code[read] = Node(node.op, dtypes.integer, operands)
    return code[value, 0]


def permuted_store(target: Node, source: Node, n: int, domain: Domain, k: int) -> Node:
    """The automorphism `X -> X^k`, as a store of each element to where it goes."""
    bits = n.bit_length() - 1
    limb, entry = GIDX.binary(Op.SHR, bits).binary(Op.SHL, bits), GIDX.binary(Op.AND, n - 1)
    value = source.index(GIDX).load()
    if domain is Domain.COEFF:
        exponent = (entry * (k % (2 * n))).binary(Op.MOD, 2 * n)
        place = exponent.binary(Op.AND, n - 1)
        wrapped = (-value).apply(Op.MOD_REDUCE)
        value = exponent.binary(Op.CMPLT, n).apply(Op.WHERE, value, wrapped)
    else:
        # Slot j holds the value at psi^e(j), which the result takes at psi^(e(j) / k).
        exponent = entry.apply(Op.BITREVERSE, arg=bits) * 2 + 1
        moved = (exponent * pow(k, -1, 2 * n)).binary(Op.MOD, 2 * n)
        place = moved.binary(Op.IDIV, 2).apply(Op.BITREVERSE, arg=bits)
    return target.index(limb + place).store(value)


@RULES.on(Op.STORE)
def index_store(node: Node) -> Node | None:
    target, value = node.src
    if target.op is Op.INDEX:
        return None
    if is_known_automorphism(value):
        assert value.domain is not None
        return permuted_store(target, value.src[0], value.known_ring.n, value.domain, value.arg)
    return None if is_conversion(value) else target.index(GIDX).store(_element(value))


STEP = Step("indexify", RULES.name, RULES.rewrite, needs="buffer-views")
