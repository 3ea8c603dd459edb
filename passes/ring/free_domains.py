"""free-domains: forget the transforms that were written, so that they can be placed anew.

Needs: nothing.
Leaves: a transform only as an output, where it names the domain that is wanted. A product with
a constant is a SCALE, which works in either domain.
"""

from __future__ import annotations

from ren.ir import Node, Op
from ren.ir.op import TRANSFORMS
from ren.ir.rewrite import Observer
from ren.passes.ring.survey import optimizing_step, rebuild, scaled


def _with_domain_of(output: Node, value: Node) -> Node:
    """A transform names the output's domain even from under a copy, which keeps its words."""
    while output.op is Op.CONTIGUOUS or output.op is Op.COPY:
        output = output.src[0]
    return output.with_src(value) if output.op in TRANSFORMS else value


def without_transform(node: Node, new: dict[Node, Node]) -> Node | None:
    """A transform changes only how an element is held, and inject-domains can add it back."""
    if node.op in TRANSFORMS:
        return new[node.src[0]]
    if node.op is Op.MUL and node.ring and (factor := node.src[1].const_val) is not None:
        return scaled(new[node.src[0]], factor)
    if node.op is Op.SINK:
        return node.with_src(*[_with_domain_of(output, new[output]) for output in node.src])
    return None


def free_domains(nodes: list[Node], observer: Observer | None) -> Node:
    return rebuild(nodes, without_transform, observer)


STEP = optimizing_step("free-domains", free_domains)
