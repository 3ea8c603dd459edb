"""One question for the exact solvers: is there a schedule at this II, within these limits?

All dependences become one matrix: `gaps[a, b]` is the least that t(b) - t(a) can be. Node 0 is
the origin, at time 0, and the other nodes are the ops that compete for something.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ren.loops.body import DepKind, LoopBody
from ren.loops.graph import strong_components
from ren.loops.heuristic import separate_components
from ren.loops.reservations import Reservations, contended_resources

Integers = NDArray[np.int64]

Solver = Generator[int, None, list[int] | None]
"""Yields the steps it spends, and returns each node's time, or None if it proves there is none."""

UNRELATED = -(2**61)


class Resource(NamedTuple):
    units: int
    nodes: Integers
    cycles: Integers


class Value(NamedTuple):
    node: int
    width: int
    ends: list[tuple[int, int]]
    """It lives from its node's time until the latest t(node) + offset among these."""


def close(gaps: Integers) -> bool:
    """Extend `gaps` to the longest paths, in place. False if they contradict each other."""
    for via in range(len(gaps)):
        np.maximum(gaps, gaps[:, via, None] + gaps[via], out=gaps)
        if gaps.diagonal().max() > 0:
            return False
    gaps[gaps < UNRELATED // 2] = UNRELATED
    return True


def gap_matrix(size: int, links: Sequence[tuple[int, int, int]]) -> Integers:
    gaps = np.full((size, size), UNRELATED, dtype=np.int64)
    np.fill_diagonal(gaps, 0)
    for source, target, gap in links:
        gaps[source, target] = max(gaps[source, target], gap)
    return gaps


@dataclass
class Problem:
    body: LoopBody
    ii: int
    gaps: Integers
    resources: list[Resource]
    values: list[Value]
    register_limit: int
    _to_ops: Integers
    """The gaps from each node to every op of the body."""
    _component: list[int]
    _fillers: list[int]

    @staticmethod
    def pose(
        body: LoopBody, ii: int, max_length: int | None, register_limit: int | None
    ) -> Problem | None:
        """None if the dependences alone rule a schedule out. Needs `ii` >= MII."""
        size = len(body.ops)
        origin = size
        links = [(a.source, a.target, a.delay - a.distance * ii) for a in body.arcs()]
        values = [] if register_limit is None else _values(body, ii)
        if values and register_limit is not None:
            links += _lifetime_limits(values, gap_matrix(size, links), register_limit * ii)
        if max_length is not None:
            links += [(origin, op, 0) for op in range(size)]
            links += [(op, origin, body.ops[op].latency - max_length) for op in range(size)]
        # Components can be shifted by whole IIs afterwards, so the links between them can wait.
        component = strong_components(size + 1, links)
        links = [link for link in links if component[link[0]] == component[link[1]]]
        members = Counter(component)
        demands = list(contended_resources(body, ii))
        # A lone op that needs one cycle fits wherever a row is left, and ResMII says one is.
        fillers = [
            op
            for _, cycles in demands
            for op in cycles
            if cycles[op] == 1 and members[component[op]] == 1 and not values
        ]
        weight = {op: n for _, cycles in demands for op, n in cycles.items() if op not in fillers}
        if max_length is None:
            links += _anchors(component[:size], weight, origin, ii)
        gaps = gap_matrix(size + 1, links)
        if not close(gaps):
            return None
        kept = [origin, *(range(size) if values else sorted(weight))]
        node_of = {op: node for node, op in enumerate(kept)}
        resources = [
            Resource(
                units, np.array([node_of[op] for op in ops]), np.array([cycles[op] for op in ops])
            )
            for units, cycles in demands
            if len(ops := [op for op in cycles if op in weight]) > units
        ]
        values = [
            Value(node_of[op], width, [(node_of[by], offset) for by, offset in ends])
            for op, width, ends in values
        ]
        return Problem(
            *(body, ii, gaps[np.ix_(kept, kept)], resources, values, register_limit or 0),
            *(gaps[kept, :size], component[:size], fillers),
        )

    def starts(self, times: Sequence[int]) -> list[int]:
        """The whole schedule, given a time for each node."""
        start: list[int] = (np.array(times)[:, None] + self._to_ops).max(axis=0).tolist()
        table = Reservations(self.body, self.ii)
        for op in set(range(len(start))).difference(self._fillers):
            table.place(op, start[op])
        for op in self._fillers:
            time = table.first_fit(op, 0)
            assert time is not None
            table.place(op, time)
            start[op] = time
        return separate_components(self.body.arcs(), self._component, self.ii, start)


def _anchors(
    component: Sequence[int], weight: dict[int, int], origin: int, ii: int
) -> list[tuple[int, int, int]]:
    """Keep one op of each component in the first stage. All can rotate, so one stays in row 0."""
    anchor: dict[int, int] = {}
    total: Counter[int] = Counter()
    for op in sorted(range(len(component)), key=lambda op: -weight.get(op, 0)):
        anchor.setdefault(component[op], op)
        total[component[op]] += weight.get(op, 0)
    links = [link for op in anchor.values() for link in ((origin, op, 0), (op, origin, 1 - ii))]
    return [*links, (anchor[total.most_common(1)[0][0]], origin, 0)]


def _values(body: LoopBody, ii: int) -> list[Value]:
    values = {i: Value(i, op.vgpr_def, [(i, op.latency)]) for i, op in enumerate(body.ops)}
    for edge in body.edges:
        if edge.kind == DepKind.FLOW:
            values[edge.producer].ends.append((edge.consumer, edge.distance * ii))
    return [value for value in values.values() if value.width]


def _lifetime_limits(
    values: Sequence[Value], gaps: Integers, area: int
) -> list[tuple[int, int, int]]:
    """No value can outlast the register-cycles that the others' shortest lives leave over."""
    close(gaps)
    shortest = [max(int(gaps[v.node, by]) + offset for by, offset in v.ends) for v in values]
    spare = area - sum(value.width * life for value, life in zip(values, shortest, strict=True))
    return [
        (by, value.node, offset - life - spare // value.width)
        for value, life in zip(values, shortest, strict=True)
        for by, offset in value.ends
    ]
