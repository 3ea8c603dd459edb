"""The control-flow graph of a region's blocks."""

from __future__ import annotations

from xdsl.ir import Block, Region


def successors(block: Block) -> list[Block]:
    """Those in the same region, which in valid IR is all of them."""
    last = block.last_op
    return [each for each in last.successors if each.parent is block.parent] if last else []


def reverse_postorder(region: Region) -> list[Block]:
    """The reachable blocks, each after those that dominate it."""
    entry = region.blocks[0]
    order, seen, stack = [], {entry}, [(entry, iter(successors(entry)))]
    while stack:
        block, remaining = stack[-1]
        following = next((each for each in remaining if each not in seen), None)
        if following is None:
            order.append(block)
            stack.pop()
        else:
            seen.add(following)
            stack.append((following, iter(successors(following))))
    return order[::-1]


class Dominance:
    """By the iteration of Cooper, Harvey and Kennedy; xdsl's own takes quadratic time."""

    def __init__(self, region: Region) -> None:
        order = reverse_postorder(region)
        self._number = {block: index for index, block in enumerate(order)}
        parent = self._immediate_dominators(order)
        # In a preorder of the tree, what a block dominates is one interval.
        self._size = [1] * len(order)
        for node in range(len(order) - 1, 0, -1):
            self._size[parent[node]] += self._size[node]
        self._start, free = [0] * len(order), [1] * len(order)
        for node in range(1, len(order)):
            self._start[node] = free[parent[node]]
            free[parent[node]] += self._size[node]
            free[node] = self._start[node] + 1

    def _immediate_dominators(self, order: list[Block]) -> dict[int, int]:
        predecessors: list[list[int]] = [[] for _ in order]
        for index, block in enumerate(order):
            for successor in successors(block):
                predecessors[self._number[successor]].append(index)
        parent, changed = {0: 0}, True
        while changed:
            changed = False
            for node in range(1, len(order)):
                common, *others = (each for each in reversed(predecessors[node]) if each in parent)
                for other in others:
                    while other != common:
                        other, common = min(other, common), parent[max(other, common)]
                changed |= parent.get(node) != common
                parent[node] = common
        return parent

    def dominates(self, first: Block, second: Block) -> bool:
        """Every block dominates one that cannot be reached."""
        if second not in self._number:
            return True
        if first not in self._number:
            return False
        above, below = self._number[first], self._number[second]
        return 0 <= self._start[below] - self._start[above] < self._size[above]
