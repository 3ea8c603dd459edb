"""A text that is being read: its positions and its comments."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import deque
from functools import cache
from itertools import accumulate

from xdsl.dialects.builtin import FileLineColLoc, IntAttr, StringAttr

from ren.errors import Diagnostic, Location, RenError

STRING = r'"(?:[^"\\\n]|\\.)*"'


class Fault(Exception):
    """A mistake at an offset in the text, with notes at other offsets."""

    def __init__(self, offset: int, message: str, *notes: tuple[int, str]) -> None:
        super().__init__(message)
        self.offset, self.message, self.notes = offset, message, notes


class Source:
    def __init__(self, text: str, filename: str, first_line: int) -> None:
        self.filename, self._first_line = filename, first_line
        self._comments: deque[tuple[int, str]] = deque()
        self.text = re.sub(f"{STRING}|//.*", self._blank_comment, text) if "//" in text else text
        """With its comments turned into spaces."""
        self._lines = text.split("\n")
        self._line_starts = list(accumulate((len(line) + 1 for line in self._lines), initial=0))
        self._last_line = 0
        self._file_attribute = StringAttr(filename)
        self._int_attribute = cache(IntAttr)

    def _blank_comment(self, match: re.Match[str]) -> str:
        if match[0][0] == '"':
            return match[0]
        self._comments.append((match.start(), match[0].rstrip()))
        return " " * len(match[0])

    def location(self, offset: int) -> Location:
        index = bisect_right(self._line_starts, offset) - 1
        column = offset - self._line_starts[index] + 1
        return Location(self.filename, self._first_line + index, column)

    def location_attr(self, offset: int) -> FileLineColLoc:
        """Skips xdsl's check of the parameters, which costs as much as making the op."""
        _, line, column = self.location(offset)
        attribute = object.__new__(FileLineColLoc)
        fill = object.__setattr__
        fill(attribute, "filename", self._file_attribute)
        fill(attribute, "line", self._int_attribute(line))
        fill(attribute, "column", self._int_attribute(column))
        return attribute

    def lines_above(self, offset: int, keep_blanks: bool = False) -> list[str]:
        """The comments before `offset` that nothing has taken yet; "" for a run of blank lines."""
        lines: list[str] = []
        while self._comments and self._comments[0][0] < offset:
            start, comment = self._comments.popleft()
            lines += ["", comment] if keep_blanks and self._follows_blank(start) else [comment]
        if keep_blanks and self._follows_blank(offset):
            lines.append("")
        return lines

    def _follows_blank(self, offset: int) -> bool:
        previous, self._last_line = self._last_line, bisect_right(self._line_starts, offset)
        return 0 < previous < self._last_line and not self._lines[self._last_line - 2].strip()

    def error(self, *faults: Fault) -> RenError:
        def diagnostic(fault: Fault) -> Diagnostic:
            notes = (Diagnostic(note, self.location(at), "note") for at, note in fault.notes)
            return Diagnostic(fault.message, self.location(fault.offset), notes=tuple(notes))

        return RenError(*map(diagnostic, faults))
