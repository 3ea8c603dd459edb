"""A graph with a name and arguments: the unit of compilation."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256

from ren.errors import Diagnostic, Location, RenError
from ren.ir.node import Node
from ren.ir.op import Label, Op
from ren.ir.rewrite import Observer


@dataclass(frozen=True)
class Function:
    name: str
    args: tuple[Node, ...]
    """Labelled `ARG` nodes, in order of position. The graph need not use them all."""
    root: Node
    places: Mapping[Node, Location | None] = field(default_factory=dict, compare=False)
    """If it came from text: where each store and kernel is, and for `root`, where it is itself."""

    @property
    def inputs(self) -> tuple[Label, ...]:
        return tuple(arg.arg for arg in self.args)

    @cached_property
    def calls(self) -> list[Node]:
        """Its `CALL` nodes, each after those that it depends on."""
        return [node for node in self.root.toposort() if node.op is Op.CALL]

    @property
    def device(self) -> str | None:
        """The first that an argument names."""
        return next((arg.device for arg in self.args if arg.device), None)

    def error_at(self, node: Node, message: str) -> RenError:
        return RenError(Diagnostic(message, self.places.get(node) or self.places.get(self.root)))

    def with_root(self, root: Node) -> Function:
        return Function(self.name, self.args, root, {root: self.places.get(self.root)})

    def rewritten(
        self, step: Callable[[Node, Observer | None], Node], observer: Observer | None = None
    ) -> Function:
        return Function(self.name, self.args, step(self.root, observer), self.places)

    @cached_property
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
