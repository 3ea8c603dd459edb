"""buffer-views: make a run of a stored poly's limbs a window on the same memory.

Needs: it is known what is stored (lower-stores has run).
Leaves: no view-like TO_RING directly on storage.
"""

from ren.ir import Node, Op, Rules
from ren.ir.storage import is_stored, is_view, window
from ren.passes.ring.step import Step

RULES = Rules("buffer_views")


@RULES.on(Op.TO_RING)
def look_into_storage(node: Node) -> Node | None:
    """Limbs lie one after another. The window keeps its source, and so the ordering edge."""
    (source,) = node.src
    return window(node, source) if is_view(node) and is_stored(source) else None


STEP = Step("buffer-views", RULES.name, RULES.rewrite, needs="lower-stores")
