"""One iteration of a loop as a graph: operations, dependences and resources."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from ren.errors import did_you_mean
from ren.loops.errors import InvalidBody
from ren.loops.graph import cycle_among, topological_order
from ren.loops.instance import read_instance, write_instance
from ren.loops.parts import K_OFFSETS, DepEdge, DepKind, OpNode, Tag

__all__ = ["K_OFFSETS", "Arc", "DepEdge", "DepKind", "LoopBody", "OpNode", "Tag"]

REQUIRED_RESOURCE: dict[str, str] = {
    Tag.GLOBAL_LOAD: "GLOBAL_MEM",
    Tag.SHARED_STORE: "LDS",
    Tag.FRAGMENT_LOAD: "LDS",
    Tag.COMPUTE: "MMA_UNIT",
    Tag.VALU_COMPUTE: "VALU",
    Tag.SYNC: "SCALAR",
    Tag.FENCE: "SCALAR",
}

DEFAULT_RESOURCES = {"GLOBAL_MEM": None, "LDS": None, "MMA_UNIT": 1, "VALU": 1, "SCALAR": None}

_QUANTITIES = (
    *("latency", "occupancy", "vgpr_def", "vgpr_kill"),
    *("stage", "subtile", "vm_cost", "lgkm_cost"),
)
# Sums over a whole body, and products with a distance, must fit the solvers' 64-bit integers.
_LARGEST_QUANTITY = 2**31 - 1
_LARGEST_DISTANCE = 2**16


class Arc(NamedTuple):
    """An edge as the schedulers see it."""

    source: int
    target: int
    delay: int
    distance: int


@dataclass
class LoopBody:
    """`resources` maps a name to its number of units, or to None if it is unlimited."""

    ops: list[OpNode] = field(default_factory=list)
    edges: list[DepEdge] = field(default_factory=list)
    resources: dict[str, int | None] = field(default_factory=dict)
    name: str = "loop"

    @staticmethod
    def from_json(text: str, file: str = "<json>") -> LoopBody:
        return read_instance(text, file, LoopBody)

    def to_json(self) -> str:
        return write_instance(self)

    def capacity(self, resource: str) -> int | None:
        return self.resources.get(resource, DEFAULT_RESOURCES.get(resource))

    def delay(self, edge: DepEdge) -> int:
        return self.ops[edge.producer].latency if edge.latency is None else edge.latency

    def arcs(self) -> list[Arc]:
        return [Arc(e.producer, e.consumer, self.delay(e), e.distance) for e in self.edges]

    def limited_resources(self) -> dict[str, tuple[int, list[int]]]:
        """For each finite resource in use, its capacity and the ops that hold it."""
        found: dict[str, tuple[int, list[int]]] = {}
        for index, op in enumerate(self.ops):
            if op.occupancy and (capacity := self.capacity(op.resource)) is not None:
                found.setdefault(op.resource, (capacity, []))[1].append(index)
        return found

    def successors(self) -> list[list[tuple[int, int]]]:
        """For each op, the (consumer, delay) of its edges within one iteration."""
        found: list[list[tuple[int, int]]] = [[] for _ in self.ops]
        for edge in self.edges:
            if edge.distance == 0:
                found[edge.producer].append((edge.consumer, self.delay(edge)))
        return found

    def sources(self) -> list[int]:
        """The ops that wait for nothing in their own iteration."""
        waiting = {edge.consumer for edge in self.edges if edge.distance == 0}
        return [op for op in range(len(self.ops)) if op not in waiting]

    def dependence_order(self) -> list[int]:
        """Producers before consumers, and the lowest index first wherever there is a choice."""
        return topological_order([[op for op, _ in after] for after in self.successors()])

    def half_of(self, op: int) -> int:
        return int(op >= len(self.ops) // 2)

    def compute_asap(self) -> list[int]:
        """Each op's earliest start within one iteration, ignoring resources."""
        self.validate()
        asap, successors = [0] * len(self.ops), self.successors()
        for op in self.dependence_order():
            for consumer, delay in successors[op]:
                asap[consumer] = max(asap[consumer], asap[op] + delay)
        return asap

    def compute_alap(self, makespan: int) -> list[int]:
        """Each op's latest start if all must end by `makespan`. It may be negative."""
        self.validate()
        alap, successors = [makespan - op.latency for op in self.ops], self.successors()
        for op in reversed(self.dependence_order()):
            for consumer, delay in successors[op]:
                alap[op] = min(alap[op], alap[consumer] - delay)
        return alap

    def critical_path(self) -> int:
        ends = (t + op.latency for t, op in zip(self.compute_asap(), self.ops, strict=True))
        return max(ends, default=0)

    def validate(self) -> None:
        """Raise `InvalidBody`, naming the culprit, unless the graph is well formed."""
        for resource, units in self.resources.items():
            if units is not None and (fault := _range_fault("capacity", units, least=1)):
                raise InvalidBody(f"resource '{resource}' {fault}")
        names: set[str] = set()
        for index, op in enumerate(self.ops):
            if fault := self._op_fault(op):
                raise InvalidBody(f"op '{op.name}' {fault}", op=index)
            if op.name in names:
                raise InvalidBody(f"the op name '{op.name}' is used twice", op=index)
            names.add(op.name)
        for index, edge in enumerate(self.edges):
            if fault := self._edge_fault(edge):
                raise InvalidBody(f"edge {index} ({self._describe(edge)}) {fault}", edge=index)
        self._refuse_cycles()

    def _op_fault(self, op: OpNode) -> str | None:
        if fault := _choice_fault("tag", op.tag, tuple(Tag)):
            return fault
        if (needed := REQUIRED_RESOURCE.get(op.tag, op.resource)) != op.resource:
            return f"is a {op.tag}, which runs on {needed}, but its resource is {op.resource}"
        if op.resource not in self.resources and op.resource not in DEFAULT_RESOURCES:
            hint = did_you_mean(str(op.resource), [*self.resources, *DEFAULT_RESOURCES])
            return f"uses the undeclared resource '{op.resource}'{hint}"
        for quantity in _QUANTITIES:
            if fault := _range_fault(quantity, getattr(op, quantity)):
                return fault
        if op.k_offset is not None and (fault := _choice_fault("k_offset", op.k_offset, K_OFFSETS)):
            return fault
        return _range_fault("channel", op.channel, least=-1)

    def _edge_fault(self, edge: DepEdge) -> str | None:
        for role, end in (("producer", edge.producer), ("consumer", edge.consumer)):
            if not self._is_op(end):
                return f"has {role} {end!r}, which is out of range for {len(self.ops)} ops"
        if edge.producer == edge.consumer and edge.distance == 0:
            return "is a self-loop with distance 0: an op cannot wait for itself"
        return (
            _choice_fault("kind", edge.kind, tuple(DepKind))
            or _range_fault("distance", edge.distance, most=_LARGEST_DISTANCE)
            or (None if edge.latency is None else _range_fault("latency", edge.latency))
        )

    def _is_op(self, index: object) -> bool:
        return isinstance(index, int) and 0 <= index < len(self.ops)

    def _describe(self, edge: DepEdge) -> str:
        ends = (edge.producer, edge.consumer)
        return " -> ".join(self.ops[end].name if self._is_op(end) else str(end) for end in ends)

    def _refuse_cycles(self) -> None:
        stuck = set(range(len(self.ops))).difference(self.dependence_order())
        if stuck:
            links = [(e.producer, e.consumer) if e.distance == 0 else None for e in self.edges]
            cycle = cycle_among(stuck, filter(None, links))
            path = " -> ".join(self.ops[op].name for op in [*cycle, cycle[0]])
            raise InvalidBody(
                f"the edges {path} form a cycle within one iteration; "
                "one of them needs a distance of at least 1",
                edge=links.index((cycle[-1], cycle[0])),
            )


def _range_fault(
    what: str, value: object, least: int = 0, most: int = _LARGEST_QUANTITY
) -> str | None:
    if not isinstance(value, int) or isinstance(value, bool):
        return f"has {what} {value!r}, which is not an integer"
    if value < least:
        limit = f"must be at least {least}" if least else "must not be negative"
        return f"has {what} {value}, which {limit}"
    return f"has {what} {value}, which must be at most {most}" if value > most else None


def _choice_fault(what: str, value: object, choices: tuple[str, ...]) -> str | None:
    if value in choices:
        return None
    return f"has {what} '{value}', which is none of {', '.join(choices)}"
