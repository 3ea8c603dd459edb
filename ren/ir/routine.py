"""Routines: functions that are planned once, however often and with whatever they are called."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from ren.ir.function import Function
from ren.ir.node import Node
from ren.ir.op import Label, Op, Operand, Result, Scalar, bound
from ren.ir.storage import argument
from ren.ir.walk import postorder
from ren.ring import RingSpec
from ren.support.dtype import dtypes

_STORAGE_CHOSEN = frozenset({Op.BUFFERIZE, Op.BUFFER, Op.BUFFER_VIEW, Op.MOD_REDUCE})


class Body(Protocol):
    """A function at any stage: a graph, a plan or `low` code."""

    @property
    def name(self) -> str: ...

    @property
    def inputs(self) -> tuple[Label, ...]: ...


@dataclass(frozen=True, eq=False)
class Routine:
    body: Body
    outputs: tuple[Label, ...]
    operands: int = 0
    """How many integers it takes."""
    no_inline: bool = False
    exponents: frozenset[int] = frozenset()
    """In text, which anyone may write: the operands that have to be odd."""

    @staticmethod
    def of(function: Function, operands: int = 0) -> Routine:
        """The domains of `function`'s results must be decided."""
        return Routine(function, tuple(map(label_of, function.root.src)), operands)

    @property
    def program(self) -> Function | None:
        """The body, if that calls other routines."""
        return self.body if isinstance(self.body, Function) and self.body.calls else None

    def __call__(
        self, polys: Sequence[Node], operands: tuple[Scalar, ...] = (), trips: int | None = None
    ) -> list[Node]:
        """The results. `polys` must have the rings and domains of the body's arguments."""
        call = (Node(Op.CALL, dtypes.void, polys, Call(self, operands, trips)),)
        return [
            Node(Op.RESULT, label.ring.dtype, call, Result(position, label))
            for position, label in enumerate(self.outputs)
        ]


def copying(label: Label, part: RingSpec | None = None) -> Routine:
    """It gives its argument, or those limbs of it."""
    poly = argument(0, label, None)
    return Routine.of(Function("copy", (poly,), Node.sink(poly.to_ring(part or label.ring))))


class Call(NamedTuple):
    routine: Routine
    operands: tuple[Scalar, ...]
    trips: int | None
    """For a loop, how often it is made. Its results take the place of its first arguments."""

    def values(self, operands: Sequence[int]) -> tuple[int, ...]:
        """Of its operands, given those of the routine that makes it."""
        return tuple([it if isinstance(it, int) else operands[it.position] for it in self.operands])


def as_program(body: Body, outputs: tuple[Label, ...]) -> Function:
    """A function that does nothing but call `body`."""
    args = tuple(argument(position, label, None) for position, label in enumerate(body.inputs))
    return Function(body.name, args, Node.sink(*Routine(body, outputs)(args)))


def leaves_of(program: Function) -> list[Routine]:
    """The routines that call no others, at any depth."""

    def callees(routine: Routine) -> list[Routine]:
        return [call.arg.routine for call in routine.program.calls] if routine.program else []

    return [each for each in postorder(callees(Routine(program, ())), callees) if not each.program]


def label_of(node: Node) -> Label:
    assert node.facts.decided is not None, f"{node!r} has no domain yet"
    return Label(node.known_ring, node.facts.decided)


def is_plain_graph(body: Body) -> bool:
    """Whether it still speaks of values alone, so that it means the same inside another graph."""
    return isinstance(body, Function) and not any(
        node.op in _STORAGE_CHOSEN
        or (node.op is Op.AS_RING and node.base.op is Op.ARG and node not in body.args)
        for node in body.root.toposort()
    )


def instantiated(function: Function, polys: Sequence[Node], operands: Sequence[Scalar]) -> Node:
    """The `SINK` of the function's graph, with these in the place of its arguments."""
    return _with_operands(function.root, dict(zip(function.args, polys, strict=True)), operands)


def with_operands(function: Function, operands: Sequence[int]) -> Function:
    return function.with_root(_with_operands(function.root, {}, operands))


def _with_operands(root: Node, given: dict[Node, Node], operands: Sequence[Scalar]) -> Node:
    new = dict(given)
    for node in postorder([root], lambda node: () if node in given else node.src):
        if node in given:
            continue
        op, arg = node.op, node.arg
        if isinstance(arg, Operand):
            arg = operands[arg.position]
            op = Op.CONST if op is Op.OPERAND and isinstance(arg, int) else op
        elif op is Op.CALL:
            arg = arg._replace(operands=tuple(bound(each, operands) for each in arg.operands))
        elif op is Op.KERNEL:
            arg = _with_operands(arg, {}, operands)
        new[node] = Node(op, node.dtype, [new[source] for source in node.src], arg)
    return new[root]


def inlined(root: Node) -> Node:
    """With each call replaced by its routine's graph. They must be plain, and no loops."""
    new: dict[Node, Node] = {}
    for node in root.toposort():
        sources = [new[source] for source in node.src]
        if node.op is Op.CALL:
            body = instantiated(node.arg.routine.body, sources, node.arg.operands)
            new[node] = inlined(body) if node.arg.routine.program else body
        elif node.op is Op.RESULT:
            new[node] = sources[0].src[node.arg.position]
        else:
            new[node] = node.with_src(*sources)
    return new[root]
