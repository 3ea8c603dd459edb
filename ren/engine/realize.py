"""Computing lazy graphs, and remembering the results for other graphs that share them."""

from __future__ import annotations

from collections.abc import Container, Iterable, Sequence
from typing import Any
from weakref import WeakKeyDictionary, WeakSet, ref

from ren.device import Buffer, Device, Executable
from ren.engine.programs import Outline, Programs
from ren.ir import Node, Op
from ren.ir.op import Label
from ren.ir.storage import is_pick, is_stored, locate


class _Results:
    def __init__(self) -> None:
        self.storage: WeakKeyDictionary[Node, Node] = WeakKeyDictionary()
        """An entry lasts as long as some graph still holds the lazy node."""
        self.generation = 0
        self.holders: WeakKeyDictionary[Node, list[ref[Any]]] = WeakKeyDictionary()
        """For each lazy node, the polys that a user was given for it."""
        self.passed: WeakSet[Node] = WeakSet()
        """Those of them that were computed on the way to something else, and not kept."""

    def hold(self, node: Node, poly: object) -> None:
        polys = self.holders.setdefault(node, [])
        if len(polys) & (len(polys) - 1) == 0:  # Seldom enough to cost nothing on average.
            polys[:] = {id(held): each for each in polys if (held := each()) is not None}.values()
        polys.append(ref(poly))

    def is_held(self, node: Node) -> bool:
        return any(poly() is not None for poly in self.holders.get(node, ()))


Held = dict[Node, Node]
"""Values on the way to a graph's roots that a user can still ask for, and that take work: each as
the user has it, and as it reads what has been computed since."""
RESULTS = _Results()
_PROGRAMS = Programs("realize")


def stored_node(buffer: Buffer, label: Label) -> Node:
    return Node(Op.BUFFER, buffer.dtype, (), buffer).as_ring(*label)


def up_to_date(node: Node) -> Node:
    """The graph, reading from their buffers the values that have been computed since."""
    return node.substitute(RESULTS.storage) if RESULTS.storage else node


def run(executable: Executable, device: str, inputs: Iterable[Buffer]) -> list[Buffer]:
    """The outputs, in fresh buffers."""
    allocate = Device.open(device).allocate
    outputs, buffers = [], []
    for ring, _ in executable.outputs:
        outputs.append(memory := allocate(ring.storage_size, ring.dtype))
        buffers.append(Buffer(device, ring.storage_size, ring.dtype, memory))
    given = [(b.device == device and b.memory) or on_device(b, device).filled() for b in inputs]
    executable(given, outputs)
    return buffers


def on_device(buffer: Buffer, device: str) -> Buffer:
    return (
        buffer if buffer.device == device else Buffer.holding(buffer.read(), buffer.dtype, device)
    )


def buffer_of(stored: Node) -> Buffer:
    """A buffer with just the words of a labelled buffer or window."""
    whole, offset = (stored.src[0], 0) if stored.src[0].op is Op.BUFFER else locate(stored)
    buffer: Buffer = whole.arg
    size = stored.arg.ring.storage_size
    if buffer.memory is None or buffer.device is None:
        raise ValueError("a poly reads a buffer that holds no data")
    if not 0 <= offset <= buffer.size - size or buffer.dtype is not stored.dtype:
        raise ValueError(f"{buffer} does not hold the words of {stored.ring}")
    if buffer.size == size:
        return buffer
    return Buffer.holding(buffer.read()[offset : offset + size], buffer.dtype, buffer.device)


def compute(
    outline: Outline,
    device: str,
    programs: Programs = _PROGRAMS,
    varying: Container[Buffer] | None = None,
) -> list[Node]:
    """Storage on `device` for each root, from one program."""
    buffers = list(map(buffer_of, outline.inputs))
    executable = programs.executable(outline, device, buffers, varying)
    return list(map(stored_node, run(executable, device, buffers), executable.outputs))


def _is_selection(node: Node) -> bool:
    while is_pick(node):
        node = node.src[0]
    return is_stored(node)


def _worth_keeping(outline: Outline, held: Held) -> Held:
    """The held values whose work is now done a second time. Keeping them ends that: a loop that
    reads something of its state at each step would otherwise redo its whole history."""
    if not held:
        return held
    repeated = {now for node, now in held.items() if node in RESULTS.passed}
    for node in outline.inner:
        if node in RESULTS.passed or not repeated.isdisjoint(node.src):
            repeated.add(node)
    RESULTS.passed.update(held)
    return {node: now for node, now in held.items() if now in repeated}


def realize(
    nodes: Sequence[Node], programs: Programs = _PROGRAMS, varying: Container[Buffer] | None = None
) -> dict[Node, Node]:
    """Storage for each of these nodes, which have devices, and for others that are worth keeping.

    With `varying`, the graph is to come again, so what it reads of older lazy polys goes first.
    """
    done: dict[Node, Node] = {}
    outline, held = _current(nodes)
    if varying is not None and held:
        done = realize(list(held))
        outline, held = _current(nodes)
    if kept := _worth_keeping(outline, held):
        nodes, outline = [*nodes, *kept], Outline.of([*outline.roots, *kept.values()])
    done.update(zip(nodes, _stored(outline, programs, varying), strict=True))
    for node, stored in done.items():
        if node is not stored:
            RESULTS.storage[node] = stored
    RESULTS.generation += 1
    return done


def _current(nodes: Sequence[Node]) -> tuple[Outline, Held]:
    """What is left to compute."""
    outline = Outline.of(nodes)
    held = now = list(filter(RESULTS.is_held, outline.inner)) if RESULTS.holders else []
    if RESULTS.storage and any(map(RESULTS.storage.__contains__, outline.inner)):
        updated = up_to_date(Node.sink(*nodes, *held)).src
        outline, now = Outline.of(updated[: len(nodes)]), list(updated[len(nodes) :])
    on_the_way = set(outline.inner).difference(outline.roots) if held else ()
    return outline, {
        node: current
        for node, current in zip(held, now, strict=True)
        if current in on_the_way and current.device and not _is_selection(current)
    }


def _stored(outline: Outline, programs: Programs, varying: Container[Buffer] | None) -> list[Node]:
    done: dict[Node, Node] = {}
    for copy in [node for node in outline.inner if node.op is Op.COPY]:
        # Each device computes its own part of the graph.
        source, target = copy.src[0].substitute(done), copy.src[1].arg
        if not source.is_realized():
            (source,) = compute(Outline.of([source]), source.device or target)
        done[copy] = stored_node(on_device(buffer_of(source), target), source.arg)
    outputs = Node.sink(*outline.roots).substitute(done).src if done else outline.roots
    groups: dict[str | None, list[Node]] = {}
    for node in dict.fromkeys(outputs):
        if not node.is_realized():
            groups.setdefault(node.device, []).append(node)
    for device, group in groups.items():
        part = outline if group == outline.roots else Outline.of(group)
        results = compute(part, Device.resolve(device), programs, varying)
        done.update(zip(group, results, strict=True))
    return [done.get(node, node) for node in outputs]
