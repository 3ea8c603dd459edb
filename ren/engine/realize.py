"""Computing lazy graphs, and remembering the results for other graphs that share them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import lru_cache
from weakref import WeakKeyDictionary

from ren.device import Buffer, Device, Executable
from ren.engine.compilation import compile_for
from ren.ir import Node, Op
from ren.ir.function import Function
from ren.ir.op import Label
from ren.ir.storage import argument, locate
from ren.ir.walk import postorder


class _Results:
    """An entry lasts as long as some graph still holds the lazy node."""

    def __init__(self) -> None:
        self.storage: WeakKeyDictionary[Node, Node] = WeakKeyDictionary()
        self.generation = 0


RESULTS = _Results()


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
    executable([on_device(buffer, device).filled() for buffer in inputs], outputs)
    return buffers


def on_device(buffer: Buffer, device: str) -> Buffer:
    return (
        buffer if buffer.device == device else Buffer.holding(buffer.read(), buffer.dtype, device)
    )


def buffer_of(stored: Node) -> Buffer:
    """A buffer with just the words of a labelled buffer or window."""
    whole, offset = locate(stored)
    buffer: Buffer = whole.arg
    size = stored.known_ring.storage_size
    if buffer.memory is None or buffer.device is None:
        raise ValueError("a poly reads a buffer that holds no data")
    if not 0 <= offset <= buffer.size - size or buffer.dtype is not stored.dtype:
        raise ValueError(f"{buffer} does not hold the words of {stored.ring}")
    if buffer.size == size:
        return buffer
    return Buffer.holding(buffer.read()[offset : offset + size], buffer.dtype, buffer.device)


def with_arguments(
    root: Node, given: Sequence[Node] = (), *, constant: bool = False
) -> tuple[Node, tuple[Node, ...], list[Buffer]]:
    """The graph with an argument for each buffer it reads, all its arguments, and those buffers."""

    def is_input(node: Node) -> bool:
        return node.op is Op.AS_RING and node.buffer is not None

    nodes = postorder([root], lambda node: () if is_input(node) else node.src)
    known = {arg.base for arg in given}
    if any(node.op is Op.ARG and node not in known for node in nodes):
        raise RuntimeError("this poly was made while tracing a function, and has no value outside")
    args = {
        node: argument(position, node.arg, node.device, constant)
        for position, node in enumerate(filter(is_input, nodes), start=len(given))
    }
    return root.substitute(args), (*given, *args.values()), list(map(buffer_of, args))


_executable = lru_cache(maxsize=128)(compile_for)


def compute(nodes: Sequence[Node], device: str) -> list[Node]:
    """Storage on `device` for each node, from one program."""
    root, args, buffers = with_arguments(Node.sink(*nodes))
    executable = _executable(device, Function("realize", args, root))
    return list(map(stored_node, run(executable, device, buffers), executable.outputs))


def realize(nodes: Sequence[Node]) -> list[Node]:
    """Storage for each node that has a device; the others stay as they are."""
    root = up_to_date(Node.sink(*nodes))
    copies = [node for node in root.toposort() if node.op is Op.COPY]
    done: dict[Node, Node] = {}
    for copy in copies:
        # Each device computes its own part of the graph.
        source, target = copy.src[0].substitute(done), copy.src[1].arg
        if not source.is_realized():
            (source,) = compute([source], source.device or target)
        done[copy] = stored_node(on_device(buffer_of(source), target), source.arg)
    outputs = root.substitute(done).src
    lazy = dict.fromkeys(node for node in outputs if node.device and not node.is_realized())
    for device in dict.fromkeys(node.device for node in lazy):
        group = [node for node in lazy if node.device == device]
        done.update(zip(group, compute(group, Device.resolve(device)), strict=True))
    results = [done.get(node, node) for node in outputs]
    RESULTS.storage.update((n, r) for n, r in zip(nodes, results, strict=True) if n is not r)
    RESULTS.generation += 1
    return results
