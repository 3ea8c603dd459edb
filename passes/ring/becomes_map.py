"""becomes-map: record which storage each output becomes.

Needs: outputs are stored (lower-stores has run).
Leaves: the graph as it was. In text, each stored result has a `ring.becomes`.
"""

from __future__ import annotations

from ren.passes.ring.step import Step

STEP = Step("becomes-map", "becomes_map", lambda root, _observer: root, needs="lower-stores")
