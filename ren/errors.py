"""What Ren says when its input is wrong, and where in the input."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Literal, NamedTuple

Severity = Literal["error", "warning", "remark", "note"]


class Location(NamedTuple):
    """A place in a file. Lines and columns count from 1."""

    file: str
    line: int
    column: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


@dataclass(frozen=True)
class Diagnostic:
    message: str
    location: Location | None = None
    severity: Severity = "error"
    notes: tuple[Diagnostic, ...] = ()

    @property
    def headline(self) -> str:
        place = f"{self.location}: " if self.location else ""
        return f"{place}{self.severity}: {self.message}"

    def __str__(self) -> str:
        return "\n".join([self.headline, *map(str, self.notes)])


class RenError(Exception):
    """A fault in what the user gave or asked for, as opposed to a fault in Ren."""

    def __init__(self, *diagnostics: Diagnostic | str) -> None:
        super().__init__(*diagnostics)
        self.diagnostics = tuple(Diagnostic(d) if isinstance(d, str) else d for d in diagnostics)

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


class RenWarning(UserWarning):
    """A warning that no listener took."""


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name; empty if nothing is close."""
    from difflib import get_close_matches

    close = get_close_matches(name, list(known), n=1)
    return f"; did you mean '{close[0]}'?" if close else ""


_listener: ContextVar[Callable[[Diagnostic], None] | None] = ContextVar("listener", default=None)


def report(diagnostic: Diagnostic) -> None:
    """Hand a warning or remark to whoever is listening, and carry on."""
    if listener := _listener.get():
        listener(diagnostic)
    elif diagnostic.severity == "warning":
        warnings.warn(str(diagnostic), RenWarning, stacklevel=2)


@contextmanager
def listening(listener: Callable[[Diagnostic], None]) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
