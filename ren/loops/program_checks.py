"""The rules V1 to V8 for a double-buffered program, whether derived or written by hand."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from ren.loops.body import DepEdge, DepKind, LoopBody, Tag
from ren.loops.errors import require_counts
from ren.loops.program import Entry, EntryKind, Program, is_prefetch

_Fault = tuple[str, tuple[int, ...], str]
"""The rule, the ops, and a sentence with a `{}` for each op."""

_LOADS = (Tag.GLOBAL_LOAD, Tag.FRAGMENT_LOAD)
_KERNEL_RUNS = 3


@dataclass(frozen=True)
class RuleViolation:
    rule: str
    ops: tuple[int, ...]
    message: str


def verify_program(
    body: LoopBody,
    program: Program,
    *,
    max_globals_per_block: int = 0,
    num_k_mmas: int | None = None,
) -> list[RuleViolation]:
    """Every broken rule, once. `num_k_mmas=1` says that the warp groups run staggered (V4)."""
    body.validate()
    require_counts(max_globals_per_block=max_globals_per_block, num_k_mmas=num_k_mmas)
    entries = [*program.prologue, *program.kernel, *program.epilogue]
    faults: list[_Fault] = [
        ("V1", (), f"the program runs op {entry.value}, but the body has {len(body.ops)} ops")
        for entry in entries
        if entry.kind == EntryKind.OP and not 0 <= entry.value < len(body.ops)
    ]
    if not faults:
        faults += [
            ("V1", (), f"{entry.kind} has the negative count {entry.value}")
            for entry in entries
            if entry.kind in (EntryKind.WAIT_VM, EntryKind.WAIT_LGKM) and entry.value < 0
        ]
        kernel = [entry.value for entry in program.kernel if entry.kind == EntryKind.OP]
        faults += _placement_faults(body, kernel, program)
        faults += _block_faults(body, kernel, max_globals_per_block, staggered=num_k_mmas == 1)
        faults += _stage_faults(body)
        faults += _Trace(body, program).faults()
    return [
        RuleViolation(rule, ops, f"{rule}: {text.format(*(repr(body.ops[i].name) for i in ops))}")
        for rule, ops, text in dict.fromkeys(faults)
    ]


def _placement_faults(body: LoopBody, kernel: list[int], program: Program) -> Iterator[_Fault]:
    runs = Counter(kernel)
    for op in range(len(body.ops)):
        if runs[op] != 1:
            yield "V1", (op,), f"{{}} is in the kernel {runs[op]} times, instead of once"
    for phase, entries in (("prologue", program.prologue), ("epilogue", program.epilogue)):
        for op, times in Counter(e.value for e in entries if e.kind == EntryKind.OP).items():
            if times > 1:
                yield "V1", (op,), f"{{}} is in the {phase} {times} times"
    for earlier, later in pairwise(kernel):
        halves = body.half_of(earlier), body.half_of(later)
        if halves == (1, 0):
            yield "V1", (earlier, later), "{} of half 1 comes before {} of half 0"
    for half in (0, 1):
        ops = [op for op in kernel if body.half_of(op) == half]
        if ops and body.ops[ops[-1]].tag != Tag.COMPUTE:
            yield "V1", (ops[-1],), f"half {half} ends with {{}}, in a block with no COMPUTE"


def _block_faults(
    body: LoopBody, kernel: list[int], max_globals: int, staggered: bool
) -> Iterator[_Fault]:
    blocks: list[list[int]] = [[]]
    for op in kernel:
        blocks[-1].append(op)
        if body.ops[op].tag == Tag.COMPUTE:
            blocks.append([])
    half = [body.half_of(block[-1]) if block else None for block in blocks]
    for number, block in enumerate(blocks):
        loads = tuple(op for op in block if body.ops[op].tag == Tag.GLOBAL_LOAD)
        if 0 < max_globals < len(loads):
            names = ", ".join(["{}"] * len(loads))
            yield "V2", loads, f"block {number} has more than {max_globals} global loads: {names}"
        inner = 0 < number < len(blocks) - 1 and len(set(half[number - 1 : number + 2])) == 1
        if staggered and inner:
            reads = [op for op in blocks[number + 1] if body.ops[op].tag == Tag.FRAGMENT_LOAD]
            for pair in ((load, read) for load in loads for read in reads):
                if all(body.ops[op].stage == half[number] for op in pair):
                    text = f"{{}} in block {number} fills the stage that {{}} reads in the next"
                    yield "V4", pair, text + ", which the other warp group runs at the same time"


def _stage_faults(body: LoopBody) -> Iterator[_Fault]:
    completed = set()
    for index, op in enumerate(body.ops):
        if op.stage != (half := body.half_of(index)):
            if op.tag == Tag.FRAGMENT_LOAD:
                yield "V3", (index,), f"{{}} is in half {half}, but reads stage {op.stage}"
            elif op.tag == Tag.GLOBAL_LOAD:
                completed.add(half)
    if not any(map(is_prefetch, body.ops)):
        yield "V3", (), "no global load is a prefetch (k_offset K0, K1 or K_NEXT)"
    for half in sorted({0, 1} - completed):
        yield "V3", (), f"half {half} has no completion load (a global load into the other stage)"


class _Trace:
    """The prologue, a few runs of the kernel and the epilogue, laid end to end."""

    def __init__(self, body: LoopBody, program: Program) -> None:
        self._body = body
        self._entries: list[Entry] = []
        self._position: dict[tuple[int, int], int] = {}
        phases = [program.prologue, *[program.kernel] * _KERNEL_RUNS, program.epilogue]
        for iteration, phase in enumerate(phases, start=-1):
            for entry in phase:
                if entry.kind == EntryKind.OP:
                    self._position[entry.value, iteration] = len(self._entries)
                self._entries.append(entry)

    def faults(self) -> Iterator[_Fault]:
        for edge in self._body.edges:
            for iteration in range(_KERNEL_RUNS + 1):
                if (use := self._position.get((edge.consumer, iteration))) is not None:
                    issue = self._position.get((edge.producer, iteration - edge.distance))
                    if broken := self._edge_fault(edge, issue, use):
                        yield broken[0], (edge.producer, edge.consumer), broken[1]

    def _edge_fault(self, edge: DepEdge, issue: int | None, use: int) -> tuple[str, str] | None:
        producer, consumer = self._body.ops[edge.producer], self._body.ops[edge.consumer]
        from_load = edge.kind == DepKind.FLOW and producer.tag in _LOADS
        if issue is None:
            return ("V5", "{} has not been issued when {} needs its data") if from_load else None
        if issue >= use:
            return "V5", "{} must come before {}"
        overwrites = (
            edge.kind == DepKind.ANTI
            and producer.tag == Tag.FRAGMENT_LOAD
            and consumer.tag in _LOADS
            and producer.slot == consumer.slot
        )
        if not from_load and not overwrites:
            return None
        is_global = producer.tag == Tag.GLOBAL_LOAD
        rule = "V8" if overwrites else "V6" if is_global else "V7"
        wait = EntryKind.WAIT_VM if is_global else EntryKind.WAIT_LGKM
        verb = "overwrites its slot" if overwrites else "uses its data"
        if (retired := self._retirement(wait, issue, use)) is None:
            return rule, f"no {wait} retires {{}} before {{}} {verb}"
        if rule != "V7" and all(e.kind != EntryKind.BARRIER for e in self._entries[retired:use]):
            return rule, f"{{}} is retired, but no BARRIER tells other warps before {{}} {verb}"
        return None

    def _retirement(self, wait: EntryKind, issue: int, stop: int) -> int | None:
        """The first wait before `stop` that the load at `issue` cannot outlast."""
        ticks = 0
        for position in range(issue + 1, stop):
            entry = self._entries[position]
            if entry.kind == EntryKind.OP:
                op = self._body.ops[entry.value]
                ticks += op.vm_cost if wait == EntryKind.WAIT_VM else op.lgkm_cost
            elif entry.kind == wait and ticks >= entry.value:
                return position
        return None
