"""A double-buffered loop with its synchronization written out."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum

from ren.loops.body import OpNode, Tag


class EntryKind(StrEnum):
    OP = "OP"
    WAIT_VM = "WAIT_VM"
    WAIT_LGKM = "WAIT_LGKM"
    BARRIER = "BARRIER"
    SET_PRIO = "SET_PRIO"
    SCHEDULE_BARRIER = "SCHEDULE_BARRIER"


@dataclass(frozen=True)
class Entry:
    """`value` is the op's index, the count to wait for, or the priority."""

    kind: EntryKind
    value: int = 0


@dataclass(frozen=True)
class Block:
    """The loads that lead up to one COMPUTE, as op indices."""

    fragment_loads: list[int]
    global_loads: list[int]
    compute: int


@dataclass
class Program:
    """The three phases say everything; the other fields record how they were derived."""

    prologue: list[Entry]
    kernel: list[Entry]
    epilogue: list[Entry]
    blocks: list[Block] = field(default_factory=list)
    wait_lgkm_first: list[int] = field(default_factory=list)
    wait_vm_last: list[int] = field(default_factory=list)


def is_prefetch(op: OpNode) -> bool:
    """Whether it is a global load of data for a later iteration."""
    return op.tag == Tag.GLOBAL_LOAD and op.k_offset in ("K0", "K1", "K_NEXT")
