"""Effort counted in steps instead of seconds, so that every run gives the same answer."""

from __future__ import annotations

from dataclasses import dataclass

DEFAULT_BUDGET = 5_000_000
"""The searches charge about one step for each microsecond of work on a current core."""


@dataclass
class Budget:
    left: int

    def spend(self, steps: int) -> None:
        self.left -= steps

    @property
    def exhausted(self) -> bool:
        return self.left <= 0
