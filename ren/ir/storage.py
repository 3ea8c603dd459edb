"""Which nodes are memory, which look into it, and which need it."""

from __future__ import annotations

from ren.ir.node import Node
from ren.ir.op import (
    ARITHMETIC,
    RELABELLINGS,
    STORAGE,
    Argument,
    Label,
    Op,
    Operand,
    Scalar,
    Window,
)
from ren.ring import Domain
from ren.support.dtype import dtypes

_FIXING_DOMAINS = (Op.NTT, Op.INTT, Op.RESULT)
GIDX = Node(Op.GIDX, dtypes.integer)
_GATHERS = RELABELLINGS | {Op.AUTOMORPHISM, Op.SPREAD}
_CONVERSIONS = _GATHERS | {Op.NTT, Op.INTT, Op.RESCALE, Op.JOIN, Op.COPY}


def argument(
    position: int, label: Label, device: str | None, constant: bool = False, trace: object = None
) -> Node:
    """A function's poly argument."""
    ring, domain = label
    spec = Argument(position, ring.storage_size, device, constant, trace)
    return Node(Op.ARG, ring.dtype, (), spec).as_ring(ring, domain)


def scalar_node(value: Scalar) -> Node:
    return Node(Op.OPERAND if isinstance(value, Operand) else Op.CONST, dtypes.integer, (), value)


def is_stored(node: Node) -> bool:
    return node.base.op in STORAGE


def held_in(node: Node, domain: Domain) -> Node:
    """The same element, in a domain that no pass may change."""
    is_fixed = node.op in _FIXING_DOMAINS or is_stored(node)
    return node if is_fixed and node.domain is domain else node.to_domain(domain)


def is_pick(node: Node) -> bool:
    """A `TO_RING` that only selects limbs."""
    return node.op is Op.TO_RING and node.arg.ring.is_quotient_of(node.src[0].known_ring)


def is_lift(node: Node) -> bool:
    return node.op is Op.TO_RING and not is_pick(node)


def is_view(node: Node) -> bool:
    """A pick of a run of limbs, in their order."""
    return node.op is Op.TO_RING and node.view_offset is not None


def is_elementwise(node: Node) -> bool:
    """An op on polys that fuses into its user's kernel."""
    return (node.op in ARITHMETIC and node.ring is not None) or is_view(node)


def is_addressable(node: Node) -> bool:
    """Storage, or a view that will become a window on some."""
    while is_view(node):
        node = node.src[0]
    return is_stored(node)


def is_conversion(node: Node) -> bool:
    """An op that reads whole buffers and writes one, and so is a kernel by itself."""
    return node.op in _CONVERSIONS or (node.op is Op.TO_RING and node.view_offset is None)


def poly_sources(node: Node) -> tuple[Node, ...]:
    return node.src[:1] if node.op is Op.COPY else node.src


def window(view: Node, storage: Node) -> Node:
    """What the view-like `TO_RING` `view` is, once its source is `storage`."""
    ring, offset = view.known_ring, view.view_offset
    assert offset is not None and view.domain is not None
    part = storage.apply(Op.BUFFER_VIEW, arg=Window(ring.storage_size, offset))
    return part.as_ring(ring, view.domain)


def locate(stored: Node) -> tuple[Node, int]:
    """The whole storage under any labels, edges and windows, and the offset into it."""
    node, offset = stored.base, 0
    while node.op is Op.BUFFER_VIEW:
        node, offset = node.src[0].base, offset + node.arg.offset
    return node, offset


def bare(addressable: Node) -> Node:
    """The `BUFFER` or `BUFFER_VIEW` that holds a value, without labels or ordering edges."""
    node, offset = addressable, 0
    while (view_offset := node.view_offset) is not None:
        node, offset = node.src[0], offset + view_offset
    if node is addressable and node.base.op is not Op.BUFFER_VIEW:
        return node.base
    whole, start = locate(node)
    ring = addressable.ring
    size = ring.storage_size if ring else addressable.base.arg.size
    return whole.apply(Op.BUFFER_VIEW, arg=Window(size, start + offset))


def target_of(store: Node) -> Node:
    """The labelled storage that a `STORE` or `KERNEL` writes."""
    target = store.src[0]
    return target.src[0] if target.op is Op.INDEX else target


def viewed(node: Node) -> tuple[Node, int]:
    """The argument or result under any views, and how many bytes into it they start."""
    offset = 0
    while (start := node.view_offset) is not None:
        node, offset = node.src[0], offset + start * node.dtype.itemsize
    return node, offset


def is_known_automorphism(node: Node) -> bool:
    """One whose exponent is an operand has no index code, and stays a conversion."""
    return node.op is Op.AUTOMORPHISM and isinstance(node.arg, int)


def becomes(output: Node) -> Node:
    """The labelled buffer or window without its ordering edges; a constant stays itself."""
    if output.const_val is not None:
        return output
    assert output.domain is not None
    return bare(output).as_ring(output.known_ring, output.domain)
