"""The graph of interned nodes that the ring steps rewrite."""

from ren.ir.node import Node
from ren.ir.op import Op
from ren.ir.rewrite import Rules

__all__ = ["Node", "Op", "Rules"]
