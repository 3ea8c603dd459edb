"""A graph with a name and arguments: the unit of compilation."""

from __future__ import annotations

from dataclasses import dataclass
from hashlib import sha256

from ren.ir.node import Node
from ren.ir.op import Label, Op


@dataclass(frozen=True)
class Function:
    name: str
    args: tuple[Node, ...]
    """Labelled `ARG` nodes, in order of position. The graph need not use them all."""
    root: Node

    @property
    def inputs(self) -> tuple[Label, ...]:
        return tuple(arg.arg for arg in self.args)

    def digest(self) -> str:
        """Equal for two functions only if they are the same computation, in any process."""
        return _digest(Node.sink(*self.args, self.root))


def _digest(root: Node) -> str:
    numbers: dict[Node, int] = {}
    state = sha256()
    for node in root.toposort():
        numbers[node] = len(numbers)
        arg = _digest(node.arg) if node.op is Op.KERNEL else node.arg
        arg = hex(arg) if isinstance(arg, int) else arg
        sources = [numbers[source] for source in node.src]
        state.update(f"{node.op.name} {node.dtype.name} {sources} {arg!r}\n".encode())
    return state.hexdigest()
