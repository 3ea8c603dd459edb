"""Which blocks of a region dominate which."""

from __future__ import annotations

from collections.abc import Iterator

from xdsl.ir import Block, Region


def successors(block: Block) -> list[Block]:
    """The blocks of the same region that `block` may branch to."""
    last = block.last_op
    return [target for target in last.successors if target.parent is block.parent] if last else []


def reverse_postorder(region: Region) -> list[Block]:
    """The reachable blocks, each after all that dominate it."""
    entry = region.first_block
    if entry is None:
        return []
    order: list[Block] = []
    seen = {entry}
    path = [(entry, reversed(successors(entry)))]
    while path:
        block, targets = path[-1]
        target = next((target for target in targets if target not in seen), None)
        if target is None:
            order.append(block)
            path.pop()
        else:
            seen.add(target)
            path.append((target, reversed(successors(target))))
    return order[::-1]


def _immediate_dominators(order: list[Block]) -> dict[int, int]:
    """The iteration of Cooper, Harvey and Kennedy, on positions in reverse postorder."""
    position = {block: index for index, block in enumerate(order)}
    predecessors: list[list[int]] = [[] for _ in order]
    for index, block in enumerate(order):
        for target in successors(block):
            predecessors[position[target]].append(index)

    dominator = {0: 0}
    changed = True
    while changed:
        changed = False
        for index in range(1, len(order)):
            common, *others = (known for known in predecessors[index] if known in dominator)
            for other in others:
                while common != other:
                    common, other = min(common, other), dominator[max(common, other)]
            changed |= dominator.get(index) != common
            dominator[index] = common
    return dominator


def dominator_walk(region: Region) -> Iterator[tuple[Block, bool]]:
    """Visit the reachable blocks depth first along the dominator tree.

    A block comes twice: with True before the blocks that it dominates, with False after them.
    """
    order = reverse_postorder(region)
    if not order:
        return
    dominated: list[list[int]] = [[] for _ in order]
    for index, dominator in _immediate_dominators(order).items():
        if index:
            dominated[dominator].append(index)
    pending = [(0, True)]
    while pending:
        index, entering = pending.pop()
        yield order[index], entering
        if entering:
            pending.append((index, False))
            pending.extend((child, True) for child in reversed(dominated[index]))
