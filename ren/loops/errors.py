"""What the loop schedulers raise."""

from __future__ import annotations

from ren.errors import RenError


class LoopError(RenError, ValueError):
    """A malformed loop body, ordering or program, or a request that cannot be met."""

    def __str__(self) -> str:
        """Python prints the class's name in front, so an unlocated message needs no `error:`."""
        return "\n".join(str(each) if each.location else each.message for each in self.diagnostics)


class InvalidBody(LoopError):
    """`op` or `edge` is the index of the culprit, where there is one."""

    def __init__(self, message: str, *, op: int | None = None, edge: int | None = None) -> None:
        super().__init__(message)
        self.op = op
        self.edge = edge


class Infeasible(LoopError):
    """It is proved that nothing meets the constraints."""


class BudgetExceeded(LoopError):
    """A search gave up. `best` is the best ordering it had, if any: admissible, but unproved."""

    def __init__(self, message: str, best: list[int] | None = None) -> None:
        super().__init__(message)
        self.best = best


def require_counts(**options: int | None) -> None:
    for name, value in options.items():
        if value is not None and not (isinstance(value, int) and value >= 0):
            raise LoopError(f"{name} must be an integer of at least 0, but is {value!r}")
        if value is not None and value >= 2**63:  # IR records them in 64 bits.
            raise LoopError(f"{name} must be below 2^63")
