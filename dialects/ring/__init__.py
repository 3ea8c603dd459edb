"""The `ring` dialect: the node graph as text, at every step."""

from xdsl.ir import Dialect

from ren.dialects.ring import element_ops, memory_ops, poly_ops
from ren.dialects.ring.syntax import RingOp
from ren.dialects.ring.types import BufferType, IntType, PolyType, RefType, TokenType

__all__ = ["PolyType", "Ring"]

OPS: list[type[RingOp]] = [
    op
    for module in (poly_ops, memory_ops, element_ops)
    for op in vars(module).values()
    if isinstance(op, type) and issubclass(op, RingOp) and hasattr(op, "name")
]

Ring = Dialect("ring", [*OPS], [PolyType, BufferType, IntType, RefType, TokenType])
