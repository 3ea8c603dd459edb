"""A status line for long work. It appears only on a terminal, and is erased after."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from time import monotonic

PATIENCE = 2.0
"""Seconds before anything is shown."""


@dataclass
class _Line:
    activity: str
    start: float
    shown: bool = False


_line: ContextVar[_Line | None] = ContextVar("line", default=None)


def _overwrite(text: str) -> None:
    print(f"\r\x1b[K{text}", end="", file=sys.stderr, flush=True)


def progress(stage: str) -> None:
    if (line := _line.get()) and (elapsed := monotonic() - line.start) >= PATIENCE:
        line.shown = True
        _overwrite(f"{line.activity}: {stage} ({elapsed:.0f} s)")


@contextmanager
def showing_progress(activity: str) -> Iterator[None]:
    line = _Line(activity, monotonic())
    token = _line.set(line if sys.stderr and sys.stderr.isatty() else None)
    try:
        yield
    finally:
        _line.reset(token)
        if line.shown:
            _overwrite("")
