"""Finding the compiled program for a lazy graph, by the graph's structure."""

from __future__ import annotations

from collections.abc import Callable, Container, Sequence
from typing import NamedTuple
from weakref import ref

from ren.device import Buffer, Executable
from ren.engine.compilation import compile_for
from ren.ir import Node, Op
from ren.ir.function import Function
from ren.ir.storage import argument
from ren.support.recent import Recent

MAX_PROGRAMS = 128
_LABEL, _BUFFER = Op.AS_RING, Op.BUFFER  # Looking a member up takes as long as a call.


class Outline(NamedTuple):
    """A lazy graph, down to the stored polys that it reads."""

    roots: Sequence[Node]
    inputs: list[Node]
    inner: list[Node]
    """The other nodes, each after its sources."""
    structure: tuple[object, ...]
    """Equal for graphs that differ only in their inputs' words. It holds no buffer."""

    @staticmethod
    def of(roots: Sequence[Node]) -> Outline:
        """Every call of a jitted function comes here, so it is one loop that numbers as it goes."""
        inputs: list[Node] = []
        inner: list[Node] = []
        structure: list[object] = []
        numbers: dict[Node, int] = {}
        pending = list(reversed(roots))
        while pending:
            node = pending[-1]
            if node not in numbers:
                op, sources = node.op, node.src
                if op is _LABEL and (sources[0].op is _BUFFER or node.buffer):
                    inputs.append(node)
                    structure.append(node.facts)
                elif missing := [source for source in sources[::-1] if source not in numbers]:
                    pending += missing
                    continue
                else:
                    inner.append(node)
                    structure.append((op, node.arg, *map(numbers.__getitem__, sources)))
                numbers[node] = len(numbers)
            pending.pop()
        return Outline(roots, inputs, inner, (*structure, *map(numbers.__getitem__, roots)))

    def function(
        self, name: str, constant: Container[int] = (), given: Sequence[Node] = ()
    ) -> Function:
        """Its arguments are those `given`, and then one for each input."""
        known = {arg.base for arg in given}
        if any(node.op is Op.ARG and node not in known for node in self.inner):
            raise RuntimeError("this poly was made by ren.export, and has no value outside it")
        args = {
            node: argument(len(given) + place, node.arg, node.device, place in constant)
            for place, node in enumerate(self.inputs)
        }
        return Function(name, (*given, *args.values()), Node.sink(*self.roots).substitute(args))


class _Compiled(NamedTuple):
    executable: list[Executable]
    """It is emptied when a constant goes, since what was computed from that is no longer needed."""
    constants: dict[int, Callable[[], Buffer | None]]


class Programs:
    """An input counts as a constant until it is seen to change. Work on those is done once."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._known: Recent[object, list[_Compiled]] = Recent(MAX_PROGRAMS)

    def executable(
        self,
        outline: Outline,
        device: str,
        buffers: list[Buffer],
        varying: Container[Buffer] | None,
    ) -> Executable:
        """`varying` are the buffers that are expected to change; with `None`, all are."""
        latest = self._known.get((device, outline.structure), list)
        if latest:
            (executables, constants) = latest[0]
            same = (place for place, known in constants.items() if known() is buffers[place])
            constant = [] if varying is None else list(same)
            if len(constant) == len(constants):
                for executable in executables:
                    return executable
        elif varying is None:
            constant = []
        else:
            constant = [place for place, buffer in enumerate(buffers) if buffer not in varying]
        executable = compile_for(device, outline.function(self._name, set(constant)))
        cell = [executable]
        latest[:] = [
            _Compiled(cell, {at: ref(buffers[at], lambda _: cell.clear()) for at in constant})
        ]
        return executable
