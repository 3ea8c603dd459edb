"""Links a program of calls into one table of steps, and places its buffers by liveness.

The table holds no address. It names memory by *roots*, an array of pointers: the inputs, the
outputs, the workspace, the lasting memory, and then `Linked.constants`.
"""

from __future__ import annotations

from array import array
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from math import prod
from typing import Any, NamedTuple

from ren.ir import Node
from ren.ir.function import Function
from ren.ir.liveness import Liveness
from ren.ir.op import Label
from ren.ir.routine import Call, Routine, copying, label_of
from ren.ir.storage import viewed
from ren.runtime.arena import Arena, padded
from ren.runtime.manifest import Manifest
from ren.runtime.tables import Table

STEP_WORDS = 3
"""A call is its number of base pointers, and its first and last launch; then a root and an offset
for each pointer, of which the last two find its launches and its kernels. The end of a loop is 0,
the step to go back to, and the number of its counter; then how often it runs."""
MAX_LOOP_DEPTH = 64

Place = tuple[int, int]
"""A root, and bytes from there."""


class Planned(NamedTuple):
    """What a back end made of a routine."""

    manifest: Manifest
    kernels: Sequence[Any]
    """The back end's own handle on the code of `manifest.kernels`."""
    keeps_setup: bool
    """Whether the setup launches read nothing that changes."""


@dataclass(frozen=True)
class Launches:
    """The launches of `Linked.routines[routine]`, as a constant."""

    routine: int


@dataclass(frozen=True)
class KernelsOf:
    """An array with the address of each kernel."""

    kernels: Sequence[Any]


Constant = Table | Launches | KernelsOf


class Step(NamedTuple):
    """A call, for profiles."""

    routine: int
    first: int
    end: int
    bases: list[Place]
    times: int = 1


class Linked(NamedTuple):
    inputs: tuple[Label, ...]
    outputs: tuple[Label, ...]
    routines: list[Manifest]
    constants: list[Constant]
    setup: Sequence[int]
    """The steps that run once, and fill the lasting memory."""
    steps: Sequence[int]
    calls: list[Step]
    workspace: int
    lasting: int

    @property
    def scratch(self) -> int:
        return max(manifest.scratch for manifest in self.routines)

    @property
    def most_launches(self) -> int:
        return max(manifest.end for manifest in self.routines)

    @property
    def most_bases(self) -> int:
        return max(len(m.inputs) + len(m.outputs) + len(m.tables) + 4 for m in self.routines)


def link(program: Function, plan: Callable[[Routine], Planned]) -> Linked:
    """`program` holds only calls and views, and so do the programs among its routines."""
    return _Linker(program, plan).linked


class _Bound(NamedTuple):
    """A routine with its operands, and the base pointers that all such calls share."""

    number: int
    constants: list[Place]
    lasting: Place | None


