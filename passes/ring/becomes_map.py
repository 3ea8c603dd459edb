"""becomes-map: record which storage each output becomes.

Needs: outputs are stored (lower-stores has run).
Leaves: the graph as it was. In text, each stored result has a `ring.becomes`.
"""

from __future__ import annotations

from ren.ir import Node
from ren.ir.storage import bare
from ren.passes.ring.step import Step


def becomes(output: Node) -> Node:
    """The labelled buffer or window without its ordering edges; a constant stays itself."""
    if output.const_val is not None:
        return output
    assert output.domain is not None
    return bare(output).as_ring(output.known_ring, output.domain)


STEP = Step("becomes-map", "becomes_map", lambda root, _observer: root, needs="lower-stores")
