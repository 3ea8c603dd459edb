"""`loop.body` and the ops that declare its graph."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import fields
from typing import ClassVar, TypeVar

from xdsl.dialects.builtin import IntegerAttr, StringAttr
from xdsl.ir import Operation, Region
from xdsl.irdl import irdl_op_definition, opt_prop_def, prop_def, region_def, traits_def
from xdsl.traits import HasParent, IsolatedFromAbove, NoTerminator, SymbolOpInterface
from xdsl.utils.exceptions import VerifyException

from ren.dialects.locations import InvalidOp, note_at
from ren.dialects.loop.syntax import LoopOp
from ren.errors import did_you_mean
from ren.loops import DepEdge, InvalidBody, LoopBody, OpNode

T = TypeVar("T", bound=LoopOp)


def checked_ops(owner: Operation, region: Region, *kinds: type[T]) -> Iterator[T]:
    """The ops of `region`. An op is verified before those inside it, so each is checked here."""
    for op in region.ops:
        if not isinstance(op, kinds):
            raise InvalidOp(op, f"cannot stand in a {owner.name}")
        try:
            op.get_irdl_definition().verify(op)
        except VerifyException as error:
            raise InvalidOp(op, str(error)) from None
        yield op


class Names:
    """Turns the names of a body's ops into their indices."""

    def __init__(self, ops: Iterable[OpNode]) -> None:
        self._index = {op.name: index for index, op in enumerate(ops)}

    def index(self, name: StringAttr, user: Operation) -> int:
        if name.data not in self._index:
            hint = did_you_mean(name.data, self._index)
            raise InvalidOp(user, f"names the unknown op '{name.data}'{hint}")
        return self._index[name.data]


@irdl_op_definition
class BodyOp(LoopOp):
    """One iteration of a loop, and at most one each of its ordering, program and schedule."""

    name = "loop.body"
    HEAD: ClassVar[str] = "@sym_name"
    REGION_LABELS: ClassVar[tuple[str, ...]] = ("",)

    sym_name = prop_def(StringAttr)
    contents = region_def("single_block")
    traits = traits_def(IsolatedFromAbove(), NoTerminator(), SymbolOpInterface())

    @staticmethod
    def from_graph(graph: LoopBody) -> BodyOp:
        names = [op.name for op in graph.ops]
        ops: list[Operation] = [
            ResourceOp.of(resource=name, capacity=units) for name, units in graph.resources.items()
        ]
        for op in graph.ops:
            stated = {
                f.name: getattr(op, f.name) for f in fields(op) if getattr(op, f.name) != f.default
            }
            stated |= {
                "latency": op.latency,
                "occupancy": None if op.occupancy == op.latency else op.occupancy,
            }
            ops.append(NodeOp.of(node=stated.pop("name"), **stated))
        for edge in graph.edges:
            ends = {"producer": names[edge.producer], "consumer": names[edge.consumer]}
            timing = {"distance": edge.distance or None, "latency": edge.latency}
            ops.append(EdgeOp.of(kind=edge.kind, **ends, **timing))
        return BodyOp.of(ops, sym_name=graph.name)

    def all_of(self, kind: type[T]) -> list[T]:
        return [op for op in self.contents.ops if isinstance(op, kind)]

    def find(self, kind: type[T]) -> T | None:
        return next(iter(self.all_of(kind)), None)

    def drop(self, kind: type[LoopOp]) -> None:
        for op in self.all_of(kind):
            self.contents.block.erase_op(op)

    def attach(self, result: BodyResult) -> None:
        """Add `result`, in place of any other of its kind."""
        self.drop(type(result))
        self.contents.block.add_op(result)

    def graph(self) -> LoopBody:
        graph = LoopBody(name=self.sym_name.data)
        first: dict[str, Operation] = {}
        for part in checked_ops(self, self.contents, ResourceOp, NodeOp, EdgeOp, BodyResult):
            values = part.values
            if isinstance(part, NodeOp):
                graph.ops.append(OpNode(values.pop("node"), **values))
            elif not isinstance(part, EdgeOp):
                what = f"resource '{values['resource']}'" if "resource" in values else part.name
                if first.setdefault(what, part) is not part:
                    note = note_at(first[what], "the first is here")
                    raise InvalidOp(part, f"repeats {what}; a body has only one", note)
                if isinstance(part, ResourceOp):
                    part.verify_()
                    graph.resources[values["resource"]] = values.get("capacity")
        nodes, edges, names = self.all_of(NodeOp), self.all_of(EdgeOp), Names(graph.ops)
        try:
            graph.validate()
            for edge in edges:
                ends = {
                    end: names.index(getattr(edge, end), edge) for end in ("producer", "consumer")
                }
                values = edge.values | ends
                graph.edges.append(DepEdge(**values))
            graph.validate()
        except InvalidBody as fault:
            culprit: Operation = self if fault.edge is None else edges[fault.edge]
            culprit = culprit if fault.op is None else nodes[fault.op]
            raise InvalidOp(culprit, fault.diagnostics[0].message.removeprefix("op ")) from None
        return graph

    def verify_(self) -> None:
        self.graph()