class _Linker:
    def __init__(self, program: Function, plan: Callable[[Routine], Planned]) -> None:
        self._plan = plan
        inputs, outputs = program.inputs, tuple(map(label_of, program.root.src))
        polys = [(root, 0) for root in range(len(inputs) + len(outputs))]
        self._workspace, self._lasting = len(polys), len(polys) + 1
        self._temporaries, self._kept = Arena(), Arena()
        self._routines: list[Manifest] = []
        self._constants: dict[Constant, int] = {}
        self._bound: dict[tuple[Routine, tuple[int, ...]], _Bound] = {}
        self._owners: dict[int, int] = {}
        self._liveness, self._copying = cache(Liveness.of), cache(copying)
        self._setup: list[int] = []
        self._steps: list[int] = []
        self._calls: list[Step] = []
        self._loops: list[int] = []
        self._once = False
        self._body(program, polys[: len(inputs)], polys[len(inputs) :], (), is_entry=True)
        self.linked = Linked(
            *(inputs, outputs, self._routines, list(self._constants)),
            *(array("Q", self._setup), array("Q", self._steps), self._calls),
            *(self._temporaries.size, self._kept.size),
        )

    def _body(
        self,
        function: Function,
        inputs: Sequence[Place],
        outputs: Sequence[Place],
        operands: tuple[int, ...],
        is_entry: bool = False,
    ) -> None:
        turns, direct, copied, kept = self._liveness(function)
        places = dict(zip(function.args, inputs, strict=True))
        temporary: set[Node] = set()

        def place(node: Node) -> Place:
            whole, offset = viewed(node)
            return places[whole][0], places[whole][1] + offset

        for call, sources, results, once, released in turns:
            for result in results:
                if result in direct:
                    places[result] = outputs[direct[result]]
                elif is_entry and result in kept:
                    places[result] = self._lasting, self._kept.take(result.known_ring.nbytes)
                else:
                    places[result] = self._temporary(result.known_ring.nbytes)
                    temporary.add(result)
            self._once = once if is_entry else self._once
            values = call.values(operands)
            self._call(call, [*map(place, sources)], [places[r] for r in results], values)
            for value in filter(temporary.__contains__, released):
                temporary.remove(value)
                self._temporaries.give_back(places[value][1])
        self._once = self._once and not is_entry
        for output, position in copied:
            self._run(self._copying(label_of(output)), [place(output)], [outputs[position]], ())
        for value in temporary:
            self._temporaries.give_back(places[value][1])

    def _temporary(self, size: int) -> Place:
        return self._workspace, self._temporaries.take(size)

    def _call(
        self, call: Call, inputs: list[Place], outputs: list[Place], operands: tuple[int, ...]
    ) -> None:
        routine, trips = call.routine, call.trips
        if trips == 0:
            for label, source, target in zip(routine.outputs, inputs, outputs, strict=False):
                self._run(self._copying(label), [source], [target], ())
        elif trips in (None, 1):
            self._run(routine, inputs, outputs, operands)
        else:
            self._loop(call, inputs, outputs, operands)

    def _loop(
        self, call: Call, inputs: list[Place], outputs: list[Place], operands: tuple[int, ...]
    ) -> None:
        """The carried values go back and forth between the results and spare buffers."""
        spare = [self._temporary(label.ring.nbytes) for label in call.routine.outputs]
        invariant, words = inputs[len(spare) :], self._setup if self._once else self._steps

        def trip(source: list[Place], target: list[Place]) -> None:
            self._run(call.routine, source + invariant, target, operands)

        pairs, is_even = divmod((call.trips or 0) - 1, 2)
        trip(inputs[: len(spare)], spare if is_even else outputs)
        if is_even:
            trip(spare, outputs)
        if pairs:
            start = len(words)
            self._loops.append(pairs)
            trip(outputs, spare)
            trip(spare, outputs)
            self._loops.pop()
            words += 0, start, len(self._loops), pairs
        for _, offset in spare:
            self._temporaries.give_back(offset)

    def _run(
        self, routine: Routine, inputs: list[Place], outputs: list[Place], operands: tuple[int, ...]
    ) -> None:
        if program := routine.program:
            self._body(program, inputs, outputs, operands)
            return
        is_new = (routine, operands) not in self._bound
        if is_new:
            self._bound[routine, operands] = self._bind(routine, operands)
        number, constants, lasting = self._bound[routine, operands]
        manifest = self._routines[number]
        # A setup that may read the arguments is run for each call, into memory of that call.
        room = padded(manifest.workspace)
        root, start = self._temporary(room + (0 if lasting else manifest.lasting) + 1)
        self._temporaries.give_back(start)
        bases = [*inputs, *outputs, (root, start), lasting or (root, start + room), *constants]
        if manifest.setup and (is_new or not lasting):
            self._step(Step(number, 0, manifest.setup, bases), self._once or bool(lasting))
        self._step(Step(number, manifest.setup, manifest.end, bases), self._once)

    def _step(self, step: Step, once: bool) -> None:
        words = self._setup if once else self._steps
        words += len(step.bases), step.first, step.end
        for place in step.bases:
            words += place
        if not once:
            self._calls.append(step._replace(times=prod(self._loops)))

    def _bind(self, routine: Routine, operands: tuple[int, ...]) -> _Bound:
        planned = self._plan(routine)
        self._routines.append(manifest := planned.manifest.bound(operands))
        number = len(self._routines) - 1
        # Routines that differ only in their tables share their launches.
        first = self._owners.setdefault(id(manifest.launches), number)
        constants: list[Constant] = [*manifest.tables, Launches(first), KernelsOf(planned.kernels)]
        roots = [self._constants.setdefault(each, len(self._constants)) for each in constants]
        lasts = planned.keeps_setup and manifest.setup
        lasting = (self._lasting, self._kept.take(manifest.lasting)) if lasts else None
        return _Bound(number, [(self._lasting + 1 + root, 0) for root in roots], lasting)
