"""Walks over directed graphs whose nodes are 0 to n - 1. None of them recurses."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from heapq import heappop, heappush


def topological_order(successors: Sequence[Sequence[int]]) -> list[int]:
    """The lexicographically least one. Nodes on or behind a cycle are left out."""
    waiting = [0] * len(successors)
    for targets in successors:
        for target in targets:
            waiting[target] += 1
    ready = [node for node, count in enumerate(waiting) if count == 0]
    order = []
    while ready:
        order.append(node := heappop(ready))
        for target in successors[node]:
            waiting[target] -= 1
            if waiting[target] == 0:
                heappush(ready, target)
    return order


def cycle_among(nodes: set[int], links: Iterable[tuple[int, int]]) -> list[int]:
    """A cycle, from its least node, given nodes that each have a predecessor among `nodes`."""
    before = {target: source for source, target in links if source in nodes}
    visited: dict[int, int] = {}
    node = min(nodes)
    while node not in visited:
        visited[node] = len(visited)
        node = before[node]
    cycle = list(visited)[visited[node] :][::-1]
    first = cycle.index(min(cycle))
    return cycle[first:] + cycle[:first]


def post_order(
    roots: Iterable[int], neighbours: Sequence[Sequence[int]], seen: set[int]
) -> Iterator[int]:
    """The nodes reachable from `roots` and not yet `seen`, each after its neighbours."""
    stack = [(-1, iter(roots))]
    while stack:
        node, rest = stack[-1]
        if (found := next((other for other in rest if other not in seen), None)) is not None:
            seen.add(found)
            stack.append((found, iter(neighbours[found])))
        else:
            stack.pop()
            if stack:
                yield node


def strong_components(size: int, links: Iterable[Sequence[int]]) -> list[int]:
    """Each node's component, numbered so that no link (source, target, ...) leads backwards."""
    forward: list[list[int]] = [[] for _ in range(size)]
    backward: list[list[int]] = [[] for _ in range(size)]
    for source, target, *_ in links:
        forward[source].append(target)
        backward[target].append(source)
    component = [0] * size
    seen: set[int] = set()
    for number, root in enumerate(reversed(list(post_order(range(size), forward, set())))):
        if root not in seen:
            for node in post_order([root], backward, seen):
                component[node] = number
    return component
