"""Removing the blocks that cannot run, and the ops that no effect or terminator depends on.

xdsl's own takes the successors of an unregistered terminator for unreachable.
"""

from __future__ import annotations

from collections.abc import Iterator

from xdsl.ir import Operation, Region
from xdsl.transforms.dead_code_elimination import would_be_trivially_dead

from ren.dialects.dominance import reverse_postorder


def remove_dead_code(region: Region) -> bool:
    """Whether there was any."""
    found = drop_unreachable(region)
    live: set[Operation] = set()
    pending = list(_needed_in(region))
    while pending:
        if (op := pending.pop()) not in live:
            live.add(op)
            pending += (value.owner for value in op.operands if isinstance(value.owner, Operation))
            pending += (each for inner in op.regions for each in _needed_in(inner))
    for op in [op for op in region.walk() if op not in live]:
        if op.parent is not None and (op.parent.parent is region or op.parent_op() in live):
            op.parent.detach_op(op).drop_all_references()
            found = True
    return found


def drop_unreachable(root: Region) -> bool:
    found = False
    regions = [root]
    for region in regions:
        if region.first_block is not region.last_block:
            reachable = set(reverse_postorder(region))
            for block in [block for block in region.blocks if block not in reachable]:
                region.detach_block(block).drop_all_references()
                found = True
        regions += (inner for block in region.blocks for op in block.ops for inner in op.regions)
    return found


def _needed_in(region: Region) -> Iterator[Operation]:
    """What must stay, if the op around it does."""
    for block in region.blocks:
        yield from (op for op in block.ops if not would_be_trivially_dead(op))
