"""What makes an ordering or a modulo schedule right. The searches share no code with this file."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from ren.loops.body import LoopBody, Tag
from ren.loops.errors import LoopError, require_counts


@dataclass(frozen=True)
class DependenceViolation:
    """C2: the consumer of `body.edges[edge]` starts `shortfall` cycles too early."""

    edge: int
    shortfall: int
    message: str


@dataclass(frozen=True)
class ResourceViolation:
    """C4: `ops` cover each of `rows` too often."""

    resource: str
    rows: range
    ops: tuple[int, ...]
    message: str


def check_dependences(body: LoopBody, ii: int, start: Sequence[int]) -> list[DependenceViolation]:
    """C2: every edge whose consumer starts before the producer's delay has passed."""
    _require_schedule(body, ii, start)
    found = []
    for index, edge in enumerate(body.edges):
        ready = start[edge.producer] + body.delay(edge) - edge.distance * ii
        if (shortfall := ready - start[edge.consumer]) > 0:
            producer, consumer = body.ops[edge.producer].name, body.ops[edge.consumer].name
            carried = f" at distance {edge.distance}" if edge.distance else ""
            message = (
                f"C2: '{consumer}' starts at {start[edge.consumer]}, but its dependence on "
                f"'{producer}'{carried} allows {ready} at the earliest ({shortfall} short)"
            )
            found.append(DependenceViolation(index, shortfall, message))
    return found


def check_resources(body: LoopBody, ii: int, start: Sequence[int]) -> list[ResourceViolation]:
    """C4: every run of rows in which a resource has more users than units."""
    _require_schedule(body, ii, start)
    found = []
    for resource in dict.fromkeys(op.resource for op in body.ops):
        if (capacity := body.capacity(resource)) is None:
            continue
        spans = {
            index: (start[index], start[index] + op.occupancy)
            for index, op in enumerate(body.ops)
            if op.resource == resource
        }
        cuts = sorted({0, ii, *(time % ii for span in spans.values() for time in span)})
        for row, stop in pairwise(cuts):
            covers = {
                index: times
                for index, (begin, end) in spans.items()
                if (times := (end - 1 - row) // ii - (begin - 1 - row) // ii)
            }
            if (needed := sum(covers.values())) > capacity:
                where = f"row {row}" if stop == row + 1 else f"rows {row} to {stop - 1}"
                names = ", ".join(f"'{body.ops[index].name}'" for index in covers)
                message = (
                    f"C4: {resource} has capacity {capacity}, but is used {needed} times "
                    f"in {where} of {ii}, by {names}"
                )
                found.append(ResourceViolation(resource, range(row, stop), tuple(covers), message))
    return found


def _require_schedule(body: LoopBody, ii: int, start: Sequence[int]) -> None:
    body.validate()
    if ii < 1:
        raise LoopError(f"the initiation interval must be at least 1, but is {ii}")
    if len(start) != len(body.ops):
        raise LoopError(f"the schedule has {len(start)} starts for {len(body.ops)} ops")


@dataclass(frozen=True)
class OrderingCost:
    start: list[int]
    makespan: int
    vgpr_peak: int


def check_ordering(body: LoopBody, order: Sequence[int]) -> None:
    """Raise unless `order` lists each op once, producers before their consumers."""
    body.validate()
    if sorted(order) != list(range(len(body.ops))):
        raise LoopError(f"an ordering must list each of the {len(body.ops)} op indices once")
    position = {op: place for place, op in enumerate(order)}
    for edge in body.edges:
        if edge.distance == 0 and position[edge.producer] > position[edge.consumer]:
            producer, consumer = body.ops[edge.producer].name, body.ops[edge.consumer].name
            raise LoopError(f"the ordering puts '{consumer}' before its producer '{producer}'")


def evaluate(body: LoopBody, order: Sequence[int], lds_contention_penalty: int = 0) -> OrderingCost:
    """Issue the ops in `order`, each as early as its producers, its unit and the port allow."""
    require_counts(lds_contention_penalty=lds_contention_penalty)
    check_ordering(body, order)
    start = [0] * len(order)
    busy_until: dict[str, list[int]] = {}
    port = live = peak = makespan = 0
    for index in order:
        op = body.ops[index]
        inputs = (e for e in body.edges if e.consumer == index and e.distance == 0)
        time = max((start[e.producer] + body.delay(e) for e in inputs), default=0)
        units = busy_until.setdefault(op.resource, [])
        if op.occupancy and len(units) == body.capacity(op.resource):
            units.remove(free := min(units))
            time = max(time, free)
        if lds_contention_penalty and op.resource in ("LDS", "GLOBAL_MEM"):
            time = max(time, port)
            port = time + lds_contention_penalty
        if op.occupancy:
            units.append(time + op.occupancy)
        start[index] = time
        makespan = max(makespan, time + op.latency)
        peak = max(peak, live + op.vgpr_def)
        live += op.vgpr_def - op.vgpr_kill
    return OrderingCost(start, makespan, peak)


def globals_per_block(body: LoopBody, order: Sequence[int]) -> list[int]:
    """How many global loads come before each COMPUTE, since the one before it."""
    counts = [0]
    for index in order:
        if body.ops[index].tag == Tag.COMPUTE:
            counts.append(0)
        counts[-1] += body.ops[index].tag == Tag.GLOBAL_LOAD
    return counts[:-1]


def broken_half_rules(
    body: LoopBody, order: Sequence[int], max_globals_per_block: int = 0
) -> list[str]:
    """Which of H1 (halves apart), H2 (ops inside their blocks) and H3 (loads a block) fail."""
    middle = len(order) // 2
    if any(index >= middle for index in order[:middle]):
        return ["H1"]
    broken = set()
    for half in (order[:middle], order[middle:]):
        computed: set[int] = set()
        strays = loads = 0
        for index in half:
            tag = body.ops[index].tag
            inputs = {e.producer for e in body.edges if e.consumer == index and e.distance == 0}
            if tag == Tag.COMPUTE or inputs & computed:
                computed.add(index)
            strays = 0 if tag == Tag.COMPUTE else strays + (index not in computed)
            loads = 0 if tag == Tag.COMPUTE else loads + (tag == Tag.GLOBAL_LOAD)
            if 0 < max_globals_per_block < loads:
                broken.add("H3")
        if computed and strays:
            broken.add("H2")
    return sorted(broken)
