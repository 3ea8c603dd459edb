"""Parts a graph with calls into regions, each of which is to be one call.

A call's *stage* is the length of the longest chain of calls that ends in it. Other ops join the
stage of their latest source, so a connected set of one stage can always run as one.
"""

from __future__ import annotations

from collections import defaultdict
from functools import lru_cache
from typing import NamedTuple

from ren.ir import Node, Op
from ren.ir.function import Function
from ren.ir.op import TRANSFORMS
from ren.ir.routine import Routine, is_plain_graph
from ren.ir.storage import is_lift, is_pick
from ren.ir.walk import postorder
from ren.passes.ring.share_rotations import lifted_automorphism

MAX_INLINED_CALLS = 128
"""In one region. Planning it takes about as long as planning each of them."""
SHORT_PROGRAM = 8
"""With up to this many changes of base, planning it whole costs little and gains up to a tenth."""
SHARED_BYTES = 16 << 20
"""Of the arguments of two calls. Less than this is likely to be cached still for the second."""
_MOST_PAIRED = 64
"""Arguments. A routine with more is too large to plan again, and to hold twice in memory."""
_LINEAR = TRANSFORMS | {Op.ADD, Op.SUB, Op.NEG, Op.SCALE}


class Region(NamedTuple):
    members: set[Node]
    outputs: list[Node]
    """The members that others use."""
    call: Node | None
    """If the region is just that call, with its results."""


def is_value(node: Node) -> bool:
    """An argument or a result: a poly that is in memory between calls."""
    return node.op is Op.RESULT or (node.op is Op.AS_RING and node.base.op is Op.ARG)


def is_free(node: Node) -> bool:
    """It costs nothing, so each region that needs it has it again."""
    if node.op is Op.TO_RING:
        while is_pick(node):
            node = node.src[0]
        return node.op is Op.AS_RING or is_value(node)
    return (
        node.op is not Op.CALL
        and (node.ring is None or node.op is Op.AS_RING)
        and not is_value(node)
    )


def constant_nodes(nodes: list[Node]) -> set[Node]:
    """Those that are the same in every call of the program."""
    found: set[Node] = set()
    for node in nodes:
        if node.arg.constant if node.op is Op.ARG else found.issuperset(node.src):
            found.add(node)
    return found


class _Traits(NamedTuple):
    is_inlinable: bool
    converts: bool
    """It changes base, so its results end in transforms that it could share with others."""
    rotated: frozenset[int]
    """The arguments whose lifts `share-rotations` could share."""


@lru_cache(maxsize=1024)
def _traits(routine: Routine) -> _Traits:
    body = routine.body
    if routine.no_inline or routine.program or not is_plain_graph(body):
        return _Traits(False, False, frozenset())
    assert isinstance(body, Function)
    nodes = body.root.toposort()
    rotated = {inner.src[0] for inner in map(lifted_automorphism, nodes) if inner}
    positions = frozenset(place for place, arg in enumerate(body.args) if arg in rotated)
    return _Traits(True, any(map(_converts, nodes)), positions)


def _converts(node: Node) -> bool:
    return node.op is Op.RESCALE or is_lift(node)


def _is_inlinable(call: Node) -> bool:
    return call.arg.trips is None and _traits(call.arg.routine).is_inlinable


def _is_short(calls: list[Node], work: list[Node]) -> bool:
    if not calls or not all(map(_is_inlinable, calls)):
        return False
    if len(calls) == 1:
        return True
    return (
        len(calls) <= SHORT_PROGRAM
        and all(_traits(call.arg.routine).converts for call in calls)
        and any(node.op not in (Op.CALL, Op.RESULT) for node in work)
    )


def regions_of(nodes: list[Node]) -> list[Region]:
    """`nodes` are a graph in order, the root last. Each region comes after those that it reads."""
    graph = _Graph(nodes)
    calls = [node for node in graph.work if node.op is Op.CALL]
    if _is_short(calls, graph.work):
        return [graph.region(graph.work)]
    stages, groups, unpaired = graph.stages(), [], dict[object, list[Node]]()
    for group in graph.connected(graph.work, stages):
        if _gains_by_inlining(group, graph):
            groups.append((stages[group[0]], 0, group))
            continue
        # Ops that read the same result stay together, so that it is read once.
        for near in graph.connected([node for node in group if node.op is not Op.CALL], stages):
            if others := [node for node in near if node.op is not Op.RESULT]:
                groups.append((stages[others[0]], 1, others))
        for call in (node for node in group if node.op is Op.CALL):
            members, kind = [call, *graph.users[call]], (call.arg, stages[call], call.src[-1:])
            if (partner := unpaired.pop(kind, None)) and _share_much(partner[0], members):
                partner += members
            else:
                groups.append((stages[call], 0, members))
                unpaired[kind] = members
    return [graph.region(group) for *_, group in sorted(groups, key=lambda each: each[:2])]


