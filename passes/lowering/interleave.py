"""Orders a loop body so that independent chains of instructions alternate.

A processor looks only a few dozen instructions ahead, which is less than one product's latency
times its issue width, and LLVM keeps the order that it is given. This is list scheduling of one
iteration: far cheaper than a modulo schedule, and most of its gain.
"""

from __future__ import annotations

from collections import defaultdict
from heapq import heappop, heappush

from xdsl.ir import Block, Operation

from ren.dialects.low.ops import InstructionOp
from ren.dialects.low.semantics import Opcode

ISSUE_WIDTH = 2
LIVE_VALUES = 14
_LATENCIES = {
    **dict.fromkeys((Opcode.FMA, Opcode.FMS, Opcode.FNMA), 5),
    **dict.fromkeys((Opcode.FMUL, Opcode.FADD, Opcode.FSUB, Opcode.ROUND, Opcode.MUL_LO32), 3),
    Opcode.MUL: 4,
    Opcode.MULHI_U: 6,
    Opcode.SHUFFLE: 2,
}


def interleave(body: Block) -> None:
    """Each store in `body` must depend on every load that it overlaps, as a butterfly's do."""
    ops = [op for op in body.ops if isinstance(op, InstructionOp)]
    places: dict[object, int] = {op: place for place, op in enumerate(ops)}
    inputs = [{places[v.owner] for v in op.operands if v.owner in places} for op in ops]
    users: defaultdict[int, list[int]] = defaultdict(list)
    for place, sources in enumerate(inputs):
        for source in sources:
            users[source].append(place)
    unissued = [len(sources) for sources in inputs]
    unread = [len(users[place]) for place in range(len(ops))]
    earliest = [0] * len(ops)
    candidates = [place for place, count in enumerate(unissued) if not count]
    order: list[Operation] = []
    cycle = live = 0
    while candidates:
        passed_over: list[int] = []
        slots = ISSUE_WIDTH
        while candidates and slots:
            place = heappop(candidates)
            growth = bool(users[place]) - sum(unread[source] == 1 for source in inputs[place])
            # The oldest op always may go, or a full register file would stop everything.
            is_crowded = growth > 0 and live + growth > LIVE_VALUES and passed_over
            if earliest[place] > cycle or is_crowded:
                passed_over.append(place)
                continue
            order.append(ops[place])
            slots, live = slots - 1, live + growth
            for source in inputs[place]:
                unread[source] -= 1
            for user in users[place]:
                done = cycle + _LATENCIES.get(ops[place].semantic.opcode, 1)
                earliest[user], unissued[user] = max(earliest[user], done), unissued[user] - 1
                if not unissued[user]:
                    heappush(candidates, user)
        for place in passed_over:
            heappush(candidates, place)
        cycle += 1
    for op in order:
        body.add_op(body.detach_op(op))
