"""`--verify-diagnostics`: holding diagnostics against the `expected-*` comments of a text."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ren.errors import Diagnostic, Location, RenError

_START = r"expected-(?P<severity>error|warning|remark|note)(?P<regex>-re)?"
_COMMENT = re.compile(_START + r" *(?:@(?P<place>[+-]\d{1,9}|above|below))? *\{\{(?P<text>.*)\}\}")
_ATTEMPT = re.compile(_START + r" *(?:@|\{)")


@dataclass
class _Expectation:
    severity: str
    text: str
    pattern: re.Pattern[str]
    written_at: Location
    met: bool = False


class Expectations:
    def __init__(self, text: str, filename: str, first_line: int) -> None:
        self._file = filename
        self._by_line: dict[int, list[_Expectation]] = defaultdict(list)
        comments = dict(_comments(text, filename, first_line))
        lines = {place.line for place in comments}
        for place, comment in comments.items():
            pattern = _pattern(comment["text"], place) if comment["regex"] else None
            self._by_line[_target(place.line, comment["place"], lines)].append(
                _Expectation(
                    comment["severity"],
                    comment["text"],
                    pattern or re.compile(re.escape(comment["text"])),
                    place,
                )
            )

    def mismatches(self, diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
        """An error for each diagnostic that was not expected, and for each that did not come."""
        expectations = [each for line in self._by_line.values() for each in line]
        # A text that says nothing of notes is not held to them.
        with_notes = any(each.severity == "note" for each in expectations)
        errors = [
            Diagnostic(f"unexpected {found.severity}: {found.message}", found.location)
            for diagnostic in diagnostics
            for found in (diagnostic, *(diagnostic.notes if with_notes else ()))
            if not self._meets(found, found.location or diagnostic.location)
        ]
        return errors + [
            Diagnostic(f'expected {each.severity} "{each.text}" was not produced', each.written_at)
            for each in expectations
            if not each.met
        ]

    def _meets(self, diagnostic: Diagnostic, place: Location | None) -> bool:
        if place is None or place.file != self._file:
            return False
        fitting = [
            each
            for each in self._by_line.get(place.line, ())
            if each.severity == diagnostic.severity and each.pattern.search(diagnostic.message)
        ]
        if fitting:
            min(fitting, key=lambda each: each.met).met = True
        return bool(fitting)


def _comments(text: str, file: str, first_line: int) -> Iterator[tuple[Location, re.Match[str]]]:
    for number, line in enumerate(text.split("\n"), first_line):
        attempt = _ATTEMPT.search(line, line.find("//")) if "//" in line else None
        if attempt is None:
            continue
        place = Location(file, number, attempt.start() + 1)
        comment = _COMMENT.match(line, attempt.start())
        if comment is None:
            form = "expected-error @below {{text}}, with @above, @+N, @-N or nothing for @below"
            raise RenError(Diagnostic(f"malformed expectation; write {form}", place))
        yield place, comment


def _target(line: int, place: str | None, expectation_lines: set[int]) -> int:
    if place not in ("above", "below"):
        return line + int(place or 0)
    while line in expectation_lines:
        line += 1 if place == "below" else -1
    return line


def _pattern(text: str, place: Location) -> re.Pattern[str]:
    """Plain text, with regular expressions in double braces."""
    parts = re.split(r"\{\{(.*?\}*)\}\}", text)
    if any("{{" in plain for plain in parts[::2]):
        raise RenError(Diagnostic("found start of regex with no end '}}'", place))
    try:
        return re.compile(
            "".join(f"(?:{part})" if i % 2 else re.escape(part) for i, part in enumerate(parts))
        )
    except re.error as error:
        raise RenError(Diagnostic(f"invalid regex: {error.msg}", place)) from None