def _share_much(other: Node, members: list[Node]) -> bool:
    """Then the two calls run as one, which reads a key once. Of more than two, the temporaries
    would cost as much as that saves. A key has limbs to spare, so a result gives the size."""
    call, result, *_ = members
    shared = len({*call.src} & {*other.src}) * result.known_ring.nbytes
    return shared >= SHARED_BYTES and len(call.src) <= _MOST_PAIRED and _is_inlinable(call)


_Stage = tuple[bool, int]
"""Whether it varies, since work on constants is kept apart, and the number of the stage."""


class _Graph:
    """`work` has the nodes that belong to one region each. Their edges pass over free nodes."""

    def __init__(self, nodes: list[Node]) -> None:
        self._root, self._constant = nodes[-1], constant_nodes(nodes)
        self.work = [n for n in nodes if not is_free(n) and (n.op is Op.RESULT or not is_value(n))]
        self._order = {node: place for place, node in enumerate(self.work)}
        self.sources: dict[Node, list[Node]] = {}
        self.users: defaultdict[Node, list[Node]] = defaultdict(list)
        for node in (*self.work, self._root):
            self.sources[node] = [s for s in map(_unpicked, node.src) if s in self._order]
            for source in self.sources[node]:
                self.users[source].append(node)

    def stages(self) -> dict[Node, _Stage]:
        stages: dict[Node, _Stage] = {}
        for node in self.work:
            varies = node not in self._constant
            earlier = [stages[s][1] for s in self.sources[node] if stages[s][0] == varies]
            stages[node] = varies, max(earlier, default=0) + (node.op is Op.CALL)
        # Work on the arguments alone waits for its first user, or all of it would be live at once.
        for node in reversed(self.work):
            if stages[node] == (True, 0):
                users = [user for user in self.users[node] if user is not self._root]
                latest = [stages[user][1] - (user.op is Op.CALL) for user in users]
                stages[node] = True, min(latest, default=0)
        return stages

    def connected(self, members: list[Node], stages: dict[Node, _Stage]) -> list[list[Node]]:
        """Calls that rotate the same poly count as neighbours."""
        inside, rotating = set(members), defaultdict(list)
        for call in (node for node in members if node.op is Op.CALL):
            for poly in rotated_by(call):
                rotating[poly, stages[call]].append(call)

        def neighbours(node: Node) -> list[Node]:
            near = [*self.sources[node], *self.users[node]]
            for poly in rotated_by(node) if node.op is Op.CALL else ():
                near += rotating.pop((poly, stages[node]), ())
            return [other for other in near if other in inside and stages[other] == stages[node]]

        groups = []
        for node in members:
            if node in inside:
                groups.append(sorted(postorder([node], neighbours), key=self._order.__getitem__))
                inside.difference_update(groups[-1])
        return groups

    def region(self, group: list[Node]) -> Region:
        members = set(group)
        outputs = [node for node in group if not members.issuperset(self.users[node])]
        is_one_call = group[0].op is Op.CALL and all(node.op is Op.RESULT for node in group[1:])
        return Region(members, outputs, group[0] if is_one_call else None)


def _unpicked(node: Node) -> Node:
    while node.op is Op.TO_RING and is_free(node):
        node = node.src[0]
    return node


def rotated_by(call: Node) -> list[Node]:
    return [call.src[position] for position in _traits(call.arg.routine).rotated]


def _gains_by_inlining(group: list[Node], graph: _Graph) -> bool:
    """It does if rotations share an operand, or if transforms at the ends of calls would merge:
    with each other in a sum, or with those of a change of base that follows."""
    calls = [node for node in group if node.op is Op.CALL]
    if len(calls) > MAX_INLINED_CALLS or not all(map(_is_inlinable, calls)):
        return False
    rotated = [poly for call in calls for poly in rotated_by(call)]
    if len(set(rotated)) < len(rotated):
        return True
    linear_in: dict[Node, Node] = {}
    for node in group:
        origins = {linear_in[source] for source in graph.sources[node] if source in linear_in}
        if node.op is Op.CALL:
            if _traits(node.arg.routine).converts:
                linear_in[node] = node
        elif origins and _converts(node):
            return True
        elif origins and (node.op in _LINEAR or node.op is Op.RESULT or is_pick(node)):
            if len(origins) > 1:
                return True
            (linear_in[node],) = origins
    return False
