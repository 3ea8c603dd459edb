"""A minimum cut, by Dinic's algorithm. The libraries that have one take longer to import than
this takes to run on a typical program."""

from __future__ import annotations

from collections.abc import Iterable

SOURCE, SINK = 0, 1
_UNCUTTABLE = 1 << 80


class Network:
    def __init__(self) -> None:
        self._edges_from: list[list[int]] = [[], []]
        # Edge `e ^ 1` is the reverse of edge `e`.
        self._heads: list[int] = []
        self._room: list[int] = []

    def vertex(self) -> int:
        self._edges_from.append([])
        return len(self._edges_from) - 1

    def _connect(self, tail: int, head: int, forward: int, backward: int = 0) -> None:
        self._edges_from[tail].append(len(self._heads))
        self._edges_from[head].append(len(self._heads) + 1)
        self._heads += head, tail
        self._room += forward, backward

    def tie(self, vertices: Iterable[int], cost: int) -> None:
        """A cut pays `cost`, once, unless all of `vertices` are on one side."""
        members = sorted(set(vertices))
        if len(members) < 2 or members[:2] == [SOURCE, SINK]:
            return
        if len(members) == 2:
            self._connect(members[0], members[1], cost, cost)
            return
        entrance, way_out = self.vertex(), self.vertex()
        self._connect(entrance, way_out, cost)
        for member in members:
            self._connect(member, entrance, _UNCUTTABLE)
            self._connect(way_out, member, _UNCUTTABLE)

    def sink_side(self) -> set[int]:
        """The smallest such side of any cheapest cut."""
        while SOURCE in (distance := self._distances()):
            self._saturate(distance)
        return set(distance)

    def _distances(self) -> dict[int, int]:
        """To the sink, along edges with room."""
        distance, queue = {SINK: 0}, [SINK]
        for vertex in queue:
            for edge in self._edges_from[vertex]:
                if self._room[edge ^ 1] and (tail := self._heads[edge]) not in distance:
                    distance[tail] = distance[vertex] + 1
                    if tail != SOURCE:
                        queue.append(tail)
        return distance

    def _saturate(self, distance: dict[int, int]) -> None:
        """Push flow downhill until every such path has a full edge."""
        heads, room = self._heads, self._room
        distance[SOURCE] = _UNCUTTABLE
        tried = [0] * len(self._edges_from)
        path: list[int] = []
        while True:
            vertex = heads[path[-1]] if path else SOURCE
            if vertex == SINK:
                flow = min(room[edge] for edge in path)
                for edge in path:
                    room[edge] -= flow
                    room[edge ^ 1] += flow
                del path[next(i for i, edge in enumerate(path) if not room[edge]) :]
            elif tried[vertex] < len(self._edges_from[vertex]):
                edge = self._edges_from[vertex][tried[vertex]]
                if room[edge] and distance.get(heads[edge], _UNCUTTABLE) < distance[vertex]:
                    path.append(edge)
                else:
                    tried[vertex] += 1
            elif path:
                del distance[vertex]  # A dead end.
                path.pop()
            else:
                return
