"""A modulo schedule in words, and as a reservation table."""

from __future__ import annotations

from itertools import pairwise

from ren.loops.body import LoopBody
from ren.loops.bounds import critical_cycle, resource_bounds
from ren.loops.schedule import ModuloSchedule, lifetime_ends

_LONGEST_CYCLE_SHOWN = 12


def verdict(schedule: ModuloSchedule) -> str:
    limits = {"registers": schedule.register_limit, "stages": schedule.max_stages}
    within = " and ".join(f"{most} {what}" for what, most in limits.items() if most is not None)
    within = within and f" within {within}"
    if schedule.proved_optimal:
        return f"proved optimal{within}"
    return f"best found{within}; not proved optimal, the lower bound is {schedule.lower_bound}"


def report(body: LoopBody, schedule: ModuloSchedule) -> str:
    """II against MII, what binds it, the stages and the register pressure."""
    ii, by_resource = schedule.ii, resource_bounds(body)
    by_cycle, cycle = critical_cycle(body)
    busiest = max(by_resource.values(), default=0)
    least = max(1, busiest, by_cycle)
    causes = [f"resource {name}" for name, bound in by_resource.items() if bound == least]
    if by_cycle == least:
        names = [body.ops[arc.source].name for arc in cycle]
        if len(names) > _LONGEST_CYCLE_SHOWN:
            names[_LONGEST_CYCLE_SHOWN // 2 : -_LONGEST_CYCLE_SHOWN // 2] = ["..."]
        delay, distance = sum(arc.delay for arc in cycle), sum(arc.distance for arc in cycle)
        causes.append(
            f"cycle {' -> '.join([*names, names[0]])} (delay {delay}, distance {distance})"
        )
    use = [
        f"{name} {sum(body.ops[op].occupancy for op in users) / (capacity * ii):.0%}"
        for name, (capacity, users) in body.limited_resources().items()
    ]
    lives = zip(body.ops, schedule.start, lifetime_ends(body, ii, schedule.start), strict=True)
    copies = [(op.name, -((begin - end) // ii)) for op, begin, end in lives if op.vgpr_def]
    pressure = f"MaxLive {schedule.max_live}"
    if copies and (most := max(copies, key=lambda each: each[1]))[1] > 1:
        pressure += f"; {most[0]} has the most copies in flight, {most[1]}"
    rows = {
        "II": f"{ii} ({verdict(schedule)})",
        "MII": f"{least} (ResMII {busiest}, RecMII {by_cycle})",
        "bound by": "; ".join(causes) or "nothing: an iteration can start in every cycle",
        "stages": f"{schedule.stages} (length {schedule.length})",
        "registers": pressure,
        "busy": ", ".join(use) or "no resource is limited",
    }
    return f"{body.name}\n" + "".join(f"  {key:10} {text}\n" for key, text in rows.items())


def reservation_table(body: LoopBody, schedule: ModuloSchedule) -> str:
    """Which ops hold each resource in each row, as `name[stage]`. Equal rows are merged."""
    ii, start = schedule.ii, schedule.start
    holders: dict[str, list[int]] = {}
    for index, op in enumerate(body.ops):
        if op.occupancy:
            holders.setdefault(op.resource, []).append(index)
    cuts = {0, ii}
    for op, time in zip(body.ops, start, strict=True):
        cuts.update((time % ii, (time + op.occupancy) % ii) if op.occupancy else ())

    def cell(ops: list[int], row: int) -> str:
        names = []
        for op in ops:
            if (times := -(((row - start[op]) % ii - body.ops[op].occupancy) // ii)) > 0:
                names.append(f"{body.ops[op].name}[{start[op] // ii}]" + f"x{times}" * (times > 1))
        return " ".join(names) or "."

    lines = [["row", *(f"{name} ({body.capacity(name) or 'unlimited'})" for name in holders)]]
    for row, stop in pairwise(sorted(cuts)):
        label = str(row) if stop == row + 1 else f"{row}-{stop - 1}"
        lines.append([label, *(cell(ops, row) for ops in holders.values())])
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    table = ("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
    return f"{body.name}, II {ii}\n" + "".join(f"{line}\n" for line in table)
