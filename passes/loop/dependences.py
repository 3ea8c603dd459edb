"""The `LoopBody` of a `low` loop: its SSA, memory and trap dependences, timed for a machine."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from itertools import combinations

from xdsl.ir import Operation, SSAValue

from ren.dialects.low import ops
from ren.dialects.low.descriptors import layout_of
from ren.dialects.low.names import name_of
from ren.dialects.low.semantics import BARRIER, I64, Effect, Opcode
from ren.loops import DepEdge, DepKind, LoopBody, OpNode, Tag
from ren.loops.machine import Cost, Machine, load_machine
from ren.passes.loop.addresses import Addresses, nearest_overlap
from ren.passes.loop.iteration import Iteration
from ren.passes.low.effects import nested_effects

DEFAULT_MACHINE = "zen2"

_OPCODES = frozenset({*Opcode, "copy", "call"})
_COSTED_AS: dict[type[Operation], str] = {
    ops.CallOp: "call",
    ops.SpillOp: Opcode.STORE,
    ops.ReloadOp: Opcode.LOAD,
}


def machine_named(name: str) -> Machine:
    return load_machine(name, _OPCODES)


class LoopModel:
    """Only one register file is counted: the vector file if the loop writes to it."""

    def __init__(self, iteration: Iteration, machine: Machine) -> None:
        self._iteration, self._machine = iteration, machine
        written = {self._file_of(value) for value in iteration.producer}
        self.register_file = "scalar" if written == {"scalar"} else "vector"
        read = {iteration.origin(value)[0] for inputs in iteration.inputs for value in inputs}
        self.reserved = sum(self._width(value) for value in read if value not in iteration.producer)
        """Registers that the counter and loop-invariant values take all the time."""
        edges = [*self._register_edges(), *self._memory_edges(), *self._trap_edges()]
        self.body = LoopBody(list(self._nodes()), edges, dict(machine.resources), _title(iteration))
        self.body.edges += self._control_edges()

    def _file_of(self, value: SSAValue) -> str:
        return self._machine.file_of(*layout_of(value.type))

    def _width(self, value: SSAValue) -> int:
        if self._file_of(value) != self.register_file:
            return 0
        return -(-layout_of(value.type).bits // self._machine.registers[self.register_file].bits)

    def _cost(self, op: Operation) -> Cost:
        if op.regions:
            parts = [self._cost(inner) for inner in op.walk() if not inner.regions]
            latency = 1 + sum(part.latency for part in parts)
            return self._machine.cost(Opcode.SELECT, *I64, I64.bits)._replace(latency=latency)
        if isinstance(op, ops.InstructionOp):
            opcode, layout = str(op.semantic.likeness), op.semantic.layout
        else:
            opcode, values = _COSTED_AS.get(type(op), "copy"), (*op.results, *op.operands)
            layout = layout_of(values[0].type) if values else I64
        return self._machine.cost(opcode, *layout, layout.bits)

    def _nodes(self) -> Iterator[OpNode]:
        names = [_name(op) for op in self._iteration.ops]
        uses = Counter(names)
        for index, (name, op) in enumerate(zip(names, self._iteration.ops, strict=True)):
            unique = name if uses[name] == 1 else f"{name}#{index}"
            yield OpNode(unique, Tag.GENERIC, *self._cost(op), sum(map(self._width, op.results)))

    def _register_edges(self) -> Iterator[DepEdge]:
        iteration = self._iteration
        for consumer, inputs in enumerate(iteration.inputs):
            for value, distance in map(iteration.origin, inputs):
                if value in iteration.producer:
                    yield DepEdge(iteration.producer[value], consumer, DepKind.FLOW, distance)

    def _memory_edges(self) -> Iterator[DepEdge]:
        iteration, addresses = self._iteration, Addresses(self._iteration)
        trips = iteration.loop.trip_count
        touches = []
        for index, op in enumerate(iteration.ops):
            if (effects := ops.effects_of(op)) & BARRIER:
                flags = Effect.WRITES in effects, Effect.READS in effects, Effect.ORDERED in effects
                touches.append((index, *flags, addresses.footprint(op)))
        for first, second in combinations(touches, 2):
            for earlier, later, least in ((first, second, 0), (second, first, 1)):
                producer, wrote, read, was_ordered, before = earlier
                consumer, writes, reads, is_ordered, after = later
                distance: int | None = least
                if not (was_ordered or is_ordered):
                    clash = (wrote and (reads or writes)) or (read and writes)
                    distance = nearest_overlap(before, after, least) if clash else None
                if distance is None or (trips is not None and distance >= trips):
                    continue
                if wrote and reads:
                    yield DepEdge(producer, consumer, DepKind.FLOW, distance)
                else:
                    kind = DepKind.OUTPUT if wrote else DepKind.ANTI
                    yield DepEdge(producer, consumer, kind, distance, latency=int(wrote))

    def _trap_edges(self) -> Iterator[DepEdge]:
        """A trap comes after each earlier write and trap, and before each later access and trap.

        So the same op traps, memory then holds the same, and an assertion guards what follows it.
        """
        effects = list(map(nested_effects, self._iteration.ops))
        traps = [op for op, each in enumerate(effects) if Effect.TRAPS in each]
        for op, own in enumerate(effects) if traps else ():
            if not own & (BARRIER | Effect.TRAPS):
                continue
            # The traps form a chain, so the nearest on each side stands for all.
            if (previous := traps[bisect_left(traps, op) - 1]) != op:
                yield DepEdge(previous, op, DepKind.ANTI, int(previous > op), latency=0)
            if own & (Effect.WRITES | Effect.ORDERED) and Effect.TRAPS not in own:
                following = traps[bisect_left(traps, op) % len(traps)]
                yield DepEdge(op, following, DepKind.ANTI, int(following < op), latency=0)

    def _control_edges(self) -> list[DepEdge]:
        """No op of a `while` loop starts until it is known that its iteration runs."""
        iteration = self._iteration
        if iteration.goes_on is None:
            return []
        value, distance = iteration.origin(iteration.goes_on)
        if (test := iteration.producer.get(value)) is None:
            return []
        wait = max(1, self.body.ops[test].latency)
        return [DepEdge(test, op, DepKind.ANTI, distance + 1, wait) for op in self.body.sources()]


def _name(op: Operation) -> str:
    if op.results and (name := name_of(op.results[0])):
        return f"%{name}"
    return op.descriptor.mnemonic if isinstance(op, ops.InstructionOp) else op.name


def _title(iteration: Iteration) -> str:
    function = ops.enclosing_function(iteration.loop)
    place = f" in @{function.sym_name}" if isinstance(function, ops.FunctionLike) else ""
    return iteration.loop.name + place
