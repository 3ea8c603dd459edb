"""Rewriting a graph with rules until none applies."""

from __future__ import annotations

from collections.abc import Callable

from ren.ir.node import Node
from ren.ir.op import Op

Rule = Callable[[Node], Node | None]
"""Gives a node's replacement, or `None` (or the node itself) to leave it."""
Observer = Callable[[Node, Node], None]
"""Is told of each replacement: before, after."""


class Rules:
    """A named table of rules. For one op they are tried in the order of their definition."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._by_op: dict[Op, list[Rule]] = {}

    def on(self, *ops: Op) -> Callable[[Rule], Rule]:
        def register(rule: Rule) -> Rule:
            for op in ops:
                self._by_op.setdefault(op, []).append(rule)
            return rule

        return register

    def __call__(self, node: Node) -> Node | None:
        for rule in self._by_op.get(node.op, ()):
            if (result := rule(node)) is not None and result is not node:
                return result
        return None

    def rewrite(self, root: Node, observer: Observer | None = None) -> Node:
        return rewrite(root, self, observer)


def rewrite(
    root: Node, rule: Rule, observer: Observer | None = None, *, root_first: bool = False
) -> Node:
    """Visit each node once: its sources, then `rule` on the rebuilt node, then any result.

    With `root_first`, `rule` sees each node before its sources instead.
    """
    final: dict[Node, Node] = {}
    open_nodes: set[Node] = set()
    # Beside each node: None to enter it, itself to rebuild it, or else what it became.
    stack: list[tuple[Node, Node | None]] = [(root, None)]
    while stack:
        node, successor = stack.pop()
        if successor is None:
            if node in final:
                continue
            if node in open_nodes:
                raise RuntimeError(f"the rules rewrite {node!r} in a cycle")
            open_nodes.add(node)
            subject, result = node, rule(node) if root_first else None
            if result is None or result is node:
                stack.append((node, node))
                for source in reversed(node.src):
                    if source not in final:
                        stack.append((source, None))
                continue
        else:
            if successor is node:
                subject = node.with_src(*[final[source] for source in node.src])
                result = None if root_first or subject in final else rule(subject)
            else:
                subject, result = successor, None
            if result is None or result is subject:
                final[node] = outcome = final.setdefault(subject, subject)
                if observer and outcome is not node:
                    observer(node, outcome)
                continue
        if observer:
            _report_wraps(subject, result, observer)
        if result is node:
            raise RuntimeError(f"the rules rewrite {node!r} in a cycle")
        stack += (node, result), (result, None)
    return final[root]


def _report_wraps(before: Node, after: Node, observer: Observer) -> None:
    if len(before.src) == len(after.src):
        for old, new in zip(before.src, after.src, strict=True):
            if old in new.src:
                observer(old, new)
