"""The operations and dependences that a loop body is made of."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum


class Tag(StrEnum):
    GLOBAL_LOAD = "GLOBAL_LOAD"
    SHARED_STORE = "SHARED_STORE"
    FRAGMENT_LOAD = "FRAGMENT_LOAD"
    COMPUTE = "COMPUTE"
    VALU_COMPUTE = "VALU_COMPUTE"
    SYNC = "SYNC"
    FENCE = "FENCE"
    GENERIC = "GENERIC"


class DepKind(StrEnum):
    FLOW = "FLOW"
    ANTI = "ANTI"
    OUTPUT = "OUTPUT"


K_OFFSETS = ("K_PREV", "K0", "K1", "K_NEXT")


@dataclass(frozen=True)
class OpNode:
    """An operation. Its result is ready after `latency` cycles; it holds a unit for `occupancy`."""

    name: str
    tag: str
    resource: str
    latency: int = 0
    occupancy: int = None  # type: ignore[assignment]  # left out, it becomes the latency
    vgpr_def: int = 0
    vgpr_kill: int = 0
    channel: int = -1
    stage: int = 0
    subtile: int = 0
    k_offset: str | None = None
    vm_cost: int = 0
    lgkm_cost: int = 0

    def __post_init__(self) -> None:
        if self.occupancy is None:
            object.__setattr__(self, "occupancy", self.latency)

    @property
    def slot(self) -> tuple[int, int, int]:
        """The part of shared memory that a load reads or fills."""
        return self.channel, self.stage, self.subtile


@dataclass(frozen=True)
class DepEdge:
    """The consumer in iteration i waits for the producer in iteration i - distance."""

    producer: int
    consumer: int
    kind: str = DepKind.FLOW
    distance: int = 0
    latency: int | None = None
