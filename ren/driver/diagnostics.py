"""Showing a diagnostic with its source line and a caret."""

from __future__ import annotations

import os
import unicodedata

from ren.errors import Diagnostic, Location, RenError
from ren.support.files import read_text

_REACH = 200
"""How many characters of a line are shown on either side of the caret."""


class Sources:
    """The texts that diagnostics point into."""

    def __init__(self) -> None:
        self._texts: dict[str, str] = {}
        self._lines: dict[str, list[str]] = {}

    def add(self, name: str, text: str) -> None:
        """Keep a text, because a pipe cannot be read again and a file may be overwritten."""
        self._texts[name] = text
        self._lines.pop(name, None)

    def render(self, diagnostic: Diagnostic) -> str:
        parts = [diagnostic.headline]
        if diagnostic.location:
            parts += self._excerpt(diagnostic.location)
        shown = diagnostic.location
        for note in diagnostic.notes:
            parts.append(note.headline if note.location == shown else self.render(note))
            shown = note.location
        return "\n".join(parts)

    def _excerpt(self, location: Location) -> list[str]:
        if location.file not in self._lines:
            self._lines[location.file] = self._text(location.file).split("\n")
        lines = self._lines[location.file]
        if lines == [""] or not 1 <= location.line <= len(lines):
            return []
        line = lines[location.line - 1]
        column = max(location.column - 1, 0)
        before, after = line[:column], line[column:]
        if len(before) > _REACH:
            before = "..." + before[-_REACH:]
        if len(after) > _REACH:
            after = after[:_REACH] + "..."
        return ["".join(map(_visible, before + after)), "".join(map(_blank, before)) + "^"]

    def _text(self, name: str) -> str:
        if name in self._texts:
            return self._texts[name]
        try:
            return read_text(name) if name != "-" and os.path.isfile(name) else ""
        except RenError:
            return ""


def _visible(character: str) -> str:
    return character if character.isprintable() or character == "\t" else "?"


def _blank(character: str) -> str:
    """White space as wide as `character`."""
    if character == "\t":
        return character
    if unicodedata.combining(character):
        return ""
    return "  " if unicodedata.east_asian_width(character) in "WF" else " "
