"""A walk that costs a fraction of xdsl's, which passes each op up through nested generators."""

from __future__ import annotations

from xdsl.ir import Operation


def ops_in(root: Operation) -> list[Operation]:
    """All that is nested in `root`, each op before its own contents."""
    found: list[Operation] = []
    for region in root.regions:
        for block in region.blocks:
            op = block.first_op
            while op is not None:
                found.append(op)
                if op.regions:
                    found += ops_in(op)
                op = op.next_op
    return found
