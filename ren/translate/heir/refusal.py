"""What the importer raises for a program that has no meaning in Ren's rings."""

from __future__ import annotations

from xdsl.ir import Operation

from ren.translate.heir.dialects.types import Ring


class Refusal(Exception):
    """Why something cannot be imported. Whoever catches it knows the op."""

    def __init__(self, reason: str, ring: Ring | None = None) -> None:
        super().__init__(reason)
        self.ring = ring


class Refused(Exception):
    """A refusal, and the op that met it."""

    def __init__(self, op: Operation, refusal: Refusal) -> None:
        super().__init__(op, refusal)
        self.op, self.refusal = op, refusal