class BodyResult(LoopOp):
    """What a pass has derived from the body around it."""

    @property
    def owner(self) -> BodyOp:
        owner = self.parent_op()
        if not isinstance(owner, BodyOp):
            raise InvalidOp(self, "must be directly inside a loop.body")
        return owner


@irdl_op_definition
class ResourceOp(LoopOp):
    """Declares a resource with `capacity` units. Without a capacity it is unlimited."""

    name = "loop.resource"
    HEAD: ClassVar[str] = "@resource"
    OPTIONS: ClassVar[tuple[str, ...]] = ("capacity",)

    resource = prop_def(StringAttr)
    capacity = opt_prop_def(IntegerAttr)
    traits = traits_def(HasParent(BodyOp))

    def verify_(self) -> None:
        if (capacity := self.values.get("capacity", 1)) < 1:
            raise InvalidOp(self, f"has capacity {capacity}, which must be at least 1")


@irdl_op_definition
class NodeOp(LoopOp):
    """An op of the loop, with its resource and its timing: an `OpNode`, with the same defaults."""

    name = "loop.op"
    HEAD: ClassVar[str] = "@node $tag on @resource"
    OPTIONS: ClassVar[tuple[str, ...]] = tuple(field.name for field in fields(OpNode)[3:])

    node = prop_def(StringAttr)
    tag = prop_def(StringAttr)
    resource = prop_def(StringAttr)
    latency = opt_prop_def(IntegerAttr)
    occupancy = opt_prop_def(IntegerAttr)
    vgpr_def = opt_prop_def(IntegerAttr)
    vgpr_kill = opt_prop_def(IntegerAttr)
    channel = opt_prop_def(IntegerAttr)
    stage = opt_prop_def(IntegerAttr)
    subtile = opt_prop_def(IntegerAttr)
    k_offset = opt_prop_def(StringAttr)
    vm_cost = opt_prop_def(IntegerAttr)
    lgkm_cost = opt_prop_def(IntegerAttr)
    traits = traits_def(HasParent(BodyOp))


@irdl_op_definition
class EdgeOp(LoopOp):
    """The consumer waits for the producer of `distance` iterations before: a `DepEdge`."""

    name = "loop.edge"
    HEAD: ClassVar[str] = "@producer -> @consumer $kind"
    OPTIONS: ClassVar[tuple[str, ...]] = ("distance", "latency")

    producer = prop_def(StringAttr)
    consumer = prop_def(StringAttr)
    kind = prop_def(StringAttr)
    distance = opt_prop_def(IntegerAttr)
    latency = opt_prop_def(IntegerAttr)
    traits = traits_def(HasParent(BodyOp))
