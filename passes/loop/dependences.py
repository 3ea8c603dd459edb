"""The `LoopBody` of a `low` loop: its SSA, memory and trap dependences, timed for a machine."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

from xdsl.ir import Operation, SSAValue

from ren.dialects.low import ops
from ren.dialects.low.descriptors import layout_of
from ren.dialects.low.names import name_of
from ren.dialects.low.semantics import BARRIER, I64, POINTER, Effect, Layout, Opcode
from ren.loops import DepEdge, DepKind, LoopBody, OpNode, Tag
from ren.loops.machine import Cost, Machine
from ren.passes.loop.addresses import Addresses, nearest_overlap
from ren.passes.loop.iteration import Iteration
from ren.passes.low.effects import nested_effects

_COSTED_AS: dict[type[Operation], str] = {
    ops.CallOp: "call",
    ops.SpillOp: Opcode.STORE,
    ops.ReloadOp: Opcode.LOAD,
}


class LoopModel:
    """Only one register file is counted: the vector file if the loop writes to it.

    With `lanes`, it is the loop that a vectorizer would make of this one.
    """

    def __init__(self, iteration: Iteration, machine: Machine, lanes: int = 1) -> None:
        self._iteration, self._machine, self._lanes = iteration, machine, lanes
        self.register_edges = [DepEdge(a, b, DepKind.FLOW, d) for a, b, _, d in iteration.flow()]
        edges = [*self.register_edges, *self._memory_edges(), *self._trap_edges()]
        self._folded, self._early = self._hidden_work(edges) if machine.core else (set(), set())
        made = [value for value, op in iteration.producer.items() if op not in self._folded]
        self.register_file = "scalar" if set(map(self._file_of, made)) == {"scalar"} else "vector"
        read = Counter(iteration.origin(v)[0] for inputs in iteration.inputs for v in inputs)
        held = [value for value in read if value not in iteration.producer and self._width(value)]
        self.registers = machine.registers[self.register_file].size
        self.reserved = sum(map(self._width, held))
        """Registers that the counter and loop-invariant values take all the time."""
        self.spillable = sorted(
            (read[value], self._width(value))
            for value in held
            if machine.core and value is not iteration.counter
        )
        """The reads and the registers of each invariant that could be loaded at each read."""
        self.body = LoopBody(list(self._nodes()), edges, dict(machine.resources), _title(iteration))
        self.body.edges += self._control_edges()

    def with_spills(self, count: int) -> tuple[LoopBody, int]:
        """The body and the registers that it leaves out, with so many invariants kept in memory.

        One more op stands for all their loads, and one register is where they arrive.
        """
        if not (spilled := self.spillable[:count]):
            return self.body, self.reserved
        load = self._machine.cost(
            Opcode.LOAD, "f64" if self.register_file == "vector" else "i64", 1, 64
        )
        loads = sum(reads * width for reads, width in spilled)
        node = OpNode("(reloads)", Tag.GENERIC, load.resource, 0, loads * load.occupancy)
        reserved = self.reserved - sum(width for _, width in spilled) + 1
        return replace(self.body, ops=[*self.body.ops, node]), reserved

    def spills_to_leave(self, free: int, registers: int) -> int:
        """The fewest invariants to keep in memory so that `free` registers are left, or all."""
        counts = range(len(self.spillable))
        return next((n for n in counts if self.with_spills(n)[1] + free <= registers), len(counts))

    def as_it_runs(self, spills: int = 0) -> LoopBody:
        """An out-of-order core guesses its way past branches and stores, and waits for values."""
        body, ops_ = self.with_spills(spills)[0], self._iteration.ops
        nodes = [
            replace(node, latency=cost_of(ops_[index], self._machine, self._lanes).latency)
            if index in self._early
            else node
            for index, node in enumerate(body.ops)
        ]
        return replace(body, ops=nodes, edges=self.register_edges)

    def _hidden_work(self, edges: list[DepEdge]) -> tuple[set[int], set[int]]:
        """On an out-of-order core: the ops that are part of an access, and the loads that wait
        for nothing. The core runs those early by itself, into registers of its own."""
        iteration, folded = self._iteration, set(self._iteration.indexing)
        waits = {e.consumer for e in edges if e.kind == DepKind.FLOW and e.producer not in folded}
        early = {i for i, op in enumerate(iteration.ops) if _does(op, Opcode.LOAD)} - waits
        for index, op in enumerate(iteration.ops):
            source = op.operands[0] if _does(op, Opcode.SPLAT) else None
            if source and iteration.producer.get(source) in early and source.has_one_use():
                folded.add(index)
        return folded, early

    def _layout(self, value: SSAValue) -> Layout:
        layout = layout_of(value.type)
        is_data = layout != POINTER and value not in self._iteration.addresses
        return layout._replace(lanes=layout.lanes * self._lanes) if is_data else layout

    def _file_of(self, value: SSAValue) -> str:
        return self._machine.file_of(*self._layout(value))

    def _width(self, value: SSAValue) -> int:
        if self._file_of(value) != self.register_file:
            return 0
        return -(-self._layout(value).bits // self._machine.registers[self.register_file].bits)

    def _nodes(self) -> Iterator[OpNode]:
        names = [_name(op) for op in self._iteration.ops]
        uses = Counter(names)
        for index, (name, op) in enumerate(zip(names, self._iteration.ops, strict=True)):
            unique = name if uses[name] == 1 else f"{name}#{index}"
            cost, width = cost_of(op, self._machine, self._lanes), sum(map(self._width, op.results))
            if index in self._early:
                cost = cost._replace(latency=min(cost.latency, 1))
                if all(_does(use.operation, Opcode.SPLAT) for use in op.results[0].uses):
                    cost, width = cost._replace(latency=0), 0
            elif index in self._folded:
                is_splat = _does(op, Opcode.SPLAT)
                cost, width = Cost(cost.resource, int(is_splat), 0), width * is_splat
            yield OpNode(unique, Tag.GENERIC, *cost, width)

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


def cost_of(op: Operation, machine: Machine, lanes: int = 1) -> Cost:
    if op.regions:
        parts = [cost_of(inner, machine, lanes) for inner in op.walk() if not inner.regions]
        latency = 1 + sum(part.latency for part in parts)
        return machine.cost(Opcode.SELECT, *I64, I64.bits)._replace(latency=latency)
    if isinstance(op, ops.InstructionOp):
        opcode, layout = str(op.semantic.likeness), op.semantic.layout
    else:
        opcode, values = _COSTED_AS.get(type(op), "copy"), (*op.results, *op.operands)
        layout = layout_of(values[0].type) if values else I64
    return machine.cost(opcode, layout.element, layout.lanes * lanes, layout.bits * lanes)


def _does(op: Operation, opcode: Opcode) -> bool:
    return isinstance(op, ops.InstructionOp) and op.semantic.opcode is opcode


def _name(op: Operation) -> str:
    if op.results and (name := name_of(op.results[0])):
        return f"%{name}"
    return op.descriptor.mnemonic if isinstance(op, ops.InstructionOp) else op.name


def _title(iteration: Iteration) -> str:
    function = ops.enclosing_function(iteration.loop)
    place = f" in @{function.sym_name}" if isinstance(function, ops.FunctionLike) else ""
    return iteration.loop.name + place
